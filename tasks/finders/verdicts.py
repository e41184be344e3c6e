"""Yes or no. Yes needs support, No needs contradiction, and silence is neither."""

import math
import re
from dataclasses import dataclass, replace

from ragenta.schemas.requests import Infer, Inference
from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.finders.confidence import confidence, weighted
from ragenta.tasks.finders.quoting import Piece, best_pieces, in_context, names_found, quote
from ragenta.tasks.finders.reasoning import yes_odds
from ragenta.tasks.finders.windows import text_around
from ragenta.tasks.prompts.passages import plain_passage, with_heading
from ragenta.tasks.state import Context, DraftAnswer, Finding, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.numbers import Quantity, quantities
from ragenta.tasks.text.word_overlap import stems

_PASSAGES, _PIECES_RANKED, _PIECES_TESTED = 5, 16, 3
_REASONER_WORDS = 220
# A shorter piece is a heading.
_FEWEST_WORDS = 3
# In the reranker's logits: what the rarer words of the question are worth, and what a No costs,
# because a classifier sees contradiction in much that is only different.
_RARE_WEIGHT, _NO_PENALTY = 15.0, 3.0
# Below this confidence the other verdict is tried too.
_SURE = 0.7
# In place of the reasoner's, where code has compared two figures.
_COMPUTED_ODDS = 4.0


@dataclass(frozen=True)
class _Verdict:
    value: bool
    piece: Piece
    # The probability that the piece entails the statement or, for No, contradicts it.
    shown: float
    is_computed: bool = False

    @property
    def worth(self) -> float:
        return _fit(self.piece) + _log_odds(self.shown) - _NO_PENALTY * (not self.value)


async def find_verdict(sub: SubQuestion, context: Context) -> Finding | None:
    pieces = [
        each
        for each in await best_pieces(sub, _PASSAGES, context, _PIECES_RANKED)
        if not english.only_asks(each.unit.text) and len(_whole(each).split()) >= _FEWEST_WORDS
    ]
    if not pieces:
        return None
    pieces.sort(key=_fit, reverse=True)
    statement, tested = english.as_statement(sub.text), pieces[:_PIECES_TESTED]
    premises = tuple(with_heading(each.passage, _whole(each)) for each in tested)
    inferences = await context.models.call(Infer(statement, premises))
    verdicts = [
        _Verdict(value, piece, each.entailment if value else each.contradiction)
        for piece, each in zip(tested, inferences, strict=True)
        for value in (True, False)
    ]
    compared = await _compare(sub.text, tested, context)
    allowed = [_Verdict(*compared, 1.0, is_computed=True)] if compared else verdicts
    # What a search finds is often silent. A passage that came with the question seldom is.
    if english.is_question(sub.text) and tested[0].candidate.hit.score is None:
        signals = await _evidence(sub, pieces, inferences, context)
        lean = weighted("verdict_is_yes", signals)
        signals["lean"] = 3.0 if compared else min(4.0, abs(lean))
        allowed = allowed if compared else [each for each in verdicts if each.value == (lean > 0)]
        finding = _finding(sub, max(allowed, key=lambda each: each.worth), verdicts)
        return finding and replace(finding, kind="verdict", signals=finding.signals | signals)
    return await _checked(sub, allowed, verdicts, context)


async def _checked(
    sub: SubQuestion, allowed: list[_Verdict], verdicts: list[_Verdict], context: Context
) -> Finding | None:
    """The reasoner reads around the best verdict and, in doubt, around the best other one."""
    ranked = sorted(allowed, key=lambda each: -each.worth)
    other = [each for each in ranked if each.value != ranked[0].value][:1]
    may_abstain = context.settings.abstain and context.settings.abstain_below
    found: list[Finding] = []
    for verdict in [ranked[0], *other]:
        # The reasoner may find a Yes that the classifier missed. Its No may be mere silence.
        is_open = verdict.value and english.is_question(sub.text)
        is_shown = verdict.shown >= 0.5 or is_open or not (may_abstain or found)
        if not (is_shown and (finding := _finding(sub, verdict, verdicts))):
            continue
        if not english.is_question(sub.text):
            # The reasoner adds nothing to the classifier on a checklist's statements.
            return finding
        finding.kind, odds = "question", _COMPUTED_ODDS * (1 if verdict.value else -1)
        if not verdict.is_computed:
            text = text_around(sub, verdict.piece.passage, verdict.piece.unit)
            question = english.without_requests(sub.text).strip()
            odds = await yes_odds("reasoner_yes_no", context, passage=text, question=question)
        finding.signals["for_yes" if verdict.value else "for_no"] = odds if verdict.value else -odds
        found.append(finding)
        if confidence(finding) >= _SURE:
            break
    return max(found, key=confidence, default=None)


def _finding(sub: SubQuestion, verdict: _Verdict, verdicts: list[_Verdict]) -> Finding | None:
    piece = verdict.piece
    if _has_bound(sub.text) and not re.search(r"\d", " ".join(stems(_whole(piece)))):
        # Only a figure can settle it.
        return None
    draft = DraftAnswer(typed=TypedValue(verdict.value))
    quote(draft, piece.passage, in_context(piece.passage, piece.unit))
    is_plain = verdict.value or verdict.is_computed or english.DENIES.search(_whole(piece))
    signals = {
        "shown": _log_odds(verdict.shown),
        "opposed": max(each.shown for each in verdicts if each.value != verdict.value),
        "is_no": float(not verdict.value),
        "bare_no": float(not is_plain),
        "relevance": piece.relevance,
        "passage": piece.candidate.rerank_score or 0,
        "rare": piece.rare,
        "coverage": sub.rare_share()(plain_passage(piece.passage)),
        "names": names_found(sub.text, piece.passage),
    }
    return Finding("statement", draft, signals)


async def _evidence(
    sub: SubQuestion, pieces: list[Piece], inferences: list[Inference], context: Context
) -> dict[str, float]:
    """What speaks for Yes against No."""
    values = {"passage": _digest(pieces), "question": english.without_requests(sub.text).strip()}
    return {
        "reasoner": await yes_odds("reasoner_yes_no", context, **values),
        "entailment": max(each.entailment for each in inferences),
        "contradiction": max(each.contradiction for each in inferences),
        "first": inferences[0].entailment - inferences[0].contradiction,
    }


def _fit(piece: Piece) -> float:
    return piece.score + _RARE_WEIGHT * piece.rare


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, 0.001), 0.999)
    return math.log(bounded / (1 - bounded))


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


async def _compare(
    question: str, pieces: list[Piece], context: Context
) -> tuple[bool, Piece] | None:
    """ "At least 14 characters?" against a source's "12 characters" is arithmetic."""
    for limit, place in quantities(question):
        before, after = question[: place.start()], question[place.end() :]
        bound, unit = english.bound_of(before, after), _unit(limit, question[place.start() :])
        for piece in pieces if unit else ():
            text = piece.unit.text
            figures = [f for f, at in quantities(text) if _unit(f, text[at.start() :]) == unit]
            if bound and len(figures) == 1:
                # It is about the same thing if the question holds with it in the limit's place.
                claim = english.as_statement(f"{before}{figures[0]}{after}")
                premise = with_heading(piece.passage, _whole(piece))
                if (await context.models.call(Infer(claim, (premise,))))[0].entailment > 0.5:
                    return bound(figures[0].value, limit.value), piece
    return None


def _has_bound(question: str) -> bool:
    places = (place for _, place in quantities(question))
    return any(english.bound_of(question[: at.start()], question[at.end() :]) for at in places)


def _unit(figure: Quantity, text: str) -> str | frozenset[str]:
    return figure.unit or stems(english.unit_after_number(text))
