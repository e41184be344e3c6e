import asyncio
import math
import subprocess
import sys
from typing import ClassVar

import pytest

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.requests import (
    Generate,
    Generation,
    Message,
    Rerank,
    ScoreYesNo,
    Usage,
    YesNoScore,
)
from ragenta.tasks.profiles import with_preload
from ragenta.workers.host import ModelHost
from tests import fakes


class SlowEngine(fakes.FakeEngine):
    events: ClassVar[list] = []

    async def start(self):
        self.events.append(f"start {self.identity.name}")
        await asyncio.sleep(0.01)

    async def generate(self, request):
        await asyncio.sleep(0.05)
        self.events.append(f"generate {self.identity.name}")
        return await super().generate(request)

    async def score(self, request):
        return YesNoScore(math.nan)


class PickyReranker(fakes.FakeReranker):
    batches: ClassVar[list] = []

    def run(self, requests):
        self.batches.append(len(requests))
        if any(request.question == "bad" for request in requests):
            raise QuestionError("bad")
        return super().run(requests)


@pytest.fixture
def with_host(monkeypatch):
    monkeypatch.setattr(fakes, "FakeEngine", SlowEngine)
    monkeypatch.setattr(fakes, "FakeReranker", PickyReranker)
    SlowEngine.events.clear()
    PickyReranker.batches.clear()

    def run(use, **overrides):
        async def session():
            host = await ModelHost.start(
                with_preload(fakes.fake_settings(**{"cache": "off"} | overrides))
            )
            try:
                return await use(host)
            finally:
                await host.close()

        return asyncio.run(session())

    return run


def write(text="Hi", agent="writer"):
    return Generate(agent, (Message("user", text),), 9)


def test_each_model_loads_once_and_only_when_needed(with_host):
    async def use(host):
        assert SlowEngine.events == ["start fake"]
        await asyncio.gather(host.call(write("a", "judge")), host.call(write("b", "predictor")))
        return host.identities()

    identities = with_host(use, method="rag", agent_models={"judge": "small", "predictor": "small"})
    assert SlowEngine.events == ["start fake", "start small", "generate small", "generate small"]
    assert (identities["judge"].name, identities["writer"].name) == ("small", "fake")


def test_identical_requests_in_flight_are_paid_once_and_survive_a_cancelled_caller(with_host):
    async def use(host):
        first, second = (asyncio.create_task(host.call(write())) for _ in range(2))
        await asyncio.sleep(0.01)
        first.cancel()
        return await second, host.busy_seconds()

    reply, busy = with_host(use)
    assert SlowEngine.events.count("generate fake") == 1
    assert reply.usage == Usage(cache_hits=1)
    assert busy >= 0.04


def test_a_request_that_nobody_waits_for_is_dropped(with_host):
    async def use(host):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(host.call(write()), 0.01)
        await asyncio.sleep(0.1)

    with_host(use)
    assert SlowEngine.events == ["start fake"]


def test_encoder_requests_share_a_batch_and_a_bad_one_fails_alone(with_host):
    async def use(host):
        requests = [Rerank(question, ("about rivers",)) for question in ("rivers", "bad", "hills")]
        return await asyncio.gather(*map(host.call, requests), return_exceptions=True)

    rivers, bad, hills = with_host(use)
    assert (rivers, type(bad), hills) == ([12], QuestionError, [-8])
    assert PickyReranker.batches[0] == 3


def test_a_score_that_is_no_number_fails_its_question(with_host):
    with pytest.raises(QuestionError, match="not numbers"):
        with_host(lambda host: host.call(ScoreYesNo("judge", (Message("user", "Is it?"),))))


def test_an_empty_reply_fails_its_question_and_is_never_served_from_the_cache(
    with_host, monkeypatch, tmp_path
):
    async def silent(self, request):
        return Generation(" \n")

    async def store_as_the_release_did(host):
        key = host._cache.key(host.identities()["writer"], write())
        await host._cache.put(key, write(), Generation(""))

    with monkeypatch.context() as patch:
        patch.setattr(SlowEngine, "generate", silent)
        with pytest.raises(QuestionError, match="empty reply"):
            with_host(lambda host: host.call(write()), cache=str(tmp_path))
    with_host(store_as_the_release_did, cache=str(tmp_path))
    assert with_host(lambda host: host.call(write()), cache=str(tmp_path)).text == "It is unknown."


def test_plugins_and_servers_need_no_torch():
    code = (
        "import asyncio, sys, ragenta.workers.engines.openai_engine, tests.fakes as fakes\n"
        "from ragenta.workers.host import ModelHost\n"
        "from ragenta.tasks.profiles import with_preload\n"
        "asyncio.run(ModelHost.start(with_preload(fakes.fake_settings())))\n"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
