"""Finds out at start-up what a server accepts, by trying each kind of call once."""

import contextlib
from collections.abc import Sequence
from typing import Any

from ragenta.schemas.errors import QuestionError, RagentaError
from ragenta.schemas.requests import Message
from ragenta.workers.engines.completions import (
    SHORTEST_LIMIT,
    THINKING_TOKENS,
    Completion,
    Completions,
)
from ragenta.workers.engines.labels import (
    NO,
    PROBE,
    YES,
    answers_at_once,
    graded_odds,
    odds_among,
    spellings,
)

# Enough for most thoughts about the probe to end, and within the smallest context.
_PROBE_TOKENS = 192
_NO_THINKING: tuple[dict[str, Any], ...] = (
    {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}},
    {"reasoning_effort": "none"},
    {"thinking": {"type": "disabled"}},
)
_LITTLE_THINKING = ({"reasoning_effort": "minimal"}, {"reasoning_effort": "low"})
_TOP_LOGPROBS = (20, 10, 5)
_SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "boolean"}},
    "required": ["verdict"],
    "additionalProperties": False,
}


async def adapt(chat: Completions, is_router: bool) -> Completion:
    """Set the chat's options, and return its reply to the probe. Raises if there is none."""
    reply = await _first_reply(chat)
    chat.probe_tokens = reply.usage.prompt_tokens
    if is_router or reply.provider:
        # OpenRouter would otherwise pick providers that drop some of the options.
        await _adopt(chat, [{"provider": {"require_parameters": True}}])
    thinks_a_little = False
    if _thinks(reply) and not await _adopt(chat, _NO_THINKING, stops_thinking=True):
        thinks_a_little = await _adopt(chat, _LITTLE_THINKING)
        chat.thinking_tokens = THINKING_TOKENS
    # After the thinking is settled: some models take a temperature only while it is off.
    await _adopt(chat, [{"temperature": 0}])
    shortest = await try_options(chat, {chat.limit_name: 1})
    # OpenAI's refusal of this limit comes back as a reply that counted nothing.
    chat.least_limit = 1 if shortest and shortest.usage.calls else SHORTEST_LIMIT
    reply = await chat.text(PROBE, _PROBE_TOKENS)
    if not (reply.has_thought or thinks_a_little):
        chat.thinking_tokens = 0
    chat.starts_in_thought = reply.has_thought and reply.closes_thought
    return reply


async def logprob_options(chat: Completions, is_vllm: bool) -> dict[str, Any] | None:
    """The options with which a reply's first token shows the odds of Yes and No, if any do."""
    if chat.thinking_tokens:
        return None
    limit = {chat.limit_name: chat.least_limit}
    for count in _TOP_LOGPROBS:
        options = {"logprobs": True, "top_logprobs": count}
        if reply := await try_options(chat, options | limit):
            if not answers_at_once(odds_among(reply.top_tokens)):
                return None
            by_id = options | await _label_ids(chat) if is_vllm else options
            return by_id if is_vllm and await try_options(chat, by_id | limit) else options
    return None


async def enforces_schemas(chat: Completions) -> bool:
    """Some servers refuse a schema, and some ignore it. The probe itself asks for no JSON."""
    limit = {chat.limit_name: chat.with_room(SHORTEST_LIMIT, chat.thinking_tokens)}
    reply = await try_options(chat, schema_option(_SCHEMA) | limit)
    return bool(reply and reply.text.startswith("{"))


def schema_option(schema: dict[str, Any]) -> dict[str, Any]:
    named = {"name": "reply", "schema": schema}
    return {"response_format": {"type": "json_schema", "json_schema": named}}


async def try_options(
    chat: Completions, options: dict[str, Any], messages: Sequence[Message] = PROBE
) -> Completion | None:
    """None if the server, though it works, does not take these options."""
    with contextlib.suppress(QuestionError):
        return await chat.server.retry(
            lambda: chat.send(messages, SHORTEST_LIMIT, options), chat.probe
        )
    return None


async def _first_reply(chat: Completions) -> Completion:
    async def ask() -> Completion:
        return await chat.server.retry(lambda: chat.send(PROBE, _PROBE_TOKENS, {}))

    try:
        return await ask()
    except QuestionError as error:
        if "max_completion_tokens" not in str(error):
            raise
    chat.limit_name = "max_completion_tokens"
    return await ask()


async def _adopt(
    chat: Completions, candidates: Sequence[dict[str, Any]], stops_thinking: bool = False
) -> bool:
    """Send from now on the first of the options that works."""
    limit = {chat.limit_name: _PROBE_TOKENS} if stops_thinking else {}
    for options in candidates:
        reply = await try_options(chat, options | limit)
        if reply and not (stops_thinking and _thinks(reply)):
            chat.options |= options
            return True
    return False


def _thinks(reply: Completion) -> bool:
    """A one-word answer that reaches the limit may be a thought that nothing marks as one."""
    return reply.has_thought or (reply.truncated and graded_odds(reply.text) is None)


async def _label_ids(chat: Completions) -> dict[str, Any]:
    """vLLM gives the log probabilities of any chosen tokens, so that no score is a bound."""
    ids = set[int]()
    with contextlib.suppress(RagentaError):
        for word in spellings(YES) + spellings(NO):
            body = {"model": chat.model, "prompt": word, "add_special_tokens": False}
            reply = await chat.server.send(f"{chat.server.root}/tokenize", body)
            tokens = reply.get("tokens") or []
            ids.update(tokens if len(tokens) == 1 else [])
        return {"logprob_token_ids": sorted(ids)}
    return {}
