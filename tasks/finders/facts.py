"""A fact in prose. The reader marks it, and the reasoner says whether it answers this question."""

import asyncio
import math

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Extract
from ragenta.tasks.finders.confidence import confidence
from ragenta.tasks.finders.quoting import names_found, quotable, quote_fact, window
from ragenta.tasks.finders.reasoning import check_answer, short_reply
from ragenta.tasks.prompts.passages import heading, plain_passage, with_heading
from ragenta.tasks.state import Candidate, Context, DraftAnswer, Finding, Reading, SubQuestion
from ragenta.tasks.steps.rerank import relevance
from ragenta.tasks.text import english
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.units import Unit
from ragenta.tasks.text.word_overlap import share_found

# In the reranker's logits. A passage this far behind the best is not worth a model's time.
_READER_WEIGHT, _MARGIN = 0.3, 4.0
# Further readings are checked while the best is less sure than this.
_CHECKED, _SURE = 3, 0.75
# The reasoner is slow, so it reads only this much around the answer.
_WINDOW_WORDS = 110
# The log odds, of the reader and of the reasoner, that a further item needs.
_FURTHER_READING, _FURTHER_CHECK = -3.0, 0.5


async def find_fact(sub: SubQuestion, context: Context) -> Finding | None:
    if language_of(sub.text) is not ENGLISH or sub.explain:
        return None
    leaders = sub.leaders(_MARGIN)
    firsts = await asyncio.gather(*(_read(sub, c.passage, None, context) for c in leaders))
    for candidate, reading in zip(leaders, firsts, strict=True):
        candidate.reading = reading
        candidate.add_score(_READER_WEIGHT * max(reading.score if reading else -20, -20))
    readings = [(each, each.reading) for each in sub.leaders(_MARGIN) if each.reading]
    if not readings:
        return None
    # The best passage may give the answer again, or more of it, in another sentence.
    best, first = readings[0]
    second = await _read(sub, best.passage, first.unit, context)
    if (
        second
        and second.score > _FURTHER_READING
        and share_found(second.answer, first.unit.text) < 1
    ):
        readings.insert(1, (best, second))
    # The reasoner reads it too, and is surer than the reader of what the question means.
    around = window(best.passage, first.unit, _WINDOW_WORDS)
    own = await short_reply("reasoner_read", sub, around, context)
    holders = [unit for unit in quotable(best.passage) if _holds(unit, own.text)]
    if holders and all(reading.unit not in holders for _, reading in readings):
        readings.insert(1, (best, Reading(own.text, _FURTHER_READING, holders[0])))
    checked: dict[tuple[Candidate, Reading], Finding] = {}
    for candidate, reading in readings[:_CHECKED]:
        is_open = candidate is best or all(confidence(each) < _SURE for each in checked.values())
        if is_open and (finding := await _finding(sub, candidate, reading, readings, context)):
            is_shared = _holds(reading.unit, own.text)
            finding.signals |= {
                "shared": is_shared * math.exp(own.log_probability),
                "declined": float(candidate is best and own.text == "unanswerable"),
            }
            checked[candidate, reading] = finding
    if not checked:
        return None
    (source, _), chosen = max(checked.items(), key=lambda pair: confidence(pair[1]))
    for (candidate, reading), other in checked.items():
        if candidate is source and other is not chosen and other.signals["check"] > _FURTHER_CHECK:
            _add_further(chosen, other, candidate.passage, reading)
    return chosen


def _holds(unit: Unit, words: str) -> bool:
    return share_found(words, unit.text) == 1


async def _read(
    sub: SubQuestion, passage: Passage, without: Unit | None, context: Context
) -> Reading | None:
    own = [unit for unit in quotable(passage) if unit != without]
    if not own:
        return None
    text = with_heading(passage, " ".join(unit.text for unit in own))
    [span] = await context.models.call(Extract(sub.text, (text,)))
    answer, position = text[span.start : span.end].strip(), len(text)
    for unit in reversed(own) if answer else ():
        position -= len(unit.text) + 1
        # A span in the heading is about the text's start.
        if position < span.start or unit is own[0]:
            return Reading(answer, span.score, unit)
    return None


async def _finding(
    sub: SubQuestion,
    candidate: Candidate,
    reading: Reading,
    readings: list[tuple[Candidate, Reading]],
    context: Context,
) -> Finding | None:
    passage, unit = candidate.passage, reading.unit
    phrase = english.whole_enumeration(reading.answer, unit.text)
    draft = DraftAnswer(typed=sub.answer_type.extract(phrase, unit.text))
    if sub.is_typed and sub.answer_type.schema and not draft.typed:
        return None
    is_whole = quote_fact(draft, passage, unit, phrase)
    others = [(each, its) for each, its in readings if each is not candidate]
    rival = max((each.fused_score or 0 for each, _ in others), default=-100)
    [near] = await relevance(sub, [with_heading(passage, unit.with_lead)], context)
    around = window(passage, unit, _WINDOW_WORDS)
    signals = {
        "check": await check_answer(sub, around, reading.answer, context),
        "relevance": candidate.rerank_score or 0,
        "near": near,
        "reader": reading.score,
        "lead": min(_MARGIN, (candidate.fused_score or 0) - rival),
        "retrieval": 1 if candidate.hit.score is None else candidate.hit.score,
        "coverage": share_found(sub.text, plain_passage(passage)),
        "titled": share_found(heading(passage), sub.text) if heading(passage) else 0.5,
        "names": names_found(sub.text, passage),
        "echo": share_found(reading.answer, sub.text),
        "agreed": float(any(share_found(reading.answer, its.answer) > 0.5 for _, its in others)),
        "contested": float(sum(each is candidate for each, _ in readings) > 1),
        "computes": float(english.asks_to_compute(sub.text)),
    }
    return Finding("fact", draft, signals, phrase, needs_rewording=not is_whole)


def _add_further(chosen: Finding, other: Finding, passage: Passage, reading: Reading) -> None:
    # Another row is about another thing.
    if reading.unit.kind == "row" or not quote_fact(chosen.draft, passage, reading.unit):
        return
    chosen.needs_rewording = False
    typed, more = chosen.draft.typed, other.draft.typed
    if typed and more and isinstance(typed.value, list) and isinstance(more.value, list):
        typed.value.extend(item for item in more.value if item not in typed.value)
