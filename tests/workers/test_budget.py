import asyncio
import json

import pytest

from ragenta.flows.run import run_questions
from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.requests import Generation, Usage
from ragenta.schemas.settings.loading import load_settings
from ragenta.workers.budget import Budget
from tests.fakes import fake_settings
from tests.model_server import call, completion, write

PRICED = {"model": "m", "prices": {"m": {"input": 2, "cached_input": 0.5, "output": 10}}}


def test_a_reply_has_its_cost_and_a_cached_one_has_none(model_server, tmp_path):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 400}}
    model_server.on_request = lambda body: completion(usage=usage)
    paid, cached = (call(model_server, write(), cache=str(tmp_path), **PRICED) for _ in range(2))
    assert (paid.usage.cost, cached.usage.cost) == (pytest.approx(0.00142), 0)


def test_calls_run_together_and_never_pass_the_limit_though_the_model_thinks():
    paid, open_now = [], []

    async def think():
        open_now.append(None)
        await asyncio.sleep(0)
        paid.append(len(open_now))
        open_now.pop()
        return Generation("So.", usage=Usage(cost=1))

    async def main():
        budget = Budget(fake_settings(max_cost=10.5, **PRICED))
        calls = (budget.spend(write(), think) for _ in range(50))
        return await asyncio.gather(*calls, return_exceptions=True)

    outcomes = asyncio.run(main())
    assert (len(paid), max(paid) > 1) == (10, True)
    assert sum(isinstance(each, FatalError) for each in outcomes) == 40


@pytest.mark.parametrize("given", [{}, {"model": "other", "prices": PRICED["prices"]}])
def test_a_limit_needs_a_price_for_every_served_model(given):
    with pytest.raises(InputError, match="needs an entry in `prices`"):
        load_settings(engine="openai", base_url="http://127.0.0.1:1", max_cost=1, **given)


@pytest.mark.cluster
def test_a_run_stops_at_its_limit_and_resumes(model_server, shared_session, tmp_path):
    questions, out = tmp_path / "questions.txt", tmp_path / "out"
    questions.write_text("".join(f"Who built bridge {number}?\n" for number in range(8)))
    model_server.on_request = lambda body: completion(usage={"completion_tokens": 100_000})
    options = {"engine": "openai", "base_url": model_server.url, "method": "closed-book"}
    options |= PRICED | {"cache": "off"}
    with pytest.raises(FatalError, match="max_cost"):
        run_questions(
            str(questions), str(out), fake_settings(**options, max_cost=3.5), shared_session
        )
    assert len(model_server.requests) == 3
    run_questions(str(questions), str(out), fake_settings(**options), shared_session)
    manifest = json.loads((out / "run.json").read_text())
    assert manifest["counts"]["answered"] == 8
    assert manifest["usage"]["cost"] == pytest.approx(8, abs=0.01)
    assert manifest["models"]["writer"]["scoring"] == "logprobs"
