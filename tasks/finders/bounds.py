"""A question with a bound, such as "at least 14 characters?", is settled by arithmetic."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from ragenta.schemas.requests import Infer
from ragenta.tasks.finders.quoting import Piece
from ragenta.tasks.prompts.passages import with_heading
from ragenta.tasks.state import Context
from ragenta.tasks.text import english
from ragenta.tasks.text.numbers import quantities
from ragenta.tasks.text.word_overlap import stems


class _Figure(NamedTuple):
    # A length of time is in minutes, and includes the word for its unit.
    value: Decimal
    unit: object
    start: int
    end: int
    # The unit of time as it is written.
    measure: str = ""


async def compare(
    question: str, pieces: Sequence[Piece], context: Context
) -> tuple[bool, Piece] | None:
    """Whether the figure of one of the pieces passes the question's bound, and that piece."""
    question, found = english.with_digits(question), []
    for limit in _figures(question):
        before, after = question[: limit.start], question[limit.end :]
        bound = english.bound_of(before, after)
        for piece in pieces if bound and limit.unit else ():
            text = english.with_digits(piece.unit.text)
            figures = [each for each in _figures(text) if each.unit == limit.unit]
            if bound and len(figures) == 1:
                # It is about the same thing if the question holds with it in the limit's place.
                [figure] = figures
                claim = english.as_statement(before + text[figure.start : figure.end] + after)
                premise = with_heading(piece.passage, english.with_digits(piece.whole))
                [inference] = await context.models.call(Infer(claim, (premise,)))
                passes = bound(_rounded(figure, limit), limit.value)
                found.append((inference.entailment, passes, piece))
    best = max(found, key=lambda each: each[0], default=None)
    return best[1:] if best and best[0] > 0.5 else None


def _rounded(figure: _Figure, limit: _Figure) -> Decimal:
    """90 days are three months."""
    is_near = abs(figure.value - limit.value) < limit.value / 50
    return limit.value if is_near and figure.measure != limit.measure else figure.value


def lacks_figure(question: str, text: str) -> bool:
    """The question has a bound, which only a figure can settle, and the text has none."""
    question = english.with_digits(question)
    is_bound = any(
        english.bound_of(question[: f.start], question[f.end :]) for f in _figures(question)
    )
    return is_bound and not re.search(r"\d", " ".join(stems(english.with_digits(text))))


def _figures(text: str) -> Iterator[_Figure]:
    for figure, place in quantities(text):
        if time := english.TIME_UNIT.match(text, place.end()):
            # Three working days may be five.
            unit = ("time", bool(time["working"]))
            yield _Figure(
                figure.value * english.MINUTES[time["unit"].lower()],
                unit,
                place.start(),
                time.end(),
                time["unit"].lower(),
            )
        else:
            counted = figure.unit or stems(english.unit_after_number(text[place.start() :]))
            yield _Figure(figure.value, counted, *place.span())
