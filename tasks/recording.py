"""Turns a finished case into its answer and judgment records."""

from collections.abc import Iterator, Sequence
from typing import Any

from ragenta.schemas.questions import Passage
from ragenta.schemas.records import Answer, Judgment, ShownPassage
from ragenta.tasks.state import QuestionState

# Of the passages that a round dropped, best rank first, so that a large `top_k` fills no disk.
STORED_CHARACTERS = 64_000


def record(case: QuestionState, shown: Sequence[Passage] = (), **outcome: Any) -> None:
    question = case.question
    case.answer = Answer(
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
        gave_up=sorted(case.gave_up),
        usage=case.usage,
        input=question.fields,
        **outcome,
    )
    case.judgments = list(_judgments(case, {passage.id for passage in shown}))


def _judgments(case: QuestionState, shown: set[str]) -> Iterator[Judgment]:
    for number, round_ in enumerate(case.rounds):
        kept = shown & {candidate.passage.id for candidate in round_.kept}
        room = STORED_CHARACTERS
        for rank, candidate in enumerate(round_.candidates, 1):
            hit, verdict = candidate.hit, candidate.judge_score
            stored = hit.passage.id not in shown and len(hit.passage.text) <= room
            room -= len(hit.passage.text) if stored else 0
            yield Judgment(
                id=str(case.question.id),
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
                draft=candidate.draft,
                reader_score=candidate.reading and candidate.reading.score,
                judge_score=verdict and verdict.value,
                fused_score=candidate.score,
                judge_score_is_bound=bool(verdict and verdict.is_bound),
                threshold=round_.threshold,
                kept=hit.passage.id in kept,
            )
