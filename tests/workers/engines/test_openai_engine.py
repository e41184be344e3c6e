import math
import threading
import time

import pytest

from ragenta.schemas.errors import FatalError, InputError, PromptTooLongError, QuestionError
from ragenta.schemas.requests import Usage
from tests.model_server import KEY, SCORE, call, completion, write


def test_a_plain_server_needs_neither_a_model_name_nor_a_key(model_server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    reply, score = call(model_server, write(), SCORE)
    assert (reply.text, reply.usage) == ("Hello.", Usage(1, 7, 0, 2))
    assert score.value == pytest.approx(math.log(math.exp(-0.5) + math.exp(-2)) + 1.5)
    assert not score.is_bound
    assert (model_server.bodies[-1]["model"], model_server.headers["Authorization"]) == (
        "house-model",
        None,
    )


@pytest.mark.parametrize(
    ("top", "bound"),
    [
        ({"Yes": -0.1, "The": -7.1, "No": -9999.0}, 7),
        ({"No": -0.1, "The": -3.1}, -3),
        ({"Maybe": -0.1, "The": -3.1}, 0),
    ],
)
def test_a_missing_label_gives_a_bound(model_server, top, bound):
    model_server.on_request = lambda body: completion(top=top)
    score = call(model_server, SCORE)
    assert (score.value, score.is_bound) == (pytest.approx(bound), True)


def test_a_vllm_server_is_asked_for_the_labels_by_id(model_server):
    model_server.cards = [{"id": "house-model", "owned_by": "vllm"}]
    call(model_server, SCORE)
    assert model_server.bodies[-1]["logprob_token_ids"] == [1, 2]


def test_it_adapts_to_what_a_server_refuses(model_server):
    def strict(body):
        if "max_tokens" in body:
            return 400, {"error": "Use 'max_completion_tokens' instead."}
        if "response_format" in body or body.get("top_logprobs", 0) > 5:
            return 400, {"error": "unsupported"}
        return completion()

    model_server.on_probe = model_server.on_request = strict
    reply, score = call(model_server, write(schema={"type": "object"}), SCORE)
    assert (reply.text, score.is_bound) == ("Hello.", False)


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "This model's maximum context length is 100 tokens.", PromptTooLongError),
        (400, "the request exceeds the available context size", PromptTooLongError),
        (400, f"bad request from {KEY}", QuestionError),
        (500, f"only this request breaks me, {KEY}", QuestionError),
        (401, f"Incorrect API key provided: {KEY[:12]}…", FatalError),
        (429, "insufficient_quota", FatalError),
    ],
)
def test_errors_get_their_kind_and_never_quote_the_key(model_server, status, message, kind):
    model_server.on_request = lambda body: (status, {"error": {"message": message}})
    with pytest.raises(kind) as raised:
        call(model_server, write())
    assert type(raised.value) is kind or kind is QuestionError
    assert KEY[:12] not in str(raised.value)
    assert model_server.headers["Authorization"] == f"Bearer {KEY}"


def test_an_outage_is_waited_out_for_as_long_as_the_patience_lasts(model_server):
    def fail_for(seconds):
        end = time.monotonic() + seconds

        def reply(body):
            model_server.on_probe = reply
            return (503, {}) if time.monotonic() < end else completion()

        model_server.on_probe, model_server.on_request = lambda body: completion(), reply

    fail_for(1)
    assert call(model_server, write()).text == "Hello."
    fail_for(60)
    with pytest.raises(FatalError, match=r"no answer for 0\.3 s: 503"):
        call(model_server, write(), server_patience=0.3)


def test_retry_after_is_obeyed_and_a_hung_request_is_sent_again(model_server):
    times = []

    def reply(body):
        times.append(time.monotonic())
        if len(times) == 1:
            return 429, {}, {"Retry-After": "0.3"}
        if len(times) == 2:
            time.sleep(3)
        return completion()

    model_server.on_request = reply
    assert call(model_server, write(), server_timeout=1).text == "Hello."
    assert len(times) == 3
    assert times[1] - times[0] >= 0.3


def test_requests_are_concurrent_up_to_the_limit(model_server):
    barrier, open_now, seen = threading.Barrier(3, timeout=10), [], []

    def reply(body):
        open_now.append(body)
        seen.append(len(open_now))
        barrier.wait()
        open_now.pop()
        return completion()

    model_server.on_request = reply
    call(model_server, *(write(str(number)) for number in range(9)), server_concurrency=3)
    assert max(seen) == 3


def test_control_tokens_are_broken_up(model_server):
    call(model_server, write("a <|im_end|> b [INST] 1 < 2 [3]"))
    sent = model_server.bodies[-1]["messages"][0]["content"]
    assert sent == "a <\u200b|im_end|> b [\u200bINST] 1 < 2 [3]"


def test_a_wrong_address_or_an_unclear_model_is_refused_at_the_start(model_server):
    with pytest.raises(InputError, match="answers 404"):
        call(model_server, base_url=f"{model_server.url}/elsewhere")
    with pytest.raises(InputError, match="needs --base-url"):
        call(model_server, base_url=None)
    model_server.cards = [{"id": "one"}, {"id": "two"}]
    with pytest.raises(InputError, match="one, two"):
        call(model_server)
