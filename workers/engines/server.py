"""HTTP to an OpenAI-compatible server: bounded concurrency, retries, and what each error means."""

import asyncio
import itertools
import os
import random
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

import httpx

from ragenta.schemas.errors import FatalError, InputError, PromptTooLongError, QuestionError
from ragenta.schemas.settings import Settings

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 20.0
# After this many failures of one request, find out whether it is the request or the server.
_SUSPICIOUS_FAILURES = 6
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|max(imum)?[ _]model[ _]len|too long|too many tokens"
    r"|`inputs` (tokens|must have)",
    re.IGNORECASE,
)
_LIMIT_AND_LENGTH = re.compile(r"length is (\d+) tokens\D+(?:resulted in|requested) (\d+) tokens")


class RefusedError(QuestionError):
    """The server does not accept this request as it is."""


class Server:
    def __init__(self, settings: Settings) -> None:
        if not settings.base_url:
            raise InputError("--engine openai needs --base-url, such as http://localhost:8000/v1")
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError("OPENAI_API_KEY holds white space or characters that are not ASCII.")
        try:
            url = httpx.URL(settings.base_url.rstrip("/").removesuffix("/chat/completions"))
        except httpx.InvalidURL as error:
            raise InputError(f"--base-url is not valid: {error}") from None
        self.url = str(url.copy_with(path="/v1") if url.path == "/" else url)
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.server_concurrency)
        self._last_success = 0.0
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(None, connect=10),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def request(
        self,
        url: str,
        body: dict[str, Any] | None = None,
        *,
        patience: float | None = None,
        works: Callable[[], Awaitable[bool]] | None = None,
    ) -> dict[str, Any]:
        """POST the body, or GET. `works` tells whether the server can answer some other request."""
        patience = self._settings.server_patience if patience is None else patience
        # The slot is held while waiting, so that a struggling server gets less work.
        async with self._slots:
            failing_since = None
            for failures in itertools.count(1):
                try:
                    return await self.attempt(url, body)
                except PassingError as fault:
                    cause = fault
                now = time.monotonic()
                failing_since = failing_since or now
                suspect = cause.may_be_the_request and failures >= _SUSPICIOUS_FAILURES
                if suspect and works and await works():
                    try:
                        return await self.attempt(url, body)
                    except PassingError as fault:
                        raise QuestionError(f"The server fails on this request: {fault}") from None
                left = max(failing_since, self._last_success) + patience - now
                if left <= 0:
                    break
                backoff = min(_FIRST_WAIT * 2 ** min(failures - 1, 10), _LONGEST_WAIT)
                wait = max(backoff * random.uniform(0.5, 1), cause.retry_after)
                await asyncio.sleep(min(wait, left))
        raise FatalError(f"The server at {self.url} gave no answer for {patience:g} s: {cause}")

    async def attempt(self, url: str, body: dict[str, Any] | None) -> dict[str, Any]:
        try:
            async with asyncio.timeout(self._settings.server_timeout):
                response = await self._client.request("POST" if body else "GET", url, json=body)
        except (httpx.RequestError, TimeoutError) as error:
            reached = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise PassingError(self._without_key(repr(error)), reached) from None
        if not response.is_success:
            raise self._error(response)
        try:
            reply = response.json()
        except ValueError:
            reply = None
        # Gateways report a failure behind them with status 200.
        if not isinstance(reply, dict) or reply.get("error"):
            raise PassingError(f"an unusable reply: {self._excerpt(response)}", True)
        self._last_success = time.monotonic()
        return reply

    def _error(self, response: httpx.Response) -> Exception:
        status, text = response.status_code, self._excerpt(response)
        if status in (401, 403):
            # The body is left out: servers quote parts of the key in it.
            return FatalError(f"{self.url} refuses access ({status}). Check OPENAI_API_KEY.")
        if status == 402 or "insufficient_quota" in response.text:
            return FatalError(f"The quota at {self.url} is spent: {text}")
        if status in (404, 405) or response.is_redirect:
            return FatalError(f"{response.url} answers {status}. Check URL and model: {text}")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(response.text)):
            sizes = _LIMIT_AND_LENGTH.search(response.text)
            fits = int(sizes[1]) / max(int(sizes[2]), 1) if sizes else None
            return PromptTooLongError(f"The prompt is too long for the server: {text}", fits)
        if status in (408, 409, 429) or status >= 500:
            seconds = response.headers.get("Retry-After", "")
            retry_after = float(seconds) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", seconds) else 0
            return PassingError(f"{status} {text}", status != 429, retry_after)
        return RefusedError(f"The server refused a request: {status} {text}")

    def _excerpt(self, response: httpx.Response) -> str:
        return " ".join(self._without_key(response.text).split())[:300]

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text


class PassingError(Exception):
    def __init__(self, message: str, may_be_the_request: bool, retry_after: float = 0) -> None:
        super().__init__(message)
        self.may_be_the_request, self.retry_after = may_be_the_request, retry_after
