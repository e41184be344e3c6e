"""The keyword backend on a Pyserini REST API, such as TREC RAG's. It can only be read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from ssl import create_default_context
from typing import Any, NoReturn
from urllib.parse import quote

import httpx

from ragenta.schemas.errors import (
    FatalError,
    InputError,
    QuestionError,
    RagentaError,
    TransientError,
)
from ragenta.schemas.questions import Passage
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.search import PyseriniSettings
from ragenta.workers.search.backend import Contents, Found, Scored
from ragenta.workers.search.secrets import resolve
from ragenta.workers.search.service import ServiceBackend, ThrottledError, shortened

# The query travels in the URL, of which common proxies take 8 KB.
_MAX_TERMS, _MAX_QUERY_BYTES = 256, 2500
# Where Pyserini's own collections and MS MARCO's keep their text.
_TEXT_FIELDS = ("contents", "segment", "body")


class PyseriniBackend(ServiceBackend):
    kind = "keyword"
    max_hits = 1000
    is_unchunked = True

    def __init__(self, options: PyseriniSettings, settings: Settings) -> None:
        super().__init__("Pyserini", options, settings)
        self._options = options
        self._path = f"/v1/{quote(options.index)}"

    def state(self) -> str:
        """The API tells nothing of an index's contents. A search tries the key and the fields."""
        self._call(partial(self._search, "first time people", 1), queries=1)
        return "pyserini"

    def search(
        self, queries: Sequence[str], limit: int, documents: Sequence[str] = ()
    ) -> list[Found]:
        """The API has no filter, so the `documents` are fetched, and all score the same."""
        if not documents:
            return self._concurrently(
                lambda query: self._search_one(partial(self._search, query, limit)), queries
            )
        hits: list[Scored] = []
        for found in self._concurrently(
            lambda doc_id: self._search_one(partial(self._fetch, doc_id)), documents
        ):
            if isinstance(found, QuestionError):
                return [found] * len(queries)
            hits += found
        return [hits] * len(queries)

    def has_unlisted_document(self, doc_id: str) -> bool:
        """Fetching it will tell."""
        return True

    def corpora(self) -> dict[str, Contents | None]:
        return {}

    def documents(self, corpus: str | None = None) -> set[str]:
        return set()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(f"{self.name} can only be searched: the API takes no documents.")

    check_writable = updating = ids = write = delete = commit = _refuse

    def _search(self, query: str, limit: int, client: httpx.Client) -> list[Scored]:
        text = shortened(query, _MAX_TERMS).encode()[:_MAX_QUERY_BYTES].decode(errors="ignore")
        reply = client.get(f"{self._path}/search", params={"query": text, "hits": limit})
        candidates = self._field(reply, "candidates")
        return [(self._document(each["docid"], each["doc"]), each["score"]) for each in candidates]

    def _fetch(self, doc_id: str, client: httpx.Client) -> list[Scored]:
        # Dots are escaped too, or the id ".." would be read as a step in the path.
        reply = client.get(f"{self._path}/doc/{quote(doc_id, safe='').replace('.', '%2E')}")
        if reply.status_code == 404:
            raise QuestionError(f"{self.name} has no document {doc_id!r}.")
        return [(self._document(doc_id, self._field(reply, "doc")), 1.0)]

    def _field(self, reply: httpx.Response, name: str) -> Any:
        try:
            return reply.raise_for_status().json()[name]
        except (ValueError, KeyError, TypeError):
            raise TransientError(f"{self.name} sent a reply that has no `{name}`.") from None

    def _document(self, doc_id: str, stored: Any) -> Passage:
        """`stored` is the text itself where a document has no other field."""
        if stored is None:
            raise QuestionError(f"{self.name} stores no text of {doc_id}. Index with -storeRaw.")
        name = self._options.text_field
        fields = stored if isinstance(stored, dict) else {name: stored}
        usual = next(({name: fields[each]} for each in _TEXT_FIELDS if each in fields), {})
        return replace(self._passage(doc_id, usual | fields), doc_id=doc_id)

    def _ping(self, client: Any) -> object:
        return client.get("/").raise_for_status()

    def _connect(self) -> Any:
        options = self._options
        host = resolve(options.host, None)
        key = options.api_key and self._secret(options.api_key, None)
        return httpx.Client(
            base_url=host if "://" in host else f"https://{host}",
            headers={"authorization": f"Bearer {key}"} if key else {},
            timeout=self._settings.search_timeout,
            verify=create_default_context(cafile=options.ca_certs) if options.ca_certs else True,
        )

    def _explain(self, error: Exception) -> RagentaError | None:
        if isinstance(error, httpx.HTTPStatusError):
            meaning = self._by_status(error.response.status_code, error.response.text)
            pause = error.response.headers.get("retry-after", "")
            if isinstance(meaning, ThrottledError) and pause.isdecimal():
                meaning.retry_after = int(pause)
            return meaning
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return FatalError(f"{self.name} has a certificate that is not trusted: {error}")
        if isinstance(error, httpx.TimeoutException):
            return TransientError(f"{self.name} timed out after {self._settings.search_timeout} s.")
        if isinstance(error, httpx.RequestError):
            return TransientError(f"{self.name} cannot be reached: {error}")
        if isinstance(error, httpx.InvalidURL | OSError | UnicodeError):
            return FatalError(f"{self.name}: {error}")
        return None
