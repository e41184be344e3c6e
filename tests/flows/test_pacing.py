"""The deadline's policy and the gate, with no cluster and a simulated clock."""

import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragenta.flows.gate import Gate
from ragenta.flows.pacing import Pacer, effort_ladder
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.tasks.case import Effort

RAGENTA = Settings(method="ragenta")
QUESTIONS, PASSAGES, SHARD = 500, 20, 10


def simulate(share, a_passage, writing, following, seed):
    """Returns the part of the time allowed that was used, and each question's effort."""
    noise = random.Random(seed)
    allowed = share * QUESTIONS * (PASSAGES * a_passage + writing + following)
    pacer = Pacer(RAGENTA, PASSAGES, ["judge", "write"], QUESTIONS, 0, allowed)
    now, efforts = 0.0, []
    for _ in range(QUESTIONS // SHARD):
        shard = [Effort()] * SHARD
        for stage in ("judge", "write"):
            tickets = [pacer.begin(stage, effort, now) for effort in shard]
            shard = [ticket.effort for ticket in tickets]
            for effort in shard:
                judged = PASSAGES if effort.judged_passages is None else effort.judged_passages
                cost = writing + following * effort.follow_ups
                now += (judged * a_passage if stage == "judge" else cost) * noise.uniform(0.5, 1.5)
            for ticket in tickets:
                pacer.end(ticket, now)
        efforts += shard
    return now / allowed, efforts


costs = {
    "a_passage": st.floats(0.5, 2),
    "writing": st.floats(0.5, 2),
    "following": st.floats(0, 20),
    "seed": st.integers(),
}


@settings(max_examples=25)
@given(share=st.floats(0.3, 0.9), **costs)
def test_a_tight_deadline_is_met_and_most_of_it_is_used(share, **costs):
    used, efforts = simulate(share, **costs)
    assert 0.8 < used <= 1
    assert not any(each.follow_ups and each.judged_passages is not None for each in efforts)


@settings(max_examples=10)
@given(share=st.floats(1.5, 100), **costs)
def test_with_time_enough_nothing_is_given_up(share, **costs):
    assert set(simulate(share, **costs)[1]) == {Effort()}


def test_follow_ups_go_before_judged_passages():
    _, efforts = simulate(0.7, a_passage=1, writing=1, following=20, seed=0)
    assert sum(each.judged_passages is not None for each in efforts) <= 2 * SHARD
    assert sum(not each.follow_ups for each in efforts) > QUESTIONS / 2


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
        gate, order = Gate(1), []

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
