"""Yes or no, and choices. Yes needs support, No needs contradiction, and silence is neither."""

from difflib import SequenceMatcher

from ragenta.schemas.records import Claim
from ragenta.schemas.requests import Complete, Infer, ScoreWords
from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.finders.confidence import weighted
from ragenta.tasks.finders.quoting import Piece, best_pieces, in_context, names_found, quote
from ragenta.tasks.prompts import render
from ragenta.tasks.prompts.passages import plain_passage, with_heading
from ragenta.tasks.state import Context, DraftAnswer, Finding, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.languages import ENGLISH, language_of
from ragenta.tasks.text.numbers import quantities
from ragenta.tasks.text.word_overlap import share_found, stems

_PASSAGES, _PIECES_TESTED = 5, 3
_REASONER_WORDS = 220


async def find_verdict(sub: SubQuestion, context: Context) -> Finding | None:
    found = await best_pieces(sub, _PASSAGES, context)
    pieces = [each for each in found if not english.only_asks(each.unit.text)]
    if not pieces:
        return None
    statement, tested = english.as_statement(sub.text), pieces[:_PIECES_TESTED]
    premises = tuple(with_heading(each.passage, _whole(each)) for each in tested)
    inferences = await context.models.call(Infer(statement, premises))
    entailed = max(zip(inferences, tested, strict=True), key=lambda pair: pair[0].entailment)
    refuted = max(zip(inferences, tested, strict=True), key=lambda pair: pair[0].contradiction)
    question = english.as_question(sub.text)
    prompt = render("reasoner_yes_no", context.settings, passage=_digest(pieces), question=question)
    yes, no = await context.models.call(ScoreWords(prompt, ("yes", "no")))
    evidence = {
        "reasoner": yes - no,
        "entailment": entailed[0].entailment,
        "contradiction": refuted[0].contradiction,
        "first": inferences[0].entailment - inferences[0].contradiction,
    }
    lean = weighted("yes_or_no", evidence)
    value, (inference, piece) = lean > 0, entailed if lean > 0 else refuted
    shown = inference.entailment if value else inference.contradiction
    piece = piece if shown > 0.5 else pieces[0]
    if compared := _compare(sub.text, pieces):
        (value, piece), lean, shown = compared, 3.0, 1.0
    draft = DraftAnswer(typed=TypedValue(value))
    quote(draft, piece.passage, in_context(piece.passage, piece.unit))
    signals = {
        "lean": min(4.0, abs(lean)),
        "shown": shown,
        "is_no": float(not value),
        "relevance": piece.relevance,
        "coverage": share_found(statement, plain_passage(piece.passage)),
        "names": names_found(sub.text, piece.passage),
    }
    is_statement = not sub.text.rstrip().endswith("?") and english.answer_type(sub.text) != "yes_no"
    return Finding("statement" if is_statement else "verdict", draft, signals | evidence)


def _whole(piece: Piece) -> str:
    return " ".join(unit.text for unit in in_context(piece.passage, piece.unit))


def _digest(pieces: list[Piece]) -> str:
    """The best pieces that fit, by passage and in its order."""
    chosen: list[Piece] = []
    words = 0
    for piece in pieces:
        words += len(piece.unit.with_lead.split())
        if words <= _REASONER_WORDS or not chosen:
            chosen.append(piece)
    chosen.sort(key=lambda piece: piece.unit.start)
    passages = dict.fromkeys(each.passage for each in pieces if each in chosen)
    return "\n".join(
        with_heading(passage, " ".join(p.unit.with_lead for p in chosen if p.passage is passage))
        for passage in passages
    )


def _compare(question: str, pieces: list[Piece]) -> tuple[bool, Piece] | None:
    """ "At least 14 characters?" against a source's "12 characters" is arithmetic."""
    for limit, place in quantities(question):
        bound = english.bound_of(question[: place.start()], question[place.end() :])
        unit = stems(limit.unit or english.unit_after_number(question[place.start() :]))
        for piece in pieces[:_PIECES_TESTED] if unit or limit.unit else ():
            text = piece.unit.text
            figures = {
                figure.value
                for figure, at in quantities(text)
                if figure.unit == limit.unit
                and unit == stems(figure.unit or english.unit_after_number(text[at.start() :]))
            }
            if bound and len(figures) == 1:
                return bound(figures.pop(), limit.value), piece
    return None


async def find_option(sub: SubQuestion, context: Context) -> Finding | None:
    """The reasoner sees the options without their labels, so it can favour none."""
    if language_of(sub.text) is not ENGLISH:
        return None
    passages = [each.passage for each in sub.kept[:2]]
    text = " ".join(" ".join(map(plain_passage, passages)).split()[:_REASONER_WORDS])
    options = sorted(sub.answer_type.options, key=lambda choice: choice.text)
    values = {"passage": text, "question": sub.text, "options": [each.text for each in options]}
    reply = await context.models.call(
        Complete(render("reasoner_option", context.settings, **values))
    )
    chosen = max(options, key=lambda each: SequenceMatcher(None, each.text, reply.text).ratio())
    draft = DraftAnswer([Claim(text=chosen.text)], passages, typed=TypedValue(chosen.label))
    return Finding("option", draft, {"likelihood": max(-4, reply.log_probability)})
