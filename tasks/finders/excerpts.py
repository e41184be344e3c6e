"""Explanations, lists, code and answers in other languages, copied whole from their sources."""

import math

from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.finders.quoting import (
    FACT_WORDS,
    Piece,
    add_claim,
    best_pieces,
    in_context,
    names_found,
    quote,
)
from ragenta.tasks.finders.windows import Window, best_windows
from ragenta.tasks.prompts.passages import plain_passage
from ragenta.tasks.state import Candidate, Context, DraftAnswer, Finding, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.citations import disarm_marks
from ragenta.tasks.text.tables import cells
from ragenta.tasks.text.units import Unit, units
from ragenta.tasks.text.word_overlap import share_found, stems

_PASSAGES = 4
# A further sentence has to be this near to the best, in the reranker's logits.
_MARGIN = 4.0
# Enough for an explanation, unless the setting `length` asks for more.
_PROSE_WORDS, _OVERVIEW_WORDS = 70, 110
# Against the reasoner's log odds, in the choice of a window.
_RERANKER_WEIGHT = 0.2


async def find_excerpt(sub: SubQuestion, context: Context) -> Finding | None:
    """An explanation is the window that holds the answer best."""
    pieces = await best_pieces(sub, _PASSAGES, context) if sub.is_english and sub.explain else []
    if not pieces:
        return None
    best, window = await _best_window(sub, pieces, context)
    # A list is never cut short.
    leads = [best.unit, *(unit.lead for unit in window.units if unit.lead)]
    led = (unit for lead in leads for unit in in_context(best.passage, lead)[1:] if unit.lead)
    chosen = {best.candidate: [*dict.fromkeys([*window.units, *led])]}
    # No one window holds all of its answer, so the reasoner's No counts for less.
    is_broad = english.is_broad(sub.text)
    if context.settings.length == "long":
        _add_pieces(chosen, pieces, best.score - 2 * _MARGIN, sub.max_words)
    elif is_broad:
        _add_pieces(chosen, pieces, best.score - 2 * _MARGIN, min(sub.max_words, _OVERVIEW_WORDS))
    draft = _quoted(chosen)
    signals = {"holds": window.holds, **_signals(sub, best, pieces, draft)}
    return Finding("overview" if is_broad else "excerpt", draft, signals)


async def find_foreign(sub: SubQuestion, context: Context) -> Finding | None:
    """The reader knows English only, so in another language the best sentences are the answer."""
    pieces = [] if sub.is_english else await best_pieces(sub, _PASSAGES, context)
    if not pieces:
        return None
    best = pieces[0]
    chosen = {best.candidate: _whole(best)}
    if context.settings.length == "long":
        _add_pieces(chosen, pieces, best.score - 2 * _MARGIN, sub.max_words)
    else:
        own = [each for each in pieces if each.candidate is best.candidate]
        room = _PROSE_WORDS if sub.explain else FACT_WORDS
        _add_pieces(chosen, own, best.score - _MARGIN, room, most=1)
        # The reranker stops at the sentence that restates the question.
        after = sorted(
            (each for each in own if each.unit.start > best.unit.start),
            key=lambda each: each.unit.start,
        )
        _add_pieces(chosen, after[:1], -math.inf, room)
    draft = _quoted(chosen)
    signals = _signals(sub, best, pieces, draft)
    if (retrieval := best.candidate.hit.score) is None:
        return Finding("foreign", draft, signals)
    return Finding("foreign_searched", draft, signals | {"retrieval": retrieval})


def _add_pieces(
    chosen: dict[Candidate, list[Unit]],
    pieces: list[Piece],
    least: float,
    room: int,
    most: int = 100,
) -> None:
    """Those that score at least so much, say something new, and fit in so many words."""
    for piece in pieces:
        said = [unit for own in chosen.values() for unit in own]
        text = " ".join(unit.text for unit in said)
        more = [unit for unit in _whole(piece) if unit not in said]
        is_new = more and share_found(piece.unit.text, text) < 0.8
        fits = len(text.split()) + sum(len(unit.text.split()) for unit in more) <= room
        if most and piece.score > least and is_new and fits:
            chosen.setdefault(piece.candidate, []).extend(more)
            most -= 1


def _quoted(chosen: dict[Candidate, list[Unit]]) -> DraftAnswer:
    draft = DraftAnswer()
    for candidate, own in chosen.items():
        quote(draft, candidate.passage, sorted(own, key=lambda unit: unit.start))
    return draft


async def find_items(sub: SubQuestion, context: Context) -> Finding | None:
    """A list that the source sets out as one, with every item."""
    if not sub.is_english or not any(
        unit.kind in ("item", "row") for c in sub.kept[:_PASSAGES] for unit in units(c.passage.text)
    ):
        return None
    pieces = await best_pieces(sub, _PASSAGES, context)
    if not pieces:
        return None
    best, window = await _best_window(sub, pieces, context)
    if best.unit.kind == "row":
        return _row_labels(sub, best, pieces, window.holds)
    every = units(best.passage.text)
    lead = best.unit if any(unit.lead == best.unit for unit in every) else best.unit.lead
    items = [unit for unit in every if unit.kind == "item" and unit.lead == lead]
    if not items or not (lead or best.unit in items):
        return None
    draft = DraftAnswer(typed=TypedValue([unit.text.strip(" .;,") for unit in items]))
    quote(draft, best.passage, [lead, *items] if lead else items)
    signals = {"holds": window.holds, **_signals(sub, best, pieces, draft)}
    return Finding("excerpt", draft, signals, is_final=bool(lead))


def _row_labels(sub: SubQuestion, best: Piece, pieces: list[Piece], holds: float) -> Finding | None:
    """The labels of the rows that have those of the question's words which the best rows share."""
    own = [each for each in pieces if each.candidate is best.candidate and each.unit.kind == "row"]
    near = [each.unit.text for each in own if each.relevance > best.relevance - _MARGIN]
    shared = stems(sub.text).intersection(*map(stems, near))
    starts = {unit.start for unit in units(best.passage.text) if shared <= stems(unit.text)}
    rows = {c.row: c.span for c in cells(best.passage.text) if c.row and c.span[0] in starts}
    if not near[1:] or len(rows) < 2 or any(share_found(label, sub.text) == 1 for label in rows):
        return None
    draft = DraftAnswer(typed=TypedValue(list(rows)))
    for label, span in rows.items():
        add_claim(draft, f"- {disarm_marks(label)}", best.passage, span)
    # Its rows are no rivals of each other.
    others = [each for each in pieces if each not in own]
    signals = {"holds": holds, **_signals(sub, best, others, draft)}
    return Finding("excerpt", draft, signals, is_final=True)


async def _best_window(
    sub: SubQuestion, pieces: list[Piece], context: Context
) -> tuple[Piece, Window]:
    """With the piece at its centre."""
    by_place = {(each.candidate, each.unit): each for each in pieces}
    windows = await best_windows(sub, pieces, context)
    pairs = [(by_place[each.candidate, each.centre], each) for each in windows]
    return max(pairs, key=lambda pair: pair[1].holds + _RERANKER_WEIGHT * pair[0].score)


def _whole(piece: Piece) -> list[Unit]:
    return in_context(piece.passage, piece.unit)


def _signals(
    sub: SubQuestion, best: Piece, pieces: list[Piece], draft: DraftAnswer
) -> dict[str, float]:
    said = " ".join(claim.text for claim in draft.claims)
    rival = max((each.score for each in pieces if each is not best), default=-100)
    return {
        "relevance": best.relevance,
        "passage": best.candidate.rerank_score or 0,
        "lead": min(_MARGIN, best.score - rival),
        "coverage": share_found(sub.query, plain_passage(best.passage)),
        "names": names_found(sub.text, best.passage),
        "computes": float(english.asks_to_compute(sub.text)),
        "news": min(1, len(stems(said) - stems(sub.text)) / 10),
    }
