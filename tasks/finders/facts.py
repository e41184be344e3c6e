"""A fact in prose. The reader marks it, and where that leaves doubt the reasoner has its say."""

import asyncio
from dataclasses import replace

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Extract
from ragenta.tasks.finders.confidence import confidence
from ragenta.tasks.finders.quoting import names_found, quotable, quote_fact, window
from ragenta.tasks.finders.reasoning import check_answer, short_reply
from ragenta.tasks.prompts.passages import plain_passage, with_heading
from ragenta.tasks.state import Candidate, Context, DraftAnswer, Finding, Reading, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.dates import dates
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.units import Unit
from ragenta.tasks.text.word_overlap import share_found

# In the reranker's logits. A passage this far behind the best is not worth a model's time.
_READER_WEIGHT, _MARGIN = 0.3, 4.0
# Below this confidence the reasoner is asked. Below these log odds it checks so many readings.
_SURE, _PLAIN_CHECK, _CHECKED = 0.8, 1.0, 3
# The reasoner is slow, so it reads only this much around the answer.
_WINDOW_WORDS = 110
# The log odds, of the reader and of the reasoner, that a further item needs.
_FURTHER_READING, _FURTHER_CHECK = -3.0, 0.5
# A shorter sentence is a heading.
_FEWEST_WORDS = 5

Readings = list[tuple[Candidate, Reading]]


async def find_fact(sub: SubQuestion, context: Context) -> Finding | None:
    if language_of(sub.text) is not ENGLISH or sub.explain:
        return None
    readings = await _read_leaders(sub, context)
    if not readings:
        return None
    plain = _finding(sub, *readings[0], readings)
    if plain and not plain.signals["contested"] and confidence(plain) >= _SURE:
        return plain
    return await _checked(sub, readings, context)


async def _read_leaders(sub: SubQuestion, context: Context) -> Readings:
    """Best first."""
    leaders = sub.leaders(_MARGIN)
    firsts = await asyncio.gather(*(_read(sub, c.passage, None, context) for c in leaders))
    for candidate, reading in zip(leaders, firsts, strict=True):
        candidate.reading = reading
        candidate.add_score(_READER_WEIGHT * max(reading.score if reading else -20, -20))
    readings = [(each, each.reading) for each in sub.leaders(_MARGIN) if each.reading]
    if readings:
        # The best passage may give the answer again, or more of it, in another sentence.
        best, first = readings[0]
        second = await _read(sub, best.passage, first.unit, context)
        is_new = second and share_found(second.answer, first.unit.text) < 1
        if second and is_new and second.score > _FURTHER_READING:
            readings.insert(1, (best, second))
    return readings


async def _checked(sub: SubQuestion, readings: Readings, context: Context) -> Finding | None:
    """The reasoner checks the first reading. In doubt it reads for itself, and checks the rest."""
    best, first = readings[0]
    checked: dict[tuple[Candidate, Reading], Finding] = {}

    async def check(candidate: Candidate, reading: Reading) -> None:
        if finding := _finding(sub, candidate, reading, readings):
            around = window(candidate.passage, reading.unit, _WINDOW_WORDS)
            finding.signals["check"] = await check_answer(sub, around, reading.answer, context)
            checked[candidate, reading] = replace(finding, kind="fact")

    await check(best, first)
    if checked and checked[best, first].signals["check"] > _PLAIN_CHECK:
        others = [
            (candidate, reading)
            for candidate, reading in readings[1:]
            if candidate is best and _may_add(sub, checked[best, first], best.passage, reading)
        ]
    else:
        own = await _own_reading(sub, best.passage, first.unit, context)
        if own and all(reading.unit != own.unit for _, reading in readings):
            readings.insert(1, (best, own))
        others = readings[1:_CHECKED]
    await asyncio.gather(*(check(*each) for each in others))
    found = [(each, checked[each]) for each in readings if each in checked]
    if not found:
        return None
    (source, _), chosen = max(found, key=lambda pair: confidence(pair[1]))
    for (candidate, reading), other in found:
        holds = candidate is source and other.signals["check"] > _FURTHER_CHECK
        if holds and other is not chosen and _may_add(sub, chosen, candidate.passage, reading):
            _add_further(chosen, other, candidate.passage, reading)
    return chosen


def _may_add(sub: SubQuestion, chosen: Finding, passage: Passage, reading: Reading) -> bool:
    """As a further item. A figure or a date is one thing, and another row is about another."""
    unit, trial = reading.unit, DraftAnswer([*chosen.draft.claims], [*chosen.draft.passages])
    is_one = english.answer_type(sub.text) in ("number", "date") or unit.kind == "row"
    is_heading = unit.kind == "sentence" and len(unit.text.split()) < _FEWEST_WORDS
    return not (is_one or is_heading) and quote_fact(trial, passage, unit)


async def _own_reading(
    sub: SubQuestion, passage: Passage, near: Unit, context: Context
) -> Reading | None:
    own = await short_reply("reasoner_read", sub, window(passage, near, _WINDOW_WORDS), context)
    holders = (unit for unit in quotable(passage) if share_found(own.text, unit.text) == 1)
    return next((Reading(own.text, _FURTHER_READING, unit) for unit in holders), None)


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


def _finding(
    sub: SubQuestion,
    candidate: Candidate,
    reading: Reading,
    readings: Readings,
) -> Finding | None:
    passage, unit = candidate.passage, reading.unit
    phrase = english.whole_enumeration(reading.answer, unit.text)
    draft = DraftAnswer(typed=sub.answer_type.extract(phrase, unit.text))
    if sub.is_typed and sub.answer_type.schema and not draft.typed:
        return None
    quote_fact(draft, passage, unit, phrase)
    others = [(each, its) for each, its in readings if each is not candidate]
    # A passage that gives the same answer is no rival.
    rivals = [each for each, its in others if share_found(reading.answer, its.answer) <= 0.5]
    rival = max((each.fused_score or 0 for each in rivals), default=-100)
    rare = sub.rare_share()
    signals = {
        "relevance": candidate.rerank_score or 0,
        "reader": reading.score,
        "lead": min(_MARGIN, (candidate.fused_score or 0) - rival),
        "rare": rare(plain_passage(passage)),
        "rare_near": rare(with_heading(passage, unit.with_lead)),
        "names": names_found(sub.text, passage),
        "agreed": float(len(rivals) < len(others)),
        "contested": float(sum(each is candidate for each, _ in readings) > 1),
        "no_figure": float(english.lacks_figure(sub.text, reading.answer)),
        "other_date": float(_has_other_date(sub.text, passage, unit)),
        "computes": float(english.asks_to_compute(sub.text)),
    }
    return Finding("reading", draft, signals, phrase)


def _has_other_date(question: str, passage: Passage, unit: Unit) -> bool:
    """The question and the sentence both give dates, and they are not the same."""
    asked, given = dates(question), dates(with_heading(passage, unit.with_lead))
    return bool(asked and dates(unit.text)) and not any(a.fits(b) for a in asked for b in given)


def _add_further(chosen: Finding, other: Finding, passage: Passage, reading: Reading) -> None:
    quote_fact(chosen.draft, passage, reading.unit)
    typed, more = chosen.draft.typed, other.draft.typed
    if typed and more and isinstance(typed.value, list) and isinstance(more.value, list):
        typed.value.extend(item for item in more.value if item not in typed.value)
