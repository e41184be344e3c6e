"""Any server with OpenAI's chat completions. It uses more where the server offers more."""

import contextlib
import math
import re
from typing import Any

from ragenta.schemas.errors import InputError, QuestionError, RagentaError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Generate, Generation, Message, ScoreYesNo, Usage, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.workers.engines import active_agents, agent_models
from ragenta.workers.engines.labels import (
    NO,
    PROBE,
    YES,
    LabelOdds,
    answers_at_once,
    check_answers_at_once,
    log_sum,
    spellings,
)
from ragenta.workers.engines.server import PassingError, RefusedError, Server

# A wrong address should be refused soon, not waited out.
_FIRST_CONTACT_SECONDS = 5
# Servers differ in how many log probabilities they give, and in how thinking is turned off.
_TOP_LOGPROBS = (20, 10, 5)
_NO_THINKING: tuple[dict[str, Any], ...] = (
    {},
    {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}},
    {"reasoning_effort": "none"},
)
# OpenAI writes -9999 for "very unlikely", which is no measurement.
_LEAST_LOGPROB = -9000
# The server's tokenizer is unknown, so the usual shapes of control token are broken up.
_CONTROL_TOKEN = re.compile(r"(<(?=[|｜]|/?s>|(?:start|end)_of_turn>)|\[(?=/?INST\]))")


class OpenAIEngine:
    identity: ModelIdentity

    def __init__(self, model: str, settings: Settings) -> None:
        self._name = model
        self._must_score = any(
            agent in ("judge", "claim_judge") and agent_models(settings)[agent] == model
            for agent in active_agents(settings)
        )
        self._first_patience = min(settings.server_patience, _FIRST_CONTACT_SECONDS)
        self._server = Server(settings)
        self._chat_url = f"{self._server.url}/chat/completions"
        self._limit_name = "max_tokens"
        self._options: dict[str, Any] = {}
        self._score_options: dict[str, Any] = {"logprobs": True, "top_logprobs": _TOP_LOGPROBS[0]}
        self._takes_schemas = True

    async def start(self) -> None:
        try:
            card = await self._find_model()
            self.identity = ModelIdentity(
                name=self._name,
                revision=card.get("root") or None,
                engine="openai",
                parameters=(card.get("meta") or {}).get("n_params"),
            )
            await self._learn_to_score()
            if card.get("owned_by") == "vllm":
                await self._ask_for_labels_by_id()
        except BaseException as error:
            await self.close()
            if isinstance(error, RagentaError):
                raise InputError(str(error)) from None
            raise

    async def generate(self, request: Generate) -> Generation:
        body = self._body(request.messages, request.max_tokens)
        if request.json_schema and self._takes_schemas:
            schema = {"name": "reply", "schema": request.json_schema}
            constraint = {"response_format": {"type": "json_schema", "json_schema": schema}}
            try:
                choice, usage = await self._complete(body | constraint)
            except RefusedError:
                choice, usage = await self._complete(body)
                self._takes_schemas = False
        else:
            choice, usage = await self._complete(body)
        if choice.get("finish_reason") == "content_filter":
            raise QuestionError("The server's content filter stopped the reply.")
        content = (choice.get("message") or {}).get("content") or ""
        text = re.sub(r"^\s*<think>.*?(</think>|\Z)", "", content, flags=re.DOTALL).strip()
        truncated = choice.get("finish_reason") == "length"
        if truncated and not text:
            raise QuestionError(f"The model {self._name} spent its whole reply on thinking.")
        return Generation(text, truncated, usage)

    async def score(self, request: ScoreYesNo) -> YesNoScore:
        top, usage = await self._top_tokens(request.messages)
        if not top:
            raise QuestionError("The server's reply has no log probabilities.")
        odds = _label_odds(top)
        # A label that is missing is no likelier than the last token that was listed.
        last = min(logprob for _, logprob in top)
        value = max(odds.yes, last) - max(odds.no, last)
        return YesNoScore(value, -math.inf in (odds.yes, odds.no), usage)

    async def close(self) -> None:
        await self._server.close()

    async def _find_model(self) -> dict[str, Any]:
        url = f"{self._server.url}/models"
        listing = await self._server.request(url, patience=self._first_patience)
        cards = {card["id"]: card for card in listing.get("data") or []}
        if not self._name and len(cards) != 1:
            raise InputError(f"Choose a model with --model. The server has: {', '.join(cards)}")
        self._name = self._name or next(iter(cards))
        # Some servers take names that they do not list.
        return cards.get(self._name, {})

    async def _learn_to_score(self) -> None:
        """Find the options with which the model starts its reply with Yes or No."""
        top: list[tuple[str, float]] = []
        problem = "The server gives no log probabilities."
        for options in _NO_THINKING:
            self._options = options
            try:
                top = await self._probe() or top
            except RefusedError as error:
                problem = problem if options else str(error)
            if answers_at_once(_label_odds(top)):
                return
        self._options = {}
        if self._must_score and not top:
            raise InputError(f"{problem} The judge needs `top_logprobs`; --method rag does not.")
        if self._must_score:
            check_answers_at_once(self._name, _label_odds(top))

    async def _probe(self) -> list[tuple[str, float]]:
        for count in _TOP_LOGPROBS[:-1]:
            self._score_options["top_logprobs"] = count
            with contextlib.suppress(RefusedError):
                return (await self._top_tokens(PROBE))[0]
        self._score_options["top_logprobs"] = _TOP_LOGPROBS[-1]
        return (await self._top_tokens(PROBE))[0]

    async def _ask_for_labels_by_id(self) -> None:
        """vLLM gives the log probabilities of any chosen tokens, so that no score is a bound."""
        url = f"{self._server.url.removesuffix('/v1')}/tokenize"
        plain, ids = self._score_options, set[int]()
        try:
            for word in spellings(YES) + spellings(NO):
                body = {"model": self._name, "prompt": word, "add_special_tokens": False}
                tokens = (await self._server.attempt(url, body)).get("tokens") or []
                ids.update(tokens if len(tokens) == 1 else [])
            self._score_options = plain | {"logprob_token_ids": sorted(ids)}
            await self._top_tokens(PROBE)
        except (RagentaError, PassingError):
            self._score_options = plain

    async def _top_tokens(
        self, messages: tuple[Message, ...]
    ) -> tuple[list[tuple[str, float]], Usage]:
        choice, usage = await self._complete(self._body(messages, 1) | self._score_options)
        first, *_ = (choice.get("logprobs") or {}).get("content") or [{}]
        top = [(each["token"], each["logprob"]) for each in first.get("top_logprobs") or []]
        return [each for each in top if each[1] is not None and each[1] > _LEAST_LOGPROB], usage

    def _body(self, messages: tuple[Message, ...], max_tokens: int) -> dict[str, Any]:
        turns = [
            {"role": each.role, "content": _CONTROL_TOKEN.sub("\\1\u200b", each.content)}
            for each in messages
        ]
        body = {"model": self._name, "messages": turns, "temperature": 0}
        return body | {self._limit_name: max_tokens} | self._options

    async def _complete(self, body: dict[str, Any]) -> tuple[dict[str, Any], Usage]:
        try:
            reply = await self._server.request(self._chat_url, body, works=self._works)
        except RefusedError as error:
            if "max_tokens" not in body or "max_completion_tokens" not in str(error):
                raise
            self._limit_name = "max_completion_tokens"
            body = {self._limit_name if key == "max_tokens" else key: body[key] for key in body}
            return await self._complete(body)
        if not reply.get("choices"):
            raise QuestionError("The server's reply has no choices.")
        counts = reply.get("usage") or {}
        return reply["choices"][0], Usage(
            calls=1,
            prompt_tokens=counts.get("prompt_tokens") or 0,
            cached_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            completion_tokens=counts.get("completion_tokens") or 0,
        )

    async def _works(self) -> bool:
        try:
            await self._server.attempt(self._chat_url, self._body(PROBE, 1))
        except PassingError:
            return False
        return True


def _label_odds(top: list[tuple[str, float]]) -> LabelOdds:
    # Some servers give a tokenizer's own marks for a leading space.
    words = [(token.lstrip("▁Ġ").strip().lower(), logprob) for token, logprob in top]
    yes, no = (log_sum(value for word, value in words if word == label) for label in (YES, NO))
    return LabelOdds(yes, no)
