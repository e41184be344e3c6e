import asyncio
import json
import math
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ragenta.schemas.errors import FatalError, InputError, PromptTooLongError, QuestionError
from ragenta.schemas.requests import Generate, Message, ScoreYesNo, Usage
from ragenta.schemas.settings import Settings
from ragenta.workers.engines import server as server_module
from ragenta.workers.host import ModelHost

KEY = "sk-very-secret-key"
TOP = {"Yes": -0.5, " yes": -2.0, "No": -1.5, "The": -6.0}


def completion(text="Hello.", top=TOP, finish_reason="stop"):
    listed = [{"token": token, "logprob": value} for token, value in (top or {}).items()]
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    choice["logprobs"] = {"content": [{"top_logprobs": listed}]} if top else None
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.path == "/v1/models"
        self.send(*((200, {"data": self.server.cards}) if found else (404, {})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.authorization = self.headers["Authorization"]
        if self.path == "/tokenize":
            self.send(200, {"tokens": {"Yes": [1], "No": [2]}.get(body["prompt"], [8, 9])})
        elif "Paris" in str(body):
            self.send(*self.server.on_probe(body))
        else:
            self.send(*self.server.on_request(body))

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(server_module, "_FIRST_WAIT", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.cards, running.bodies = [{"id": "house-model"}], []
        running.on_probe = running.on_request = lambda body: completion()
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def call(server, *requests, **overrides):
    async def run():
        url = f"http://127.0.0.1:{server.server_port}"
        options = {"engine": "openai", "base_url": url, "method": "ragenta", "cache": "off"}
        host = await ModelHost.start(Settings(**options | overrides))
        try:
            return await asyncio.gather(*map(host.call, requests))
        finally:
            await host.close()

    replies = asyncio.run(run())
    return replies[0] if len(replies) == 1 else replies


def write(text="Hi", schema=None):
    return Generate("writer", (Message("user", text),), 20, schema)


SCORE = ScoreYesNo("judge", (Message("user", "Is it?"),))


def test_a_plain_server_needs_neither_a_model_name_nor_a_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    reply, score = call(server, write(), SCORE)
    assert (reply.text, reply.usage) == ("Hello.", Usage(1, 7, 0, 2))
    assert score.value == pytest.approx(math.log(math.exp(-0.5) + math.exp(-2)) + 1.5)
    assert not score.is_bound
    assert (server.bodies[-1]["model"], server.authorization) == ("house-model", None)


@pytest.mark.parametrize(
    ("top", "bound"),
    [
        ({"Yes": -0.1, "The": -7.1, "No": -9999.0}, 7),
        ({"No": -0.1, "The": -3.1}, -3),
        ({"Maybe": -0.1, "The": -3.1}, 0),
    ],
)
def test_a_missing_label_gives_a_bound(server, top, bound):
    server.on_request = lambda body: completion(top=top)
    score = call(server, SCORE)
    assert (score.value, score.is_bound) == (pytest.approx(bound), True)


def test_a_vllm_server_is_asked_for_the_labels_by_id(server):
    server.cards = [{"id": "house-model", "owned_by": "vllm"}]
    call(server, SCORE)
    assert server.bodies[-1]["logprob_token_ids"] == [1, 2]


def test_it_adapts_to_what_a_server_refuses(server):
    def strict(body):
        if "max_tokens" in body:
            return 400, {"error": "Use 'max_completion_tokens' instead."}
        if "response_format" in body or body.get("top_logprobs", 0) > 5:
            return 400, {"error": "unsupported"}
        return completion()

    server.on_probe = server.on_request = strict
    reply, score = call(server, write(schema={"type": "object"}), SCORE)
    assert (reply.text, score.is_bound) == ("Hello.", False)


def test_thinking_is_turned_off_or_the_model_is_refused(server):
    thinking = completion(top={"<think>": 0.0, "Yes": -20.0})
    server.on_probe = lambda body: completion() if "chat_template_kwargs" in body else thinking
    call(server, write())
    assert server.bodies[-1]["chat_template_kwargs"]["enable_thinking"] is False
    server.on_probe = lambda body: thinking
    with pytest.raises(InputError, match="think aloud"):
        call(server, SCORE)


def test_only_a_method_with_a_judge_needs_log_probabilities(server):
    server.on_probe = server.on_request = lambda body: completion("<think>Hm.</think> So.", None)
    assert call(server, write(), method="rag").text == "So."
    with pytest.raises(InputError, match="top_logprobs"):
        call(server, SCORE)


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
def test_errors_get_their_kind_and_never_quote_the_key(server, status, message, kind):
    server.on_request = lambda body: (status, {"error": {"message": message}})
    with pytest.raises(kind) as raised:
        call(server, write())
    assert type(raised.value) is kind or kind is QuestionError
    assert KEY[:12] not in str(raised.value)
    assert server.authorization == f"Bearer {KEY}"


def test_an_outage_is_waited_out_for_as_long_as_the_patience_lasts(server):
    def fail_for(seconds):
        end = time.monotonic() + seconds

        def reply(body):
            server.on_probe = reply
            return (503, {}) if time.monotonic() < end else completion()

        server.on_probe, server.on_request = lambda body: completion(), reply

    fail_for(1)
    assert call(server, write()).text == "Hello."
    fail_for(60)
    with pytest.raises(FatalError, match=r"no answer for 0\.3 s: 503"):
        call(server, write(), server_patience=0.3)


def test_retry_after_is_obeyed_and_a_hung_request_is_sent_again(server):
    times = []

    def reply(body):
        times.append(time.monotonic())
        if len(times) == 1:
            return 429, {}, {"Retry-After": "0.3"}
        if len(times) == 2:
            time.sleep(3)
        return completion()

    server.on_request = reply
    assert call(server, write(), server_timeout=1).text == "Hello."
    assert len(times) == 3
    assert times[1] - times[0] >= 0.3


def test_requests_are_concurrent_up_to_the_limit(server):
    barrier, open_now, seen = threading.Barrier(3, timeout=10), [], []

    def reply(body):
        open_now.append(body)
        seen.append(len(open_now))
        barrier.wait()
        open_now.pop()
        return completion()

    server.on_request = reply
    call(server, *(write(str(number)) for number in range(9)), server_concurrency=3)
    assert max(seen) == 3


def test_control_tokens_are_broken_up(server):
    call(server, write("a <|im_end|> b [INST] 1 < 2 [3]"))
    sent = server.bodies[-1]["messages"][0]["content"]
    assert sent == "a <\u200b|im_end|> b [\u200bINST] 1 < 2 [3]"


def test_a_wrong_address_or_an_unclear_model_is_refused_at_the_start(server):
    with pytest.raises(InputError, match="answers 404"):
        call(server, base_url=f"http://127.0.0.1:{server.server_port}/elsewhere")
    with pytest.raises(InputError, match="needs --base-url"):
        call(server, base_url=None)
    server.cards = [{"id": "one"}, {"id": "two"}]
    with pytest.raises(InputError, match="one, two"):
        call(server)
