"""What a server sends in place of an answer never passes as one, nor does another model's."""

import asyncio
import itertools
import threading
import time
from email.utils import formatdate

import pytest

from ragenta.schemas.errors import PromptTooLongError, QuestionError
from ragenta.schemas.records import ModelIdentity
from ragenta.workers.storage.plan import Plan
from tests.model_server import SCORE, call, completion, identities, prompt_of, with_host, write

BAD_REPLIES = {
    "empty": completion(""),
    "null": completion(None),
    "refusal": completion(None, refusal="I cannot help with that."),
    "refusal as the reason": completion("I cannot", finish_reason="refusal"),
    "filter": completion("It was", finish_reason="content_filter"),
    "only reasoning": completion("", reasoning_content="Let me see."),
    "only a thought": completion("<think>Let me see.</think>"),
    "only the end of a thought": completion("Let me see.</think>\n"),
    "cut before any text": completion("", finish_reason="length"),
    "cut in a thought": completion("<think>Let me", finish_reason="length"),
    "abort": completion("It was in", finish_reason="abort"),
    "error": completion("It was in", finish_reason="error"),
    "no choices": (200, {"choices": []}),
}


def in_turn(*replies):
    """The last one is repeated."""
    queue = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda body: next(queue)


@pytest.mark.parametrize("bad", BAD_REPLIES.values(), ids=BAD_REPLIES)
def test_a_bad_reply_is_retried_then_fails_and_is_never_cached(model_server, bad, tmp_path):
    async def use(host):
        model_server.on_request = in_turn(bad)
        with pytest.raises(QuestionError):
            await host.call(write())
        model_server.on_request = in_turn(bad, completion())
        return await host.call(write())

    assert with_host(model_server, use, cache=str(tmp_path)).text == "Hello."


@pytest.mark.parametrize("reason", ["abort", "error", "content_filter"])
def test_a_score_that_was_broken_off_is_no_score(model_server, reason):
    model_server.on_request = in_turn(completion(finish_reason=reason))
    with pytest.raises(QuestionError, match=reason):
        call(model_server, SCORE)


def test_a_body_that_is_not_json_is_retried(model_server):
    model_server.on_request = in_turn((200, b"<html>"), completion())
    assert call(model_server, write()).text == "Hello."


def test_thinking_that_ends_in_a_lone_mark_is_no_part_of_the_answer(model_server):
    model_server.on_request = in_turn(completion("Perhaps 1890? No.\n</think>\n\nIn 1896."))
    assert call(model_server, write()).text == "In 1896."


@pytest.mark.parametrize("message", ["The request took too long", "Context size has been exceeded"])
def test_a_passing_500_is_no_overflow(model_server, message):
    model_server.on_request = in_turn((500, {"error": message}), completion())
    assert call(model_server, write()).text == "Hello."


def test_a_lasting_500_is_an_overflow_only_if_it_says_so(model_server):
    for message, kind in [("took too long", QuestionError), ("context length", PromptTooLongError)]:
        model_server.on_request = in_turn((500, {"error": message}))
        with pytest.raises(kind) as raised:
            call(model_server, write())
        assert raised.type is kind


@pytest.mark.parametrize("cut_to", [500, 252])
def test_a_prompt_that_the_server_cuts_is_too_long(model_server, cut_to):
    """Ollama keeps as much as its context holds, or in later versions half of that."""

    def cutting(body):
        tokens = len(prompt_of(body).split())
        return completion(usage={"prompt_tokens": tokens if tokens <= 500 else cut_to})

    async def use(host):
        for words in (450, *range(300, 320)):
            assert (await host.call(write("word " * words))).text == "Hello."
        assert len(model_server.requests) <= 22
        for words in (510, 2000, 505):
            with pytest.raises(PromptTooLongError):
                await host.call(write("word " * words))
        assert (await host.call(write("word " * 480))).text == "Hello."

    model_server.script(cutting)
    with_host(model_server, use)


def test_a_server_that_counts_no_tokens_is_not_taken_to_cut(model_server):
    assert call(model_server, write("word " * 2000)).text == "Hello."


def test_a_request_that_always_hangs_fails_alone(model_server):
    """The timeout and the patience are in the ratio of their defaults."""
    over = threading.Event()

    def reply(body):
        if "hang" in prompt_of(body):
            over.wait(60)
        return completion()

    async def use(host):
        calls = (host.call(write(text)) for text in ("hang", "Hi"))
        return await asyncio.gather(*calls, return_exceptions=True)

    model_server.on_request = reply
    try:
        hung, fine = with_host(model_server, use, server_timeout=1, server_patience=2)
    finally:
        over.set()
    assert (type(hung), fine.text) == (QuestionError, "Hello.")


def test_retry_after_may_be_a_date(model_server):
    free_at = []

    def reply(body):
        if free_at:
            return completion("Patient." if time.time() >= free_at[0] - 0.05 else "Early.")
        free_at.append(int(time.time() + 1.5))
        return 429, {}, {"Retry-After": formatdate(free_at[0], usegmt=True)}

    model_server.on_request = reply
    assert call(model_server, write()).text == "Patient."


def changes(before, now):
    plan = Plan(input_path="", input_hash="", questions=1, shard_size=1, settings={}, models=before)
    return plan.changes(now, None)


SWAPS = {
    "replies": lambda server: server.script(in_turn(completion("Good day."))),
    "odds": lambda server: server.script(in_turn(completion(top={"Yes": -4.0, "No": -0.1}))),
    "listing": lambda server: server.cards[0].update(meta={"n_params": 8_000_000_000}),
}


@pytest.mark.parametrize("swap", SWAPS.values(), ids=SWAPS)
def test_the_cache_and_a_resume_notice_another_model_behind_one_name(model_server, swap, tmp_path):
    before = identities(model_server)
    assert call(model_server, write(), cache=str(tmp_path)).usage.calls == 1
    assert call(model_server, write(), cache=str(tmp_path)).usage.cache_hits == 1
    swap(model_server)
    assert call(model_server, write(), cache=str(tmp_path)).usage.calls == 1
    assert changes(before, identities(model_server))


def test_jitter_neither_blocks_a_resume_nor_empties_the_cache(model_server, tmp_path):
    before = identities(model_server)
    call(model_server, write(), cache=str(tmp_path))
    counter = itertools.count()

    def jittering(body):
        prompt = prompt_of(body)
        text = (
            "Hi." if "rain" in prompt else f"No. {next(counter)}" if "key" in prompt else "Hello."
        )
        return completion(text, top={"Yes": -0.6, "No": -1.4})

    model_server.on_probe = jittering
    model_server.cards[0]["created"] = 1_800_000_000
    now = identities(model_server)
    assert now != before
    assert not changes(before, now)
    assert call(model_server, write(), cache=str(tmp_path)).usage.cache_hits == 1


def test_what_the_release_stored_of_a_server_resumes_but_is_not_served(model_server, tmp_path):
    async def use(host):
        released = ModelIdentity(name="house-model", revision="org/model", engine="openai")
        key = host._cache.key(released, write())
        await host._cache.put(key, write(), await host.call(write("Something else")))
        assert not changes({"writer": released}, host.identities())
        assert changes({"writer": released.model_copy(update={"revision": "x"})}, host.identities())
        return await host.call(write())

    model_server.cards[0]["root"] = "org/model"
    assert with_host(model_server, use, cache=str(tmp_path)).usage.cache_hits == 0
