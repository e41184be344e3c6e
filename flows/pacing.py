"""Decides how much optional work fits before a deadline. It is handed the time, and does no I/O.

A stage's cost is its share of the wall clock: each second is split evenly among the questions
that were at work in it. So costs add up to wall time, whatever the engine and its batching.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ragenta.schemas.settings import Settings
from ragenta.tasks.case import Effort

# Plan for this share of the time left. The rest absorbs error, and is handed out later.
_MARGIN = 0.9
# This share of the whole time is never handed out: the last questions may be slow ones.
_SLACK = 0.04
_SAMPLES_REMEMBERED = 64


def effort_ladder(settings: Settings, passages: int) -> list[Effort]:
    """From all the work to the least: follow-ups go first, then judged passages."""
    ladder = [Effort()]
    if settings.check_claims and settings.follow_up_rounds:
        ladder.append(Effort(follow_ups=False))
    while settings.judge and passages:
        # To judge one passage alone would decide nothing.
        passages = passages // 2 if passages >= 4 else 0
        ladder.append(Effort(follow_ups=False, judged_passages=passages))
    return ladder


@dataclass(frozen=True)
class Ticket:
    stage: str
    effort: Effort
    began: float


class Pacer:
    def __init__(
        self,
        settings: Settings,
        passages: int,
        stages: Sequence[str],
        questions: int,
        now: float,
        end: float,
    ) -> None:
        """`passages` is how many a question has to judge. `end` is on the clock of each `now`."""
        self._ladder = effort_ladder(settings, passages)
        self._passages = passages
        self._end = end - _SLACK * (end - now)
        self._not_begun = Counter(dict.fromkeys(stages, questions))
        # By stage, then by its amount of work: the mean cost, and the samples behind it.
        self._costs: dict[str, dict[int, tuple[float, int]]] = {stage: {} for stage in stages}
        self._at_work: Counter[tuple[str, Effort]] = Counter()
        self._shared_clock = self._last_tick = 0.0

    @property
    def has_measured(self) -> bool:
        return all(self._costs.values())

    def begin(self, stage: str, ceiling: Effort, now: float) -> Ticket:
        """The most effort, up to `ceiling`, at which all that is left still ends in time."""
        self._tick(now)
        # Work under way is half done, on average.
        owed = sum(self._cost(*work) * count / 2 for work, count in self._at_work.items())
        budget = _MARGIN * (self._end - now) - owed
        allowed = self._ladder[self._ladder.index(ceiling) :]
        effort = next((each for each in allowed if self._total(each) <= budget), allowed[-1])
        self._not_begun[stage] -= 1
        self._at_work[stage, effort] += 1
        return Ticket(stage, effort, self._shared_clock)

    def end(self, ticket: Ticket, now: float) -> None:
        self._tick(now)
        self._at_work[ticket.stage, ticket.effort] -= 1
        costs, amount = self._costs[ticket.stage], self._amount(ticket.stage, ticket.effort)
        mean, samples = costs.get(amount, (0.0, 0))
        samples = min(samples + 1, _SAMPLES_REMEMBERED)
        costs[amount] = (mean + (self._shared_clock - ticket.began - mean) / samples, samples)

    def skip(self, stage: str) -> None:
        """A question that has failed will not come to this stage."""
        self._not_begun[stage] -= 1

    def _tick(self, now: float) -> None:
        if at_work := self._at_work.total():
            self._shared_clock += (now - self._last_tick) / at_work
        self._last_tick = now

    def _total(self, effort: Effort) -> float:
        return sum(self._cost(stage, effort) * count for stage, count in self._not_begun.items())

    def _amount(self, stage: str, effort: Effort) -> int:
        if stage != "judge":
            return int(effort.follow_ups)
        return self._passages if effort.judged_passages is None else effort.judged_passages

    def _cost(self, stage: str, effort: Effort) -> float:
        costs, amount = self._costs[stage], self._amount(stage, effort)
        if amount in costs:
            return costs[amount][0]
        more = [known for known in costs if known > amount]
        if not more:
            # Nothing is given up on a guess.
            return max((mean for mean, _ in costs.values()), default=0.0)
        mean, _ = costs[min(more)]
        return mean * amount / min(more) if stage == "judge" else mean
