"""The pool's policy, on replicas that live in this process."""

import asyncio
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragenta.schemas.errors import FatalError, InputError, QuestionError, TransientError
from ragenta.schemas.requests import Generate, Message
from ragenta.schemas.settings import Settings
from ragenta.workers.cluster.placement import Placement, place
from ragenta.workers.cluster.pool import Asker, ReplicaLostError, ReplicaPool


class Echo:
    """Replies with the prompt after a few turns of the loop. `poison` kills it."""

    def __init__(self, fleet):
        self.fleet, self.load, self.busy_seconds, self.served = fleet, 0, 0.0, []
        self.dead = asyncio.Event()

    async def start(self):
        if self.fleet.start_error:
            raise self.fleet.start_error

    async def serve(self):
        await self.dead.wait()
        raise ReplicaLostError("it died")

    async def call(self, request):
        text = request.messages[0].content
        self.load += 1
        try:
            if text.startswith("poison") or next(self.fleet.accidents, False):
                self.dead.set()
            for _ in range(5):
                await asyncio.sleep(0)
        finally:
            self.load -= 1
        if self.dead.is_set():
            raise ReplicaLostError("it died")
        if self.fleet.outages:
            self.fleet.outages -= 1
            raise TransientError("The server is down.")
        self.served.append(request)
        return text

    def stop(self, cause):
        self.dead.set()


class Fleet:
    def __init__(self, accidents=(), start_error=None, outages=0):
        self.accidents, self.start_error, self.outages = iter(accidents), start_error, outages
        self.replicas = []

    def launch(self):
        self.replicas.append(Echo(self))
        return self.replicas[-1]

    def answer(self, questions, size=1, calls=3, key=lambda text: "", **overrides):
        """Each question's replies, or its error. A question makes two rounds of calls."""

        async def ask(asker, text):
            request = Generate("writer", (Message("user", text),), 1, prefix_key=key(text))
            for _ in range(2):
                replies = await asyncio.gather(*(asker.call(request) for _ in range(calls)))
            return replies

        async def main():
            pool = ReplicaPool(Settings(**overrides), size, self.launch)
            try:
                asking = (ask(Asker(pool), text) for text in questions)
                return await asyncio.wait_for(asyncio.gather(*asking, return_exceptions=True), 20)
            finally:
                await pool.close()

        return asyncio.run(main())


@settings(max_examples=40)
@given(st.lists(st.booleans(), min_size=1, max_size=25), st.integers(1, 3))
def test_exactly_the_deadly_questions_fail(deadly, size):
    questions = [f"{'poison' if bad else 'fine'} {n}" for n, bad in enumerate(deadly)]
    fleet = Fleet()
    outcomes = fleet.answer(questions, size, max_restarts=100)
    for text, bad, outcome in zip(questions, deadly, outcomes, strict=True):
        assert isinstance(outcome, QuestionError) if bad else outcome == [text] * 3
    # Not a restart for each of a question's calls, nor for each bystander.
    assert len(fleet.replicas) <= size * (1 + 3 * sum(deadly))


@settings(max_examples=40)
@given(st.sets(st.integers(0, 100), max_size=2), st.integers(1, 3))
def test_two_accidents_fail_no_question(moments, size):
    questions = [f"fine {n}" for n in range(20)]
    fleet = Fleet(accidents=(call in moments for call in range(101)))
    assert fleet.answer(questions, size) == [[text] * 3 for text in questions]


def test_restarts_are_bounded():
    fleet = Fleet()
    outcomes = fleet.answer([f"poison {n}" for n in range(50)], max_restarts=4)
    assert len(fleet.replicas) == 5
    assert sum(isinstance(each, FatalError) for each in outcomes) >= 47
    assert "Gave up after 4 restarts" in str(outcomes[-1])


def test_a_model_that_is_refused_is_not_tried_again():
    fleet = Fleet(start_error=InputError("No such model."))
    [outcome] = fleet.answer(["fine"])
    assert (type(outcome), len(fleet.replicas)) == (InputError, 1)


def test_a_replica_that_dies_while_loading_gets_three_tries():
    fleet = Fleet(start_error=ReplicaLostError("its node ran out of memory"))
    [outcome] = fleet.answer(["fine"])
    assert "while loading the models: its node ran out of memory" in str(outcome)
    assert len(fleet.replicas) == 3


def test_an_outage_is_waited_out_and_then_stops_the_run():
    assert Fleet(outages=2).answer(["fine"], calls=1) == [["fine"]]
    [outcome] = Fleet(outages=10**6).answer(["fine"], outage_limit="0.3s")
    assert isinstance(outcome, FatalError) and "The server is down" in str(outcome)


def test_a_prefix_stays_on_its_replica_and_the_load_is_even():
    fleet = Fleet()
    fleet.answer([f"fine {n}" for n in range(40)], size=4, key=str)
    homes = [{request.prefix_key for request in each.served} for each in fleet.replicas]
    assert sum(map(len, homes)) == 40
    assert Counter(map(len, homes)) == {10: 4}


def test_one_prefix_for_all_still_uses_every_replica():
    fleet = Fleet()
    fleet.answer([f"fine {n}" for n in range(200)], size=4, key=lambda text: "same")
    assert min(len(each.served) for each in fleet.replicas) > 100


@pytest.mark.parametrize(
    ("overrides", "nodes", "expected"),
    [
        ({}, [{"CPU": 8}], Placement(1, 0, 1)),
        ({"replicas": 4}, [{}, {"CPU": 8}, {"CPU": 8}], Placement(4, 0, 2)),
        ({}, [{"CPU": 2}, {"GPU": 4}, {"GPU": 2}], Placement(6, 1, 4)),
        # A group never spans nodes: the two odd GPUs stay unused.
        ({"tensor_parallel": 2}, [{"GPU": 3}, {"GPU": 5}], Placement(3, 2, 2)),
        ({"engine": "openai"}, [{"GPU": 4}], Placement(1, 1, 1)),
        ({"engine": "openai", "replicas": 3}, [{"GPU": 1}], Placement(3, 0.333, 3)),
    ],
)
def test_placement(overrides, nodes, expected):
    assert place(Settings(**overrides), nodes, can_grow=False) == expected


def test_more_gpus_than_there_are():
    with pytest.raises(InputError, match="no node has that many"):
        place(Settings(tensor_parallel=4), [{"GPU": 2}, {"GPU": 2}], can_grow=True)
    with pytest.raises(InputError, match="need 4 GPUs"):
        place(Settings(replicas=4), [{"GPU": 2}], can_grow=False)
    assert place(Settings(replicas=4), [{"GPU": 2}], can_grow=True).replicas == 4
