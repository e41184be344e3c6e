"""HTTP to an OpenAI-compatible server: bounded concurrency, retries, and what each error means."""

import asyncio
import json
import os
import re
import time
from collections.abc import Awaitable, Callable
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import openai

from ragenta.schemas.errors import (
    FatalError,
    InputError,
    PromptTooLongError,
    QuestionError,
    RagentaError,
)
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.engine import ServerSettings
from ragenta.workers.retry import RetryableError, RetryPolicy

ResultT = TypeVar("ResultT")

_FIRST_WAIT = 0.25
# A wrong address should be refused soon, not waited out.
_FIRST_CONTACT_SECONDS = 3
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|max(imum)?[ _]model[ _]len|too many tokens"
    r"|(prompt|input|string|messages?)\W+(is |are )?too long|`inputs` (tokens|must have)"
    r"|input token.{0,30} exceed",
    re.IGNORECASE,
)
_LIMIT_AND_LENGTH = re.compile(r"length is (\d+) tokens\D+(?:resulted in|requested) (\d+) tokens")


class SuspectRequestError(RetryableError):
    """The fault may be the request's own.

    After `tries` failures, a server that answers others gets the request once more. If that
    fails too, `verdict` is raised.
    """

    def __init__(self, message: str, tries: int, verdict: QuestionError | None = None) -> None:
        super().__init__(message)
        self.tries = tries
        self.verdict = verdict or QuestionError(f"The server fails on this request: {message}")


class DeniedError(FatalError):
    """Fatal only if the server denies other requests too."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause


class RefusedError(QuestionError):
    """The server does not accept this request as it is."""


class Server:
    def __init__(self, options: ServerSettings, settings: Settings) -> None:
        self._key_name = options.api_key_env
        self._key = os.environ.get(self._key_name or "", "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(
                f"{self._key_name} holds white space or characters that are not ASCII."
            )
        self._headers: dict[str, Any] = {
            "Authorization": f"Bearer {self._key}" if self._key else openai.omit
        }
        try:
            parts = urlsplit(options.base_url)
            path = re.sub(r"(/chat/completions|/embeddings)?/*$", "", parts.path) or "/v1"
            self.url = f"{parts.scheme}://{parts.netloc}{path}"
            self._client = openai.AsyncOpenAI(
                base_url=self.url,
                # The SDK insists on a key. The headers above decide what is sent.
                api_key="unused",
                default_query=dict(parse_qsl(parts.query)),
                max_retries=0,
                timeout=openai.Timeout(None, connect=10),
                http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
            )
        except Exception as error:  # The SDK lets its HTTP library's own error through.
            raise InputError(f"{options.base_url} is no valid address: {error}") from None
        if parts.query and self._key:
            # Azure's versioned addresses take a key here, and an Entra token as the bearer.
            self._headers["api-key"] = self._key
        # Where servers keep what is not part of OpenAI's interface.
        self.root = self.url.removesuffix("/v1")
        self._timeout = settings.server_timeout
        self._slots = asyncio.Semaphore(settings.server_concurrency)
        patience = settings.server_patience
        self._policy = self._waiting_for(patience)
        self._first_policy = self._waiting_for(min(patience, _FIRST_CONTACT_SECONDS))
        self._has_answered = False

    async def close(self) -> None:
        await self._client.close()

    async def retry(
        self,
        attempt: Callable[[], Awaitable[ResultT]],
        probe: Callable[[], Awaitable[object]] | None = None,
    ) -> ResultT:
        """Repeat `attempt`. `probe` sends some other request, which a healthy server answers."""
        policy = self._policy if self._has_answered else self._first_policy
        failures = 0

        async def once() -> ResultT:
            nonlocal failures
            try:
                return await attempt()
            except DeniedError as error:
                if not probe:
                    raise
                await probe()
                raise RefusedError(f"For this request alone, {error.cause}") from None
            except SuspectRequestError as error:
                failures += 1
                is_overdue = time.monotonic() - began >= policy.seconds
                if not (probe and (failures >= error.tries or is_overdue)):
                    raise
            await probe()
            try:
                return await attempt()
            except SuspectRequestError as error:
                raise error.verdict from None

        # The slot is held while waiting, so that a struggling server gets less work.
        async with self._slots:
            began = time.monotonic()
            return await policy.retry(once)

    async def send(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """One POST of the body, or one GET."""
        options: Any = {"headers": self._headers}
        try:
            async with asyncio.timeout(self._timeout):
                text = await (
                    self._client.post(path, body=body, cast_to=str, options=options)
                    if body
                    else self._client.get(path, cast_to=str, options=options)
                )
            reply = json.loads(text)
        except TimeoutError:
            raise SuspectRequestError(f"no reply in {self._timeout:g} s", tries=1) from None
        except openai.APIConnectionError as error:
            cause = self.excerpt(repr(error.__cause__ or error))
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                raise RetryableError(cause) from None
            raise SuspectRequestError(cause, tries=5) from None
        except openai.APIStatusError as error:
            meaning = self._meaning(error.status_code, error.response.text)
            if isinstance(meaning, RetryableError):
                meaning.retry_after = _seconds(error.response.headers.get("Retry-After", ""))
            raise meaning from None
        except json.JSONDecodeError:
            reply = None
        # Gateways report a failure behind them with status 200.
        if not isinstance(reply, dict) or reply.get("error"):
            raise SuspectRequestError(f"an unusable reply: {self.excerpt(text)}", tries=5)
        self._has_answered = True
        return reply

    def note_progress(self) -> None:
        """The server has served a request, so there is no outage."""
        self._policy.note_progress()

    def excerpt(self, reply: object) -> str:
        """Of what the server said, as much as may be shown."""
        text = str(reply).replace(self._key, "***") if self._key else str(reply)
        return " ".join(text.split())[:300]

    def _waiting_for(self, seconds: float) -> RetryPolicy:
        giving_up = f"The server at {self.url} gave no answer for {seconds:g} s:"
        return RetryPolicy(seconds=seconds, giving_up=giving_up, first_pause=_FIRST_WAIT)

    def _meaning(self, status: int, body: str) -> RagentaError:
        text = self.excerpt(body)
        if status in (401, 403):
            # The body is left out: servers quote parts of the key in it.
            advice = f"Check {self._key_name}." if self._key_name else "Set `api_key_env`."
            refusal = f"{self.url} refuses access ({status})."
            if status == 401:
                return FatalError(f"{refusal} {advice}")
            return DeniedError(refusal, advice)
        if status == 402 or "insufficient_quota" in body:
            return FatalError(f"The quota at {self.url} is spent: {text}")
        if status in (404, 405) or status < 400:
            return DeniedError(f"{self.url} answers {status}: {text}", "Check URL and model.")
        too_long = None
        if status == 413 or _TOO_LONG.search(body):
            sizes = _LIMIT_AND_LENGTH.search(body)
            fits = int(sizes[1]) / max(int(sizes[2]), 1) if sizes else None
            too_long = PromptTooLongError(f"The prompt is too long for the server: {text}", fits)
        if status == 429:
            return RetryableError(f"{status} {text}")
        if status in (408, 409) or status >= 500:
            # Some servers say so with a 500, but so does one whose shared memory is full just now.
            return SuspectRequestError(f"{status} {text}", tries=5, verdict=too_long)
        return too_long or RefusedError(f"The server refused a request: {status} {text}")


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else 0
