"""A fact in prose. The reader marks it, and the reasoner says whether it answers this question."""

import asyncio
import re

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Complete, Extract, ScoreWords
from ragenta.tasks.finders.confidence import confidence
from ragenta.tasks.finders.quoting import in_context, names_found, quotable, quote
from ragenta.tasks.prompts import render
from ragenta.tasks.prompts.passages import plain_passage, with_heading
from ragenta.tasks.state import Candidate, Context, DraftAnswer, Finding, Reading, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.units import Unit
from ragenta.tasks.text.word_overlap import share_found, stems

# In the reranker's logits. A passage this far behind the best is not worth a model's time.
_READER_WEIGHT, _MARGIN = 0.3, 4.0
# The runner-up is checked too while the best is less sure than this.
_CHECKED, _SURE = 2, 0.75
# The reasoner is slow, so it reads only this much around the answer.
_WINDOW_WORDS = 110
_HOP_PASSAGES = 3
# A longer sentence is written again, if the writer can do that faithfully.
_LONGEST_QUOTE_WORDS = 45


async def find_fact(sub: SubQuestion, context: Context) -> Finding | None:
    if language_of(sub.text) is not ENGLISH or sub.explain:
        return None
    leaders = sub.leaders(_MARGIN)
    await asyncio.gather(*(_read(sub, each, context) for each in leaders))
    if (chain := _chain(sub)) and (finding := await _across(sub, chain, context)):
        return finding
    ranked = [each for each in sub.leaders(_MARGIN) if each.reading]
    findings: list[Finding] = []
    for candidate in ranked[:_CHECKED]:
        if not any(confidence(each) >= _SURE for each in findings):
            findings += await _checked(sub, candidate, ranked, context)
    return max(findings, key=confidence, default=None)


async def _read(sub: SubQuestion, candidate: Candidate, context: Context) -> None:
    own = quotable(candidate.passage)
    text = with_heading(candidate.passage, " ".join(unit.text for unit in own))
    [span] = await context.models.call(Extract(sub.text, (text,)))
    candidate.add_score(_READER_WEIGHT * max(span.score, -20))
    answer, position = text[span.start : span.end].strip(), len(text)
    for unit in reversed(own) if answer else ():
        position -= len(unit.text) + 1
        # A span in the heading is about the text's start.
        if position < span.start or unit is own[0]:
            candidate.reading = Reading(answer, span.score, unit)
            break


async def _checked(
    sub: SubQuestion, candidate: Candidate, ranked: list[Candidate], context: Context
) -> list[Finding]:
    reading, passage = candidate.reading, candidate.passage
    assert reading
    phrase = english.whole_enumeration(reading.answer, reading.unit.text)
    draft = DraftAnswer(typed=sub.answer_type.extract(phrase, reading.unit.text))
    if sub.is_typed and sub.answer_type.schema and not draft.typed:
        return []
    quote_reading(draft, passage, reading)
    others = [each for each in ranked if each is not candidate]
    rival = max((each.fused_score or 0 for each in others), default=-100)
    signals = {
        "check": await _check(sub, _window(passage, reading.unit), reading.answer, context),
        "relevance": candidate.rerank_score or 0,
        "reader": reading.score,
        "lead": min(_MARGIN, (candidate.fused_score or 0) - rival),
        "retrieval": 1 if candidate.hit.score is None else candidate.hit.score,
        "coverage": share_found(sub.text, plain_passage(passage)),
        "names": names_found(sub.text, passage),
        "computes": float(english.asks_to_compute(sub.text)),
        "echo": share_found(reading.answer, sub.text),
        "agreed": float(
            any(
                each.reading and share_found(reading.answer, each.reading.answer) > 0.5
                for each in others
            )
        ),
    }
    said = " ".join(claim.text for claim in draft.claims)
    is_clumsy = len(said.split()) > _LONGEST_QUOTE_WORDS or said[0].islower()
    is_missing = share_found(phrase, said) < 1
    return [Finding("fact", draft, signals, phrase, is_clumsy or is_missing)]


def quote_reading(draft: DraftAnswer, passage: Passage, reading: Reading) -> None:
    in_heading = reading.answer not in reading.unit.text and reading.answer in passage.title
    quote(draft, passage, in_context(passage, reading.unit), with_title=in_heading)


def _window(passage: Passage, around: Unit) -> str:
    """The unit, the passage's opening, and as many of the unit's neighbours as fit."""
    own = quotable(passage)
    middle, kept, words = own.index(around), [], 0
    for k in sorted(range(len(own)), key=lambda k: abs(k - middle + 0.25) if k else 0.5):
        words += len(own[k].text.split())
        if k == middle or words <= _WINDOW_WORDS:
            kept.append(k)
    return with_heading(passage, " ".join(own[k].text for k in sorted(kept)))


async def _check(sub: SubQuestion, text: str, answer: str, context: Context) -> float:
    """The log odds that the text gives this as the answer to this question."""
    question = sub.text.rstrip("? ") + "?"
    prompt = render(
        "reasoner_check", context.settings, passage=text, question=question, claim=answer
    )
    yes, no = await context.models.call(ScoreWords(prompt, ("yes", "no")))
    return yes - no


def _chain(sub: SubQuestion) -> list[Candidate]:
    """For a question that needs several passages: those that it names, and one that they name."""
    ranked = [each for each in sub.ranked() if quotable(each.passage)]

    def is_named(candidate: Candidate, text: str) -> bool:
        name = re.sub(r" \(.*|,.*", "", candidate.passage.title)
        return bool(name) and bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text))

    chain = {each.passage.title: each for each in ranked[:1]}
    for each in [each for each in ranked if is_named(each, sub.text)][:2]:
        chain.setdefault(each.passage.title, each)
    said = " ".join(each.passage.text for each in chain.values())
    linked = [each for each in ranked if each.passage.title not in chain and is_named(each, said)]
    is_described = english.may_have_hops(sub.text)
    if not (is_described or (english.is_involved(sub.text) and (linked or len(chain) > 1))):
        return []
    found = list(dict.fromkeys([*chain.values(), *linked[:1], *ranked]))[:_HOP_PASSAGES]
    return found if found[1:] else []


async def _across(sub: SubQuestion, chain: list[Candidate], context: Context) -> Finding | None:
    """The reasoner's answer from several passages, with the sentence of each that it rests on."""
    closest = {each: _closest(sub.text, quotable(each.passage)) for each in chain}
    text = "\n".join(_window(each.passage, unit) for each, unit in closest.items())
    prompt = render("reasoner_answer", context.settings, passage=text, question=sub.text)
    reply = await context.models.call(Complete(prompt))
    holders = [
        (each, unit)
        for each in chain
        for unit in quotable(each.passage)
        if stems(reply.text) and stems(reply.text) <= stems(unit.text)
    ]
    if not holders:
        return None
    source, unit = max(
        holders, key=lambda pair: share_found(sub.text, with_heading(pair[0].passage, pair[1].text))
    )
    draft = DraftAnswer(typed=sub.answer_type.extract(reply.text, unit.text))
    if sub.is_typed and sub.answer_type.schema and not draft.typed:
        return None
    quote(draft, source.passage, in_context(source.passage, unit))
    # The other half of the hop: what gives most of the question's words that are still missing.
    missing = " ".join(stems(sub.text) - stems(draft.claims[0].text))
    others = [
        (each, _closest(missing, quotable(each.passage))) for each in chain if each is not source
    ]
    bridge, link = max(others, key=lambda pair: share_found(missing, pair[1].text))
    if share_found(missing, link.text) >= 0.5:
        quote(draft, bridge.passage, [link])
    said = " ".join(claim.text for claim in draft.claims)
    readings = [each.reading.answer for each in sub.candidates if each.reading]
    signals = {
        "computes": float(english.asks_to_compute(sub.text)),
        "likelihood": max(-4, reply.log_probability),
        "relevance": max(each.rerank_score or 0 for each in chain),
        "coverage": share_found(sub.text, said),
        "agreed": max((share_found(reply.text, each) for each in readings), default=0),
    }
    return Finding("hop", draft, signals, reply.text)


def _closest(words: str, own: list[Unit]) -> Unit:
    return max(own, key=lambda unit: share_found(words, unit.text))
