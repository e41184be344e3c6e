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


async def find_excerpt(sub: SubQuestion, context: Context) -> Finding | None:
    """For a question of fact in English, only a list or code that its best sentence introduces."""
    is_english = language_of(sub.text) is ENGLISH
    is_fact = is_english and not sub.explain
    if is_fact and not any(unit.lead for unit in units(sub.kept[0].passage.text)):
        return None
    pieces = await best_pieces(sub, _PASSAGES, context)
    if not pieces:
        return None
    best = pieces[0]
    chosen = {best.candidate: _whole(best)}
    if is_fact and not any(unit.lead == best.unit or unit.kind == "code" for unit in _whole(best)):
        return None
    is_long = context.settings.length == "long"
    room = sub.max_words if is_long else _PROSE_WORDS if sub.explain else FACT_WORDS
    for piece in pieces[1:] if not is_fact else ():
        said = [unit for own in chosen.values() for unit in own]
        text = " ".join(unit.text for unit in said)
        more = [unit for unit in _whole(piece) if unit not in said]
        is_near = piece.score > best.score - _MARGIN * (2 if is_long else 1)
        is_new = share_found(piece.unit.text, text) < 0.8
        fits = len(text.split()) + sum(len(unit.text.split()) for unit in more) <= room
        if is_near and is_new and fits and (sub.explain or piece.candidate is best.candidate):
            chosen.setdefault(piece.candidate, []).extend(more)
            if not sub.explain:
                break
    draft = DraftAnswer()
    for candidate, own in chosen.items():
        quote(draft, candidate.passage, sorted(own, key=lambda unit: unit.start))
    return Finding("excerpt" if is_english else "foreign", draft, _signals(sub, pieces, draft))


async def find_items(sub: SubQuestion, context: Context) -> Finding | None:
    """A list that the source sets out as one, with every item."""
    pieces = await best_pieces(sub, _PASSAGES, context)
    if not pieces:
        return None
    best, every = pieces[0], units(pieces[0].passage.text)
    lead = best.unit if any(unit.lead == best.unit for unit in every) else best.unit.lead
    items = [unit for unit in every if unit.kind == "item" and unit.lead == lead]
    if not items or not (lead or best.unit in items):
        return None
    draft = DraftAnswer(typed=TypedValue([unit.text.strip(" .;,") for unit in items]))
    quote(draft, best.passage, [lead, *items] if lead else items)
    return Finding("excerpt", draft, _signals(sub, pieces, draft), is_final=bool(lead))


def _whole(piece: Piece) -> list[Unit]:
    return in_context(piece.passage, piece.unit)


def _signals(sub: SubQuestion, pieces: list[Piece], draft: DraftAnswer) -> dict[str, float]:
    best, said = pieces[0], " ".join(claim.text for claim in draft.claims)
    return {
        "relevance": best.relevance,
        "passage": best.candidate.rerank_score or 0,
        "lead": min(_MARGIN, best.score - pieces[1].score) if pieces[1:] else _MARGIN,
        "coverage": share_found(sub.query, plain_passage(best.passage)),
        "names": names_found(sub.text, best.passage),
        "computes": float(asks_to_compute(sub.text)),
        "news": min(1, len(stems(said) - stems(sub.text)) / 10),
    }
