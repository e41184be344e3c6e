"""Stand-ins for hosted providers and thinking models, each as its maker's docs describe it."""

import asyncio
import json
import math

import pytest

from ragenta.schemas.errors import FatalError, InputError, QuestionError
from ragenta.workers.engines.labels import graded_odds
from tests.model_server import (
    KEY,
    SCORE,
    TOP,
    call,
    completion,
    identities,
    prompt_of,
    running_server,
    with_host,
    write,
)

SCHEMA = {"type": "object", "properties": {"year": {"type": "integer"}}}
THOUGHT_TOKENS = 300


def refusal(message, status=400):
    return status, {"error": {"message": message}}


def answer(body, schemas=True):
    prompt = prompt_of(body)
    if schemas and "response_format" in body:
        [name] = body["response_format"]["json_schema"]["schema"]["properties"]
        return json.dumps({name: 1896})
    if '"year"' in prompt:
        return '```json\n{"year": 1896}\n```'
    return "Yes, 80" if "percent" in prompt else "Yes" if "Paris" in prompt else "In 1896."


def plain(body):
    return completion(answer(body), TOP if body.get("logprobs") else None)


def openai_reasoning(body, efforts=("minimal", "low")):
    effort, limit = body.get("reasoning_effort"), body.get("max_completion_tokens")
    if "max_tokens" in body:
        return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if effort not in (None, *efforts) or body.keys() & {"chat_template_kwargs", "thinking"}:
        return refusal("Unsupported parameter or value.")
    if limit < 16:
        return refusal("Could not finish, as max_tokens or model output limit was reached.")
    if effort == "none":
        return plain(body)
    if body.keys() & {"temperature", "logprobs"}:
        return refusal("Not supported with this model.")
    usage = {"completion_tokens_details": {"reasoning_tokens": min(limit, THOUGHT_TOKENS)}}
    if limit <= THOUGHT_TOKENS:
        return completion("", None, "length", usage)
    return completion(answer(body), None, usage=usage)


def anthropic(body):
    if "temperature" in body:
        return refusal("`temperature` is deprecated for this model.")
    return completion(answer(body, schemas=False), None)


def gemini(body):
    if unknown := body.keys() & {"logprobs", "chat_template_kwargs", "thinking"}:
        return 400, [{"error": {"message": f"Unknown name {unknown}"}}]
    if body.get("reasoning_effort") == "none":
        return completion(answer(body), None)
    text = answer(body) if body["max_tokens"] > 50 else None
    return completion(text, None, "stop" if text else "length", {"total_tokens": 59})


def openrouter(body):
    if "flagged" in prompt_of(body):
        return refusal("Your input was flagged", 403)
    is_strict = body.get("provider", {}).get("require_parameters")
    if is_strict and body.get("top_logprobs", 0) > 5:
        return refusal("No endpoints found that can handle the requested parameters.", 404)
    status, reply = plain(body) if is_strict else completion(answer(body, schemas=False), None)
    return status, reply | {"provider": "Somebody"}


def switchable_thinker(body):
    if body.get("chat_template_kwargs", {}).get("enable_thinking") is False:
        return plain(body)
    return completion(f"<think>Hm.</think>{answer(body)}", {"<think>": 0.0})


def template_thinker(body):
    """Its chat template opens the thought, which nothing turns off."""
    needed = 5000 if "hard" in prompt_of(body) else THOUGHT_TOKENS
    if body["max_tokens"] <= needed:
        return completion("Okay, so the user", {"Okay": 0.0}, "length")
    return completion(f"Okay, so the user asks.\n</think>\n\n{answer(body)}", {"Okay": 0.0})


# The script, how it must be scored, and options that its requests must carry.
PROVIDERS = {
    "OpenAI": (plain, "logprobs", {"temperature": 0}),
    "OpenAI, reasoning": (openai_reasoning, "graded", {"reasoning_effort": "minimal"}),
    "OpenAI, reasoning off": (
        lambda body: openai_reasoning(body, ["none"]),
        "logprobs",
        {"reasoning_effort": "none", "temperature": 0},
    ),
    "Anthropic": (anthropic, "graded", {}),
    "Gemini": (gemini, "graded", {"reasoning_effort": "none"}),
    "OpenRouter": (openrouter, "logprobs", {"provider": {"require_parameters": True}}),
    "LM Studio": (lambda body: completion(answer(body), None), "graded", {"temperature": 0}),
    "switchable thinker": (switchable_thinker, "logprobs", {}),
    "template thinker": (template_thinker, "graded", {}),
}


@pytest.mark.parametrize(("script", "scoring", "options"), PROVIDERS.values(), ids=PROVIDERS)
def test_after_start_up_each_kind_of_call_works_at_once(model_server, script, scoring, options):
    async def use(host):
        assert host.identities()["judge"].scoring == scoring
        return await asyncio.gather(*map(host.call, [write(), write(schema=SCHEMA), SCORE]))

    model_server.script(script)
    text, structured, score = with_host(model_server, use)
    assert (text.text, json.loads(structured.text)) == ("In 1896.", {"year": 1896})
    assert score.value == pytest.approx(math.log(4) if scoring == "graded" else 1.2, abs=0.01)
    assert len(model_server.requests) == 3
    assert all(options.items() <= body.items() for body in model_server.requests)


def test_a_thought_that_outgrows_its_room_gets_more(model_server):
    model_server.script(template_thinker)
    reply = call(model_server, write("A hard one"))
    assert (reply.text, reply.usage.calls) == ("In 1896.", 2)


def test_a_model_that_thinks_only_about_hard_things_gets_room_from_then_on(model_server):
    async def use(host):
        return [(await host.call(write(text))).usage.calls for text in ("One", "Two")]

    def thinking(body):
        if body["max_tokens"] <= THOUGHT_TOKENS:
            return completion("In", finish_reason="length", reasoning="Hm.")
        return completion(reasoning="Hm.")

    model_server.on_request = thinking
    assert with_host(model_server, use) == [2, 1]


@pytest.mark.parametrize(
    "listing", [refusal("Invalid bearer token", 401), (404, {}), (200, {"data": None}), (200, {})]
)
def test_a_named_model_needs_no_listing(model_server, listing):
    model_server.pages["/v1/models"] = listing
    assert call(model_server, write(), model="named").text == "Hello."
    with pytest.raises(InputError, match="--model"):
        call(model_server)


def test_azure_gets_its_version_and_its_key(model_server):
    path = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert call(model_server, write(), base_url=model_server.url + path).text == "Hello."
    assert (model_server.path, model_server.headers["api-key"]) == (path, KEY)


def test_a_403_fails_one_question_unless_every_request_gets_it(model_server):
    async def use(host):
        with pytest.raises(QuestionError, match="403"):
            await host.call(write("flagged"))
        assert (await host.call(write())).text == "In 1896."
        model_server.script(lambda body: refusal(f"Key {KEY[:12]} is disabled", 403))
        with pytest.raises(FatalError, match="Check OPENAI_API_KEY") as raised:
            await host.call(write("Another"))
        assert KEY[:12] not in str(raised.value)

    model_server.script(openrouter)
    with_host(model_server, use)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal("No such model"), "No such model"),
        (completion(""), "wrote nothing"),
        (completion("Bonjour", None), "did not reply as asked: Bonjour"),
    ],
)
def test_start_up_stops_with_the_cause(model_server, reply, cause):
    model_server.script(lambda body: reply)
    with pytest.raises(InputError, match=cause):
        call(model_server)


def test_a_run_with_no_judge_needs_no_verdicts(model_server):
    model_server.script(lambda body: completion("Bonjour", None))
    assert call(model_server, write(), method="rag").text == "Bonjour"


@pytest.mark.parametrize(
    ("reply", "percent"),
    [
        *[("Yes, 80", 80), ("**No** (5%)", 5), ("No 95", 5), ("yes.", 90), ("No", 10)],
        *[("Yes 100", 99), ("Yes 30", 51), ("70", 70), ("Yes: 0.8", 80), ("Yes, 1896 fits", 90)],
        *[("Nothing says so", None), ("3 passages say no", None), ("1896", None), ("", None)],
    ],
)
def test_a_graded_verdict_becomes_log_odds(reply, percent):
    expected = percent and pytest.approx(math.log(percent / (100 - percent)))
    assert graded_odds(reply) == expected


def test_the_size_comes_from_what_llama_cpp_and_ollama_say(model_server):
    assert identities(model_server)["writer"].parameters is None
    model_server.cards[0]["meta"] = {"n_params": 352_379_904}
    assert identities(model_server)["writer"].parameters == 352_379_904
    entry = {"name": "house-model:latest", "details": {"parameter_size": "4.3B"}}
    model_server.pages["/api/tags"] = 200, {"models": [entry]}
    model_server.script(lambda body: (200, completion()[1] | {"system_fingerprint": "fp_ollama"}))
    assert identities(model_server)["writer"].parameters == 4_300_000_000


@pytest.mark.parametrize("key_name", ["JUDGE_KEY", None])
def test_an_agent_has_its_own_server_model_and_key(model_server, monkeypatch, key_name):
    monkeypatch.setenv("JUDGE_KEY", "judge-secret")
    with running_server() as other:
        cheap = {"base_url": other.url, "model": "tiny", "api_key_env": key_name}
        call(model_server, write(), SCORE, servers={"c": cheap}, agent_models={"judge": "c"})
    assert [body["model"] for body in other.requests] == ["tiny"]
    assert [body["model"] for body in model_server.requests] == ["house-model"]
    assert other.headers["Authorization"] == (key_name and "Bearer judge-secret")
    assert model_server.headers["Authorization"] == f"Bearer {KEY}"


def test_a_served_writer_works_beside_a_local_judge(model_server):
    served = {"servers": {"big": {"base_url": model_server.url}}, "agent_models": {"writer": "big"}}
    found = identities(model_server, engine="tests.fakes:FakeEngine", model="fake", **served)
    assert (found["judge"].engine, found["writer"].engine) == ("fake", "openai")
