"""Model results, kept under a hash of all that decides them."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import json
import logging
import time
from typing import Any, TypeVar

from pydantic import TypeAdapter

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Generate, Generation, Request, ScoreYesNo, Usage, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.workers.cache.stores import open_store
from ragenta.workers.engines import agent_models
from ragenta.workers.engines.fingerprint import same_revision

T = TypeVar("T")

# After a failure the cache is left alone for this long, so that a dead store slows nothing.
_REST_SECONDS = 60

_adapter = functools.cache(TypeAdapter)
logger = logging.getLogger(__name__)


class ResultCache:
    """Only ever saves work: an entry that is damaged or out of reach is a miss."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = open_store(settings)
        self._resting_until = 0.0
        self._release = importlib.metadata.version("ragenta-batch")
        self._agent_models = agent_models(settings)

    async def check(self) -> None:
        """Refuse a cache that the user named, if it cannot be written to."""
        if self._store and self._settings.cache:
            try:
                await self._store.write("0" * 64, b"")
                await self._store.delete("0" * 64)
            except self._store.errors as error:
                raise InputError(
                    f"Cannot write to the cache {self._settings.cache}: {error}. "
                    "Name another with --cache, or use --cache off."
                ) from None

    def key(self, identity: ModelIdentity, request: Request[Any]) -> str:
        settings = self._settings
        scope: object = self._release
        if isinstance(request, Generate | ScoreYesNo):
            server = settings.servers.get(self._agent_models[request.agent]) or settings
            limits = [settings.context_tokens, settings.vllm_args]
            scope = [scope, settings.engine, server.base_url, *limits]
        # None of these changes a reply.
        details = {"parameters", "scoring", "context_tokens"}
        return _hash([scope, identity.model_dump(exclude=details), request])

    async def recognise(self, identity: ModelIdentity, url: str) -> ModelIdentity:
        """Give a served model the revision that it had last time, if it differs only by jitter."""
        key = _hash([url, identity.name, identity.scoring])
        known = (await self._read(key) or b"").decode()
        if known and same_revision(known, identity.revision):
            return identity.model_copy(update={"revision": known})
        await self._write(key, (identity.revision or "").encode())
        return identity

    async def get(self, key: str, request: Request[T]) -> T | None:
        body = await self._read(key)
        reply = body and _reply_format(request).validate_json(body)
        # Earlier releases stored empty replies.
        if body is None or (isinstance(reply, Generation) and not reply.text.strip()):
            return None
        return as_cache_hit(reply)

    async def put(self, key: str, request: Request[T], reply: T) -> None:
        if not self._store:
            return
        try:
            body = _reply_format(request).dump_json(reply)
            # Not-a-number is written as null, and is no result.
            _reply_format(request).validate_json(body)
        except ValueError:
            return
        await self._write(key, body)

    async def _read(self, key: str) -> bytes | None:
        if not self._store or time.monotonic() < self._resting_until:
            return None
        try:
            checksum, _, body = (await self._store.read(key)).partition(b"\n")
        except FileNotFoundError:
            return None
        except self._store.errors as error:
            self._rest(error)
            return None
        return body if checksum == _checksum(key, body) else None

    async def _write(self, key: str, body: bytes) -> None:
        if not self._store or time.monotonic() < self._resting_until:
            return
        try:
            await self._store.write(key, _checksum(key, body) + b"\n" + body)
        except self._store.errors as error:
            self._rest(error)

    def _rest(self, error: Exception) -> None:
        if not self._resting_until:
            logger.warning("The result cache failed, so the run goes on without it: %s", error)
        self._resting_until = time.monotonic() + _REST_SECONDS


def as_cache_hit(reply: Any) -> Any:
    if isinstance(reply, Generation | YesNoScore):
        return dataclasses.replace(reply, usage=Usage(cache_hits=1))
    return reply


def _hash(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values, default=_compared_fields).encode()).hexdigest()


def _compared_fields(value: Any) -> list[Any]:
    fields = (field.name for field in dataclasses.fields(value) if field.compare)
    return [type(value).__name__, *(getattr(value, name) for name in fields)]


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def _reply_format(request: Any) -> TypeAdapter[Any]:
    """For the type argument of the request's base, `Request[...]`."""
    return _adapter(request.__orig_bases__[0].__args__[0])
