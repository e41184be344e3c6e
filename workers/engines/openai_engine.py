"""Any server with OpenAI's chat completions. It uses more where the server offers more."""

import asyncio
import contextlib
import json
import math
import re

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Generate, Generation, Message, ScoreYesNo, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.workers.engines import active_agents, agent_models, dialect
from ragenta.workers.engines.completions import SHORTEST_LIMIT, Completions, with_task
from ragenta.workers.engines.fingerprint import PROMPTS, served_revision
from ragenta.workers.engines.labels import GRADE_TASK, PROBE, graded_odds, odds_among
from ragenta.workers.engines.listing import find_model, with_ollama_details
from ragenta.workers.engines.server import RefusedError, Server

_CODE_FENCE = re.compile(r"\A```\w*\s*|\s*```\Z")


class OpenAIEngine:
    identity: ModelIdentity

    def __init__(self, model: str, settings: Settings) -> None:
        options = settings.server_for(model)
        if not options:
            raise InputError("--engine openai needs --base-url, such as http://localhost:8000/v1")
        self._name = options.model or model
        self._must_score = any(
            agent in ("judge", "claim_judge") and agent_models(settings)[agent] == model
            for agent in active_agents(settings)
        )
        self._server = Server(options, settings)

    async def start(self) -> None:
        try:
            await self._start()
        except BaseException as error:
            await self.close()
            if isinstance(error, RagentaError):
                raise InputError(str(error)) from None
            raise

    async def generate(self, request: Generate) -> Generation:
        messages, limit = request.messages, request.max_tokens
        schema, reply = request.json_schema, None
        if schema and self._enforces_schemas:
            # A server may take only some of what a schema can say.
            with contextlib.suppress(RefusedError):
                reply = await self._chat.text(messages, limit, dialect.schema_option(schema))
        if not reply:
            if schema:
                task = f"Reply with JSON alone, to this schema: {json.dumps(schema)}"
                messages = with_task(messages, task)
            reply = await self._chat.text(messages, limit)
        text = _CODE_FENCE.sub("", reply.text) if schema else reply.text
        return Generation(text, reply.truncated, reply.usage)

    async def score(self, request: ScoreYesNo) -> YesNoScore:
        if not self._logprob_options:
            graded = with_task(request.messages, GRADE_TASK)
            reply = await self._chat.text(
                graded, SHORTEST_LIMIT, is_usable=lambda text: graded_odds(text) is not None
            )
            return YesNoScore(graded_odds(reply.text) or 0, usage=reply.usage)
        reply = await self._chat.first_token(request.messages, self._logprob_options)
        odds = odds_among(reply.top_tokens)
        # A label that is missing is no likelier than the last token that was listed.
        last = min(logprob for _, logprob in reply.top_tokens)
        value = max(odds.yes, last) - max(odds.no, last)
        return YesNoScore(value, -math.inf in (odds.yes, odds.no), reply.usage)

    async def close(self) -> None:
        await self._server.close()

    async def _start(self) -> None:
        card = await find_model(self._server, self._name)
        chat = self._chat = Completions(self._server, card.name, card.context_tokens)
        reply = await dialect.adapt(chat, is_router="supported_parameters" in card.fields)
        if reply.system == "fp_ollama":
            card = await with_ollama_details(self._server, card)
            chat.context_tokens = card.context_tokens
        self._enforces_schemas = await dialect.enforces_schemas(chat)
        is_vllm = card.fields.get("owned_by") == "vllm"
        self._logprob_options = await dialect.logprob_options(chat, is_vllm)
        odds = None
        if self._logprob_options:
            score = await self.score(ScoreYesNo("judge", PROBE))
            odds = None if score.is_bound else score.value
        elif self._must_score:
            await self.score(ScoreYesNo("judge", PROBE))
        replies = await asyncio.gather(*map(self._steady_reply, PROMPTS))
        self.identity = ModelIdentity(
            name=card.name,
            revision=served_revision([card.weights, reply.model], replies, odds, card.root),
            engine="openai",
            parameters=card.parameters,
            scoring="logprobs" if self._logprob_options else "graded",
        )

    async def _steady_reply(self, prompt: str) -> str:
        """How the model starts its reply, if it does so twice in the same way."""
        if "temperature" not in self._chat.options:
            return ""
        messages = [Message("user", prompt)]
        replies = [await dialect.try_options(self._chat, {}, messages) for _ in range(2)]
        first, second = (each.thinking + each.text if each else "" for each in replies)
        return first if first == second else ""
