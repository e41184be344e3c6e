"""Deadlines and the gate: the real stages on a simulated engine and clock, with no cluster."""

import asyncio
import random
import selectors

import pytest

from ragenta.flows.runtime.display import Meter
from ragenta.flows.runtime.pacing import effort_ladder
from ragenta.flows.runtime.semaphore import PrioritySemaphore
from ragenta.flows.runtime.stages import TOO_LATE, StageRunner
from ragenta.schemas.requests import Generate
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.tasks.pipeline import schedule
from ragenta.tasks.state import Effort, QuestionState
from ragenta.workers.io.inputs import read_questions
from tests.fakes import FakeEngine
from tests.faulty import write_questions

RAGENTA = Settings(method="ragenta", top_k=8)
SHARD = 10


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer."""

    now = 0.0

    def __init__(self):
        selector = selectors.SelectSelector()
        selector.select = self._skip
        super().__init__(selector)

    def _skip(self, seconds):
        self.now += seconds
        return []

    def time(self):
        return self.now


class SimulatedPool:
    """Serves `batch` calls at once, in the order they came. An answer costs `writing` drafts."""

    def __init__(self, batch, writing):
        self.engine, self.places = FakeEngine("fake", RAGENTA), asyncio.Semaphore(batch)
        self.seconds = {"predictor": 1, "judge": 0.3, "writer": writing, "claim_judge": 0.3}
        self.noise = random.Random(0)

    async def call(self, request, asker):
        async with self.places:
            await asyncio.sleep(self.seconds[request.agent] * self.noise.uniform(0.5, 1.5))
        ask = self.engine.generate if isinstance(request, Generate) else self.engine.score
        return await ask(request)


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    path = tmp_path_factory.mktemp("pacing") / "q.jsonl"
    return list(read_questions(write_questions(path, 500, passages=12, two_parts=True)))


def simulate(questions, cutoff, batch=8, places=64, writing=2):
    """The time taken, and the answers."""
    cases = list(map(QuestionState, questions))

    async def main():
        meter, pool = Meter(len(cases), before=0), SimulatedPool(batch, writing)
        runner = StageRunner(RAGENTA, pool, None, meter, places=places, passages=8, cutoff=cutoff)

        async def work(starts):
            for start in starts:
                shard = cases[start : start + SHARD]
                for stage in schedule(runner.stages, shard):
                    await runner.run(stage, shard, start)

        starts = iter(range(0, len(cases), SHARD))
        await asyncio.gather(*(work(starts) for _ in range(places // SHARD + 3)))
        return asyncio.get_running_loop().time()

    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        return runner.run(main()), [case.answer for case in cases]


@pytest.mark.parametrize(
    "engine",
    [
        {"batch": 1, "places": 8},
        {"batch": 8, "places": 64},
        {"batch": 128, "places": 256, "writing": 4},
    ],
    ids=["cpu", "server", "gpu"],
)
def test_500_questions_are_answered_in_a_third_of_the_time(questions, engine):
    full = simulate(questions, None, **engine)[0]
    seconds, answers = simulate(questions, full / 3, **engine)
    assert {answer.status for answer in answers} == {"answered"}
    assert 0.6 < seconds / (full / 3) < 1


def test_nothing_is_given_up_in_time_enough_and_follow_ups_go_first(questions):
    full, expected = simulate(questions[:100], None, batch=1, places=8)
    assert simulate(questions[:100], 1.5 * full, batch=1, places=8)[1] == expected

    _, answers = simulate(questions[:100], 0.95 * full, batch=1, places=8)
    given_up = [answer.gave_up for answer in answers]
    assert given_up.count(["follow_ups"]) > 20 > given_up.count(["follow_ups", "judged_passages"])
    assert ["judged_passages"] not in given_up


def test_a_hopeless_deadline_still_ends_on_time_with_every_record(questions):
    seconds, answers = simulate(questions, 60)
    assert seconds == pytest.approx(60)
    assert {answer.error for answer in answers} == {None, TOO_LATE}


def test_the_ladder_has_only_the_methods_own_steps():
    assert [each.judged_passages for each in effort_ladder(RAGENTA, 20)[2:]] == [10, 5, 2, 0]
    assert effort_ladder(Settings(method="rag"), 20) == [Effort()]


@pytest.mark.parametrize(
    ("text", "seconds"), [("2h", 7200), ("1h30m", 5400), ("90 S", 90), ("1.5 hours", 5400)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "90", "0s", "-5m", "2h later", "06:00", "5ms", "1e9s"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="with its unit"):
        Settings(deadline=text)


def test_the_gate_serves_the_oldest_shard_first_and_survives_cancellation():
    async def main():
        gate, order = PrioritySemaphore(1), []

        async def visit(priority):
            async with gate.enter(priority):
                order.append(priority)
                await asyncio.sleep(0.001)

        visits = [asyncio.create_task(visit(priority)) for priority in (5, 3, 2, 1, 4)]
        await asyncio.sleep(0)
        visits[0].cancel()
        visits[2].cancel()
        await asyncio.wait(visits, timeout=5)
        return order

    assert asyncio.run(main()) == [5, 1, 3, 4]
