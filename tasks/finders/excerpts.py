"""Explanations, lists, code and answers in other languages, copied whole from their sources."""

from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.finders.quoting import (
    FACT_WORDS,
    Piece,
    best_pieces,
    in_context,
    names_found,
    quote,
)
from ragenta.tasks.finders.windows import Window, best_windows
from ragenta.tasks.prompts.passages import plain_passage
from ragenta.tasks.state import Context, DraftAnswer, Finding, SubQuestion
from ragenta.tasks.text.english import asks_to_compute
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.units import Unit, units
from ragenta.tasks.text.word_overlap import share_found, stems

_PASSAGES = 4
# A further sentence has to be this near to the best, in the reranker's logits.
_MARGIN = 4.0
# Enough for an explanation, unless the setting `length` asks for more.
_PROSE_WORDS = 70
# Against the reasoner's log odds, in the choice of a window.
_RERANKER_WEIGHT = 0.2


async def find_excerpt(sub: SubQuestion, context: Context) -> Finding | None:
    """An explanation in English is the window that holds the answer best."""
    is_english = language_of(sub.text) is ENGLISH
    if is_english and not sub.explain:
        return None
    pieces = await best_pieces(sub, _PASSAGES, context)
    if not pieces:
        return None
    best, signals = pieces[0], {}
    chosen = {best.candidate: _whole(best)}
    if is_english:
        best, window = await _best_window(sub, pieces, context)
        # A list is never cut short.
        leads = [best.unit, *(unit.lead for unit in window.units if unit.lead)]
        led = (unit for lead in leads for unit in in_context(best.passage, lead)[1:] if unit.lead)
        whole = [*window.units, *led]
        chosen, signals = {best.candidate: [*dict.fromkeys(whole)]}, {"holds": window.holds}
    is_long = context.settings.length == "long"
    room = sub.max_words if is_long else _PROSE_WORDS if sub.explain else FACT_WORDS
    for piece in pieces if is_long or not is_english else ():
        said = [unit for own in chosen.values() for unit in own]
        text = " ".join(unit.text for unit in said)
        more = [unit for unit in _whole(piece) if unit not in said]
        is_near = piece.score > best.score - _MARGIN * (2 if is_long else 1)
        is_new = more and share_found(piece.unit.text, text) < 0.8
        fits = len(text.split()) + sum(len(unit.text.split()) for unit in more) <= room
        if is_near and is_new and fits and (sub.explain or piece.candidate is best.candidate):
            chosen.setdefault(piece.candidate, []).extend(more)
            if not sub.explain:
                break
    draft = DraftAnswer()
    for candidate, own in chosen.items():
        quote(draft, candidate.passage, sorted(own, key=lambda unit: unit.start))
    signals |= _signals(sub, best, pieces, draft)
    return Finding("excerpt" if is_english else "foreign", draft, signals)


async def find_items(sub: SubQuestion, context: Context) -> Finding | None:
    """A list that the source sets out as one, with every item."""
    if not any(unit.kind == "item" for c in sub.kept[:_PASSAGES] for unit in units(c.passage.text)):
        return None
    pieces = await best_pieces(sub, _PASSAGES, context)
    if not pieces:
        return None
    best, window = await _best_window(sub, pieces, context)
    every = units(best.passage.text)
    lead = best.unit if any(unit.lead == best.unit for unit in every) else best.unit.lead
    items = [unit for unit in every if unit.kind == "item" and unit.lead == lead]
    if not items or not (lead or best.unit in items):
        return None
    draft = DraftAnswer(typed=TypedValue([unit.text.strip(" .;,") for unit in items]))
    quote(draft, best.passage, [lead, *items] if lead else items)
    signals = {"holds": window.holds, **_signals(sub, best, pieces, draft)}
    return Finding("excerpt", draft, signals, is_final=bool(lead))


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
        "computes": float(asks_to_compute(sub.text)),
        "news": min(1, len(stems(said) - stems(sub.text)) / 10),
    }
