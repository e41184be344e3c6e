"""A few sentences in a row, and whether the reasoner finds the question's answer in them.

The reranker and the reader favour a text on the question's topic. Only the reasoner tells whether
it answers, and it is slow, so it reads short windows, one at a time, until one plainly does.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ragenta.schemas.questions import Passage
from ragenta.tasks.finders.quoting import Piece, quotable
from ragenta.tasks.finders.reasoning import yes_odds
from ragenta.tasks.prompts.passages import with_source
from ragenta.tasks.state import Candidate, Context, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.units import Unit

_WORDS, _MOST_WINDOWS = 75, 3
# The reasoner reads only the start of a block of code, and of a very long sentence.
_CODE_WORDS, _SENTENCE_WORDS = 30, 130
# The log odds at which a window plainly holds the answer.
PLAIN = 2.7


@dataclass(frozen=True)
class Window:
    candidate: Candidate
    centre: Unit
    units: tuple[Unit, ...]
    # The log odds that it holds the answer.
    holds: float


async def best_windows(
    sub: SubQuestion, pieces: Sequence[Piece], context: Context, known: Sequence[Window] = ()
) -> list[Window]:
    """Windows around the best pieces, after those that are known."""
    windows = list(known)
    worth = {(each.candidate, each.unit): each.relevance for each in pieces}
    least = min(worth.values(), default=0)
    for piece in pieces:
        if len(windows) == _MOST_WINDOWS or any(each.holds > PLAIN for each in windows):
            break
        own = piece.candidate
        taken = {unit for each in windows if each.candidate is own for unit in each.units}
        if piece.unit not in taken:
            scores = {unit: worth.get((own, unit), least) for unit in quotable(own.passage)}
            run = run_around(own.passage, piece.unit, _WORDS, scores.__getitem__, taken)
            windows.append(await window_at(sub, own, piece.unit, context, run))
    return windows


async def window_at(
    sub: SubQuestion,
    candidate: Candidate,
    centre: Unit,
    context: Context,
    run: Sequence[Unit] = (),
) -> Window:
    run = run or run_around(candidate.passage, centre, _WORDS)
    text = text_around(sub, candidate.passage, centre, run)
    question = english.without_requests(sub.text)
    holds = await yes_odds("reasoner_holds", context, passage=text, question=question)
    return Window(candidate, centre, tuple(run), holds)


def text_around(sub: SubQuestion, passage: Passage, centre: Unit, run: Sequence[Unit] = ()) -> str:
    """A window as the reasoner reads it."""
    run = run or run_around(passage, centre, _WORDS)
    return with_source(passage, " ".join(map(_as_read, run)), sub.text)


def run_around(
    passage: Passage,
    centre: Unit,
    most_words: int,
    worth: Callable[[Unit], float] = lambda unit: 0,
    taken: Collection[Unit] = (),
) -> list[Unit]:
    """The unit and its worthiest neighbours that fit, after what introduces the first of them."""
    own = quotable(passage)
    first = last = middle = own.index(centre)
    sizes = [len(_as_read(unit).split()) for unit in own]

    def may_add(k: int) -> bool:
        fits = 0 <= k < len(own) and sum(sizes[first : last + 1]) + sizes[k] <= most_words
        # The end of an earlier list or table is about something else.
        return (
            fits
            and own[k] not in taken
            and (k > middle or own[k].kind in ("sentence", centre.kind))
        )

    def gain(k: int) -> float:
        # What follows a sentence goes on about it.
        return worth(own[k]) + 2 * (k > middle) - abs(k - middle)

    while fitting := [*filter(may_add, (last + 1, first - 1))]:
        added = max(fitting, key=gain)
        first, last = min(first, added), max(last, added)
    if last > middle and own[last].text.endswith(":"):
        last -= 1
    return [*(unit for unit in own if unit == own[first].lead), *own[first : last + 1]]


def _as_read(unit: Unit) -> str:
    most = _CODE_WORDS if unit.kind == "code" else _SENTENCE_WORDS
    return " ".join(unit.text.replace("```", "").split()[:most])
