"""Decides how much optional work fits before a deadline. It does no I/O.

A turn's cost is its share of the wall clock: each second is split evenly among the calls that
were under way in it. So costs add up to wall time, whatever the engine and its batching.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ragenta.schemas.settings import Settings
from ragenta.tasks.methods import steps_of
from ragenta.tasks.pipeline import Stage
from ragenta.tasks.state import Effort

# Plan for this share of the time left. The rest absorbs error, and is handed out later.
_MARGIN = 0.8
# This share of the whole time is never handed out: the last questions may be slow ones.
_SLACK = 0.04
_SAMPLES_REMEMBERED = 64


def effort_ladder(settings: Settings, passages: int) -> list[Effort]:
    """From all the work to the least: follow-ups go first, then judged passages."""
    optional = {step.optional for step in steps_of(settings)}
    ladder = [Effort()]
    if "follow_ups" in optional and settings.follow_up_rounds:
        ladder.append(Effort(follow_ups=False))
    while "judged_passages" in optional and passages:
        # To judge one passage alone would decide nothing.
        passages = passages // 2 if passages >= 4 else 0
        ladder.append(Effort(follow_ups=False, judged_passages=passages))
    return ladder


@dataclass
class Turn:
    """One question's way through one stage."""

    effort: Effort
    cost: float = 0.0


class Pacer:
    def __init__(
        self,
        settings: Settings,
        passages: int,
        stages: Sequence[Stage],
        questions: int,
        clock: Callable[[], float],
        end: float,
    ) -> None:
        """`passages` is how many a question has to judge. `end` is a time on `clock`."""
        self._ladder = effort_ladder(settings, passages)
        self._passages = passages
        self._clock = clock
        self._end = end - _SLACK * (end - clock())
        self._stages = {stage.name: stage for stage in stages}
        self._not_begun = Counter(dict.fromkeys(self._stages, questions))
        # By stage, then by its amount of work: the mean cost, and the samples behind it.
        self._costs: dict[str, dict[int, tuple[float, int]]] = {name: {} for name in self._stages}
        self._under_way: Counter[tuple[str, Effort]] = Counter()
        self._calls = 0
        # What one call that never ended would have been charged by now.
        self._charge = self._last_tick = 0.0
        # All later passes' cost, and the questions that were allowed them.
        self._follow_up_cost, self._with_follow_ups = 0.0, 0

    @property
    def has_measured(self) -> bool:
        return all(self._costs.values())

    @contextmanager
    def turn(self, stage: Stage, ceiling: Effort, is_follow_up: bool) -> Iterator[Turn]:
        """With the most effort, up to `ceiling`, at which all that is left still ends in time."""
        owed = sum(self._cost(*work) * count for work, count in self._under_way.items())
        budget = _MARGIN * (self._end - self._clock()) - owed
        allowed = self._ladder[self._ladder.index(ceiling) :]
        turn = Turn(next((each for each in allowed if self._total(each) <= budget), allowed[-1]))
        self._not_begun[stage.name] -= not is_follow_up
        self._under_way[stage.name, turn.effort] += 1
        try:
            yield turn
        finally:
            self._under_way[stage.name, turn.effort] -= 1
            if is_follow_up:
                self._follow_up_cost += turn.cost
            else:
                self._with_follow_ups += stage.ends_pass and turn.effort.follow_ups
                costs, amount = self._costs[stage.name], self._amount(stage.name, turn.effort)
                mean, samples = costs.get(amount, (0.0, 0))
                samples = min(samples + 1, _SAMPLES_REMEMBERED)
                costs[amount] = (mean + (turn.cost - mean) / samples, samples)

    @contextmanager
    def call(self, turn: Turn) -> Iterator[None]:
        """Around each model call or search of the turn."""
        before = self._tick(+1)
        try:
            yield
        finally:
            turn.cost += self._tick(-1) - before

    def skip(self, stage: Stage) -> None:
        """A question that has failed will not come to this stage."""
        self._not_begun[stage.name] -= 1

    def _tick(self, change: int) -> float:
        now = self._clock()
        if self._calls:
            self._charge += (now - self._last_tick) / self._calls
        self._calls, self._last_tick = self._calls + change, now
        return self._charge

    def _total(self, effort: Effort) -> float:
        total = sum(self._cost(stage, effort) * count for stage, count in self._not_begun.items())
        follow_ups = self._follow_up_cost / max(1, self._with_follow_ups)
        return total + effort.follow_ups * follow_ups * max(self._not_begun.values(), default=0)

    def _amount(self, stage: str, effort: Effort) -> int:
        if all(step.optional != "judged_passages" for step in self._stages[stage].steps):
            return 1
        return self._passages if effort.judged_passages is None else effort.judged_passages

    def _cost(self, stage: str, effort: Effort) -> float:
        costs, amount = self._costs[stage], self._amount(stage, effort)
        if amount in costs:
            return costs[amount][0]
        more = [known for known in costs if known > amount]
        if not more:
            # Nothing is given up on a guess.
            return max((mean for mean, _ in costs.values()), default=0.0)
        return costs[min(more)][0] * amount / min(more)
