"""Chat completions from one model of a server. What is no answer never leaves as one."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragenta.schemas.errors import PromptTooLongError, QuestionError
from ragenta.schemas.requests import Message, Usage
from ragenta.workers.engines.labels import PROBE
from ragenta.workers.engines.server import RefusedError, Server, SuspectRequestError

# The fewest reply tokens that every server allows.
SHORTEST_LIMIT = 16
THINKING_TOKENS = 4096
# No server's context is too small for a prompt of so many bytes.
_ALWAYS_FITS = 1000
# OpenAI writes -9999 for "very unlikely", which is no measurement.
_LEAST_LOGPROB = -9000
# Values of `finish_reason`.
_REFUSED = ("content_filter", "refusal")
_BROKEN_OFF = ("abort", "error", "insufficient_system_resource")
# The server's tokenizer is unknown, so the usual shapes of control token are broken up.
_CONTROL_TOKEN = re.compile(r"(<(?=[|｜]|/?s>|(?:start|end)_of_turn>)|\[(?=/?INST\]))")


@dataclass(frozen=True)
class Completion:
    # Without the thinking.
    text: str = ""
    thinking: str = ""
    # The model thought, whether or not the server shows it.
    has_thought: bool = False
    # The text came after a `</think>`.
    closes_thought: bool = False
    truncated: bool = False
    refusal: str = ""
    # The likeliest first tokens, with their log probabilities.
    top_tokens: tuple[tuple[str, float], ...] = ()
    usage: Usage = field(default_factory=Usage)
    # What the server calls the model and itself, and the provider behind a router.
    model: str = ""
    system: str = ""
    provider: str = ""


class Completions:
    """`dialect.py` sets the public attributes at start-up."""

    def __init__(self, server: Server, model: str, context_tokens: int | None) -> None:
        self.server, self.model, self.context_tokens = server, model, context_tokens
        self.limit_name = "max_tokens"
        # Sent with every request.
        self.options: dict[str, Any] = {}
        self.thinking_tokens = 0
        # Every reply opens with a thought, which may show only by its `</think>`.
        self.starts_in_thought = False
        self.least_limit = 1
        # A server that reports no more than this for a long prompt does not count tokens.
        self.probe_tokens = 0
        self._cut_to: int | None = None
        self._whole_tokens = self._whole_bytes = 0
        self._checking = asyncio.Lock()

    async def text(
        self,
        messages: Sequence[Message],
        limit: int,
        options: dict[str, Any] | None = None,
        is_usable: Callable[[str], bool] = bool,
    ) -> Completion:
        """A reply with usable text of up to `limit` tokens, after whatever thinking it takes."""
        room, spent = self.thinking_tokens, Usage()

        async def attempt() -> Completion:
            nonlocal room, spent
            reply = await self._whole(messages, self.with_room(limit, room), options or {})
            spent += reply.usage
            is_thought = self.starts_in_thought and not reply.closes_thought
            lacked_room = reply.has_thought and not room
            if reply.truncated and (is_thought or lacked_room or not reply.text):
                if reply.has_thought:
                    # Some models think only about what is hard, which the probe is not.
                    self.thinking_tokens = THINKING_TOKENS
                room = min(max(2 * room, THINKING_TOKENS), 4 * THINKING_TOKENS)
                raise self._bad_reply("reached the token limit before it had answered")
            if not reply.text:
                raise self._bad_reply("only thought" if reply.has_thought else "wrote nothing")
            if not is_usable(reply.text):
                raise self._bad_reply(f"did not reply as asked: {self.server.excerpt(reply.text)}")
            return replace(reply, usage=spent)

        return await self.server.retry(attempt, self.probe)

    async def first_token(self, messages: Sequence[Message], options: dict[str, Any]) -> Completion:
        """A reply that has `top_tokens`."""

        async def attempt() -> Completion:
            reply = await self._whole(messages, self.least_limit, options)
            if reply.has_thought or not reply.top_tokens:
                raise self._bad_reply("gave no log probabilities for an answer")
            return reply

        return await self.server.retry(attempt, self.probe)

    def with_room(self, limit: int, room: int) -> int:
        """The token limit to ask for. Thinking leaves half of the context to the prompt."""
        room = min(room, self.context_tokens // 2) if self.context_tokens else room
        return max(limit + room, self.least_limit)

    async def probe(self) -> Completion:
        return await self.send(PROBE, SHORTEST_LIMIT, {})

    async def send(
        self, messages: Sequence[Message], limit: int, options: dict[str, Any]
    ) -> Completion:
        """One try. The reply may have no text."""
        turns = [
            {"role": each.role, "content": _CONTROL_TOKEN.sub("\\1\u200b", each.content)}
            for each in messages
        ]
        body = {"model": self.model, "messages": turns, self.limit_name: limit}
        try:
            reply = await self.server.send("/chat/completions", body | self.options | options)
        except RefusedError as error:
            # How OpenAI's reasoning models can report a reply that ended before its text.
            if "output limit was reached" not in str(error):
                raise
            return Completion(truncated=True)
        try:
            completion = _read(reply)
        except (AttributeError, LookupError, TypeError):
            cause = f"an unusable reply: {self.server.excerpt(reply)}"
            raise SuspectRequestError(cause, tries=5) from None
        if (reason := reply["choices"][0].get("finish_reason")) in _BROKEN_OFF:
            raise SuspectRequestError(f"the reply ended with `{reason}`", tries=5)
        self.server.note_progress()
        return completion

    def _bad_reply(self, fault: str) -> SuspectRequestError:
        message = f"The model {self.model} {fault.rstrip('.')}."
        return SuspectRequestError(message, tries=2, verdict=QuestionError(message))

    async def _whole(
        self, messages: Sequence[Message], limit: int, options: dict[str, Any]
    ) -> Completion:
        """A reply that is no refusal, to a prompt that the server has read in full."""
        reply = await self.send(messages, limit, options)
        if reply.refusal:
            raise self._bad_reply(f"refused: {self.server.excerpt(reply.refusal)}")
        tokens = reply.usage.prompt_tokens
        needed = tokens + max(reply.usage.completion_tokens, 1)
        if needed > (self.context_tokens or needed) or await self._was_cut(messages, tokens):
            raise PromptTooLongError(f"The server cuts the prompt to about {tokens} tokens.")
        return reply

    async def _was_cut(self, messages: Sequence[Message], tokens: int) -> bool:
        """A prompt that was cut has the same count of tokens with some words added.

        Only a prompt longer than any whole one so far is tried, so a run adds few requests.
        """
        size = sum(len(each.content.encode()) for each in messages)

        def is_in_doubt() -> bool:
            is_longest = tokens > self._whole_tokens or size > self._whole_bytes
            return is_longest and tokens != self._cut_to

        if size <= _ALWAYS_FITS or tokens <= self.probe_tokens:
            return False
        async with self._checking if is_in_doubt() else contextlib.nullcontext():
            if is_in_doubt():
                longer = with_task(messages, "Take your time over this one.")
                count = None
                with contextlib.suppress(QuestionError):
                    count = (await self.send(longer, self.least_limit, {})).usage.prompt_tokens
                if count == tokens:
                    self._cut_to = tokens
                else:
                    self._whole_tokens = max(self._whole_tokens, tokens)
                    self._whole_bytes = max(self._whole_bytes, size)
        return tokens == self._cut_to


def with_task(messages: Sequence[Message], task: str) -> tuple[Message, ...]:
    *earlier, last = messages
    return (*earlier, Message(last.role, f"{last.content}\n\n{task}"))


def _read(reply: dict[str, Any]) -> Completion:
    choice, counts = reply["choices"][0], reply.get("usage") or {}
    message, reason = choice.get("message") or {}, choice.get("finish_reason")
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    thinking, closed, text = content.rpartition("</think>")
    # With thinking off, some models still write the two marks, with nothing between them.
    thinking = thinking.replace("<think>", "").strip()
    if text.lstrip().startswith("<think>"):
        thinking, text = content, ""
    thinking = message.get("reasoning_content") or message.get("reasoning") or thinking
    prompt, written = counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0
    # Gemini counts its thinking only in the total.
    unseen = max(0, (counts.get("total_tokens") or 0) - prompt - written)
    hidden = unseen or (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
    cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    first, *_ = (choice.get("logprobs") or {}).get("content") or [{}]
    top = [(each["token"], each["logprob"]) for each in first.get("top_logprobs") or []]
    return Completion(
        text=text.strip(),
        thinking=thinking,
        has_thought=bool(hidden or thinking.strip()),
        closes_thought=bool(closed),
        truncated=reason == "length",
        refusal=message.get("refusal") or (reason if reason in _REFUSED else ""),
        top_tokens=tuple(each for each in top if each[1] is not None and each[1] > _LEAST_LOGPROB),
        usage=Usage(1, prompt, cached, written + unseen),
        model=reply.get("model") or "",
        system=reply.get("system_fingerprint") or "",
        provider=reply.get("provider") or "",
    )
