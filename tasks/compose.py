"""Joins the sub-questions' drafts into one answer, and makes its records."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ragenta.schemas.questions import Passage
from ragenta.schemas.records import Answer, Dropped, FollowUp, Judgment, ShownPassage
from ragenta.schemas.settings import Settings
from ragenta.tasks.state import DraftAnswer, QuestionState, SubQuestion
from ragenta.tasks.text.citations import render_claims, strip_marks, within_words
from ragenta.tasks.text.languages import ENGLISH, language_of

_NEAREST_PASSAGES = 3
# Of the passages that a pass dropped, best rank first, so that a large `top_k` fills no disk.
STORED_CHARACTERS = 64_000


def compose(state: QuestionState, settings: Settings) -> None:
    """Sets `state.answer`. A sub-question that still waits, or is in mid-pass, is given up."""
    if state.waiting or len(state.asked) > state.passes:
        state.gave_up.add("follow_ups")
    del state.asked[state.passes :]
    first = state.asked[0]
    if not settings.write:
        return record(state, [each.passage for each in first.kept], status="answered")
    asked = [sub for sub in state.asked if sub is first or sub.candidates]
    replaced = [sub.depends_on for sub in asked if sub.draft.claims]
    answering = [sub for sub in asked if sub.draft.claims and sub not in replaced]
    whole, follow_ups = _join(state, asked, answering, settings)
    outcome: dict[str, Any] = {
        "final_prompt": whole.prompt,
        "parts": state.parts,
        "follow_ups": follow_ups,
    }
    if not whole.claims:
        reasons = (sub.reason for sub in asked[::-1] if sub.reason)
        return record(
            state,
            whole.passages or [each.passage for each in first.ranked()[:_NEAREST_PASSAGES]],
            status="abstained",
            answer=language_of(first.text).abstention,
            reason=next(reasons, "not_stated" if first.candidates else "nothing_found"),
            **outcome,
        )
    wants_text = (state.question.answer_as or settings.answer_as) == "text"
    if (typed := answering[0].draft.typed) and len(state.parts) < 2:
        outcome |= {"value": typed.value, "unit": typed.unit, "working": typed.working}
        if wants_text and not state.question.choices:
            outcome |= {"value": None, "unit": None}
        outcome["choice"] = typed.value if state.question.choices else None
    if rated := [sub.confidence for sub in answering if sub.confidence is not None]:
        outcome["confidence"] = math.prod(rated)
    text = _text(state, whole, settings)
    record(state, whole.passages, status="answered", answer=text, claims=whole.claims, **outcome)


def _join(
    state: QuestionState, asked: list[SubQuestion], answering: list[SubQuestion], settings: Settings
) -> tuple[DraftAnswer, list[FollowUp]]:
    written = []
    for sub in answering:
        claims = sub.answer_type.show(sub.draft.typed, sub.draft.claims, language_of(sub.text))
        written += claims
        sub.draft.claims = within_words(claims, sub.max_words)
    whole = asked[0].draft if asked[0] in answering else DraftAnswer(prompt=asked[0].draft.prompt)
    own, follow_ups = len(whole.claims), []
    for number, sub in enumerate(asked[1:], 1):
        added = render_claims(whole.merge(sub.draft) if sub in answering else [])
        question = sub.query if sub.depends_on else sub.text
        follow_ups.append(FollowUp(question=question, round=number, answer=added))
    # The first answer makes room for the later ones, which would otherwise be cut off the end.
    later = sum(len(claim.text.split()) for claim in whole.claims[own:])
    whole.claims[:own] = within_words(whole.claims[:own], settings.max_words - later)
    whole.claims = within_words(whole.claims, settings.max_words)
    said = {claim.text for claim in whole.claims}
    state.dropped += [
        Dropped(step="compose", reason="Past max_words.", text=claim.text)
        for claim in written
        if claim.text not in said
    ]
    return whole, follow_ups


def _text(state: QuestionState, whole: DraftAnswer, settings: Settings) -> str:
    text = render_claims(whole.claims)
    if not settings.verify:
        return text
    for part in state.parts if settings.abstain else ():
        if part.coverage == "not" and len(state.parts) > 1:
            language, gap = language_of(part.question), strip_marks(part.question)
            lead = "The documents do not answer" if language is ENGLISH else language.abstention
            text += f" {lead} “{gap}”"
    # The check finds citations whether or not the writer was asked for them.
    return text if settings.cite else strip_marks(text)


def record(state: QuestionState, shown: Sequence[Passage] = (), **outcome: Any) -> None:
    """Sets `state.answer` and `state.judgments`. `outcome` holds fields of the `Answer`."""
    question = state.question
    state.answer = Answer(
        id=question.id,
        question=question.text,
        passages=[
            ShownPassage(
                passage=each.text,
                doc_IDs=[each.doc_id],
                title=each.title,
                page=each.page,
                section=each.section,
                passage_id=each.id,
            )
            for each in shown
        ],
        dropped=state.dropped,
        gave_up=sorted(state.gave_up),
        usage=state.usage,
        input=question.fields,
        **outcome,
    )
    state.judgments = list(_judgments(state, {passage.id for passage in shown}))


def _judgments(state: QuestionState, shown: set[str]) -> Iterator[Judgment]:
    for number, sub in enumerate(sub for sub in state.asked if sub.candidates or not sub.depth):
        room = STORED_CHARACTERS
        for rank, candidate in enumerate(sub.candidates, 1):
            hit, verdict = candidate.hit, candidate.judge_score
            stored = hit.passage.id not in shown and len(hit.passage.text) <= room
            room -= len(hit.passage.text) if stored else 0
            kept = candidate in sub.kept and hit.passage.id in shown
            yield Judgment(
                id=str(state.question.id),
                round=number,
                passage_id=hit.passage.id,
                doc_id=hit.passage.doc_id,
                title=hit.passage.title,
                page=hit.passage.page,
                section=hit.passage.section,
                text=hit.passage.text if stored else None,
                rank=rank,
                dense_score=hit.dense_score,
                keyword_score=hit.keyword_score,
                retrieval_score=hit.score,
                rerank_score=candidate.rerank_score,
                reader_score=candidate.reading.score if candidate.reading else None,
                draft=candidate.draft,
                judge_score=verdict.value if verdict else None,
                judge_score_is_bound=bool(verdict and verdict.is_bound),
                fused_score=candidate.fused_score,
                threshold=sub.threshold,
                kept=kept,
                dropped_by=None if kept else candidate.dropped_by or "write",
            )
