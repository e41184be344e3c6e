"""Text to unit vectors, from a server's `/embeddings`."""

import asyncio
from collections.abc import Sequence

import numpy as np

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Embed
from ragenta.schemas.settings import Settings
from ragenta.workers.engines.fingerprint import PROMPTS, served_revision
from ragenta.workers.engines.server import Server, SuspectRequestError

# Few enough for the limits of common servers.
_TEXTS_A_REQUEST = 32


class ServedEmbedder:
    """For an `embedder` that is an entry of `servers`."""

    def __init__(self, name: str, settings: Settings) -> None:
        options = settings.servers[name]
        self._model, self._server = options.model or name, Server(options, settings)
        self._prefixes = {"query": settings.query_prefix, "passage": settings.passage_prefix}
        # Encoders block, and the client's connections need one loop from call to call.
        self._loop = asyncio.new_event_loop()
        try:
            probes = self._loop.run_until_complete(self._server.retry(lambda: self._send(PROMPTS)))
        except RagentaError as error:
            raise InputError(f"Cannot use the embedder {name}: {error}") from None
        # Jitter seldom moves a vector's largest value to another place.
        peaks = [str(each) for each in probes.argmax(axis=1)]
        revision = served_revision(probes.shape[1], peaks, None, "")
        self.identity = ModelIdentity(name=self._model, revision=revision, engine="openai")

    def run(self, requests: Sequence[Embed]) -> list[list[list[float]]]:
        texts = [
            (self._prefixes[each.kind] or "") + text for each in requests for text in each.texts
        ]
        vectors = iter(self._loop.run_until_complete(self._embed_all(texts)))
        return [[next(vectors) for _ in request.texts] for request in requests]

    async def _embed_all(self, texts: list[str]) -> list[list[float]]:
        async def embed(start: int) -> np.ndarray:
            batch = texts[start : start + _TEXTS_A_REQUEST]
            return await self._server.retry(lambda: self._send(batch), lambda: self._send(PROMPTS))

        tasks = [asyncio.create_task(embed(at)) for at in range(0, len(texts), _TEXTS_A_REQUEST)]
        try:
            return [vector for batch in await asyncio.gather(*tasks) for vector in batch.tolist()]
        finally:
            for task in tasks:
                task.cancel()

    async def _send(self, texts: Sequence[str]) -> np.ndarray:
        # OpenAI refuses an empty text.
        body = {"model": self._model, "input": [text or " " for text in texts]}
        reply = await self._server.send("/embeddings", body)
        try:
            # Where a server gives no index, the order stands.
            entries = sorted(reply["data"], key=lambda entry: entry.get("index") or 0)
            vectors = np.array([entry["embedding"] for entry in entries], dtype=np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except (AttributeError, KeyError, TypeError, ValueError):
            lengths = np.empty(0)
        if len(lengths) != len(texts) or not (np.isfinite(lengths) & (lengths > 0)).all():
            raise SuspectRequestError("the reply lacks a vector for some text", tries=2)
        self._server.note_progress()
        return vectors / lengths
