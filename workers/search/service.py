"""What the search services have in common: credentials, pacing, retries and records."""

import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pydantic import SecretStr

from ragenta.schemas.errors import (
    FatalError,
    InputError,
    QuestionError,
    RagentaError,
    TransientError,
)
from ragenta.schemas.questions import Passage
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.search import ServiceSettings
from ragenta.workers.retry import RetryableError, RetryPolicy
from ragenta.workers.search.backend import SECTION_FIELD, Found, Scored, SearchBackend
from ragenta.workers.search.rate_limiter import RateLimiter
from ragenta.workers.search.secrets import resolve

ResultT = TypeVar("ResultT")

# No coarser than an analyzer's terms: in scripts without spaces, each character may be one.
_TERM = re.compile(r"[^\W_\u0e00-\U0010ffff]+(?:['’.][^\W_\u0e00-\U0010ffff]+)*|[^\s\0-\u0dff]")


class ThrottledError(RetryableError):
    """The service limits the rate, which is no query's fault."""


class CredentialsError(FatalError):
    """Fatal only once freshly read credentials are refused too."""


class ServiceBackend(SearchBackend):
    def __init__(self, service: str, options: ServiceSettings, settings: Settings) -> None:
        self.name = f"The {service} index {options.index}"
        self._shared = options
        self._settings = settings
        self._pace = RateLimiter(options.queries_per_second)
        self._client: Any = None
        self._connecting = threading.Lock()
        self._secrets: set[str] = set()

    @abstractmethod
    def _connect(self) -> Any:
        """A new client, with credentials read afresh."""

    @abstractmethod
    def _explain(self, error: Exception) -> RagentaError | None:
        """What an error of the service's client means for the run."""

    @abstractmethod
    def _ping(self, client: Any) -> object:
        """Fails if the service is down."""

    def _call(self, request: Callable[[Any], ResultT], queries: int = 0) -> ResultT:
        """`request` gets the client, and must be safe to repeat."""

        def attempt() -> ResultT:
            try:
                return self._send(request, queries)
            except CredentialsError:
                return self._send(request, queries)

        tries, pause = self._settings.search_retries + 1, self._settings.search_backoff
        return RetryPolicy(attempts=tries, first_pause=pause).retry_blocking(attempt)

    def _search_one(self, request: Callable[[Any], list[Scored]]) -> Found:
        """A query that keeps failing is that question's fault only if the service is up."""
        try:
            return self._call(request, queries=1)
        except QuestionError as error:
            return error
        except ThrottledError:
            raise
        except TransientError as error:
            self._send(self._ping, 0)
            return QuestionError(str(error))

    def _concurrently(self, work: Callable[[Any], ResultT], items: Iterable[Any]) -> list[ResultT]:
        threads = ThreadPoolExecutor(self._settings.search_concurrency)
        try:
            return list(threads.map(work, items))
        finally:
            threads.shutdown(cancel_futures=True)

    def _send(self, request: Callable[[Any], ResultT], queries: int) -> ResultT:
        client = None
        try:
            with self._connecting:
                client = self._client = self._client or self._connect()
            if queries:
                self._pace.wait(queries)
            return request(client)
        except Exception as error:
            meaning = error if isinstance(error, RagentaError) else self._explain(error)
            if meaning is None:
                raise
            if isinstance(meaning, CredentialsError) and self._client is client:
                self._client = None
            message = str(meaning)
            for secret in self._secrets:
                message = message.replace(secret, "***")
            meaning.args = (message,)
            raise meaning from None

    def _secret(self, setting: SecretStr, region: str | None) -> str:
        value = resolve(setting, region)
        if not value or not value.isprintable():
            raise FatalError(f"{self.name}: its key or password is empty, or has a line break.")
        self._secrets.add(value)
        return value

    def _by_status(self, status: int, detail: object) -> RagentaError:
        cause = f"HTTP {status}, {str(detail)[:500]}"
        if status in (401, 403):
            return CredentialsError(f"{self.name} refused the credentials: {cause}")
        if status == 404:
            return InputError(f"{self.name} was not found: {cause}")
        if status == 429:
            return ThrottledError(f"{self.name} keeps limiting the rate: {cause}")
        if status == 408 or status >= 500:
            return TransientError(f"{self.name} failed: {cause}")
        return QuestionError(f"{self.name} refused the request: {cause}")

    def _fields(self, passage: Passage) -> dict[str, Any]:
        names = self._shared
        fields = {
            names.text_field: passage.text,
            names.doc_id_field: passage.doc_id,
            names.title_field: passage.title or None,
            names.page_field: passage.page,
            SECTION_FIELD: passage.section or None,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def _passage(self, record_id: str, fields: Mapping[str, Any]) -> Passage:
        names = self._shared
        text, doc_id, title, page = (
            _lookup(fields, name)
            for name in (names.text_field, names.doc_id_field, names.title_field, names.page_field)
        )
        if text is None:
            raise QuestionError(
                f"{self.name}: the record {record_id} has no field `{names.text_field}`. Set "
                f"`text_field` to the one that holds its text ({', '.join(fields) or 'none'})."
            )
        number = int(page) if page and page.isdecimal() else None
        section = fields.get(SECTION_FIELD, "")
        return Passage(record_id, doc_id or record_id, text, title or "", number, section)


def shortened(query: str, limit: int) -> str:
    """Over the limit, repeats go first and then the middle, where a question seldom is."""
    terms = _TERM.findall(query)
    if len(terms) <= limit:
        return query
    terms = list(dict.fromkeys(terms))
    return " ".join(terms if len(terms) <= limit else terms[: limit // 2] + terms[-limit // 2 :])


def _lookup(fields: Mapping[str, Any], name: str) -> str | None:
    """A field as text. `a.b` may also be nested."""
    value = fields.get(name)
    outer, _, inner = name.partition(".")
    if value is None and isinstance(fields.get(outer), Mapping):
        return _lookup(fields[outer], inner)
    if isinstance(value, list):
        return " ".join(map(str, value))
    # Pinecone returns every number as a float.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value)
