"""From the ids, folders and globs of a question's `within` to the documents that they name."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from fsspec.utils import glob_translate

from ragenta.schemas.errors import QuestionError
from ragenta.workers.search.backend import SearchBackend

_REASONS_SHOWN = 3


class Catalog:
    """The documents of an index, and those that could not be read. All calls block."""

    def __init__(self, backends: Iterable[SearchBackend]) -> None:
        self._backends = list(backends)
        self.documents: set[str] = set().union(*(each.documents() for each in self._backends))
        # Each with the reason.
        self.unread = {
            name: reason
            for backend in self._backends
            for contents in filter(None, backend.corpora().values())
            for name, reason in contents.skipped.items()
            if name not in self.documents
        }
        # macOS spells the accents of a file's name in another way than people type them.
        self._names = sorted(
            (normalize("NFC", each), each) for each in {*self.documents, *self.unread}
        )

    def select(self, within: Sequence[str]) -> set[str]:
        """The documents' ids. Raises `QuestionError` if one of the entries gives none."""
        return set().union(*map(self._select, within))

    def _select(self, entry: str) -> set[str]:
        named = self._named(entry)
        if readable := named & self.documents:
            return readable
        if named:
            reasons = [f"{name}: {self.unread[name]}" for name in sorted(named)[:_REASONS_SHOWN]]
            raise QuestionError(f"`within` names only what could not be read. {'; '.join(reasons)}")
        if any(backend.has_unlisted_document(entry) for backend in self._backends):
            return {entry}
        advice = (
            f"An id looks like {min(self.documents)!r}."
            if self.documents
            else "Folders and globs need an index that `ragenta index` has written or updated."
        )
        raise QuestionError(f"`within` matches no document: {entry!r}. {advice}")

    def _named(self, entry: str) -> set[str]:
        """An id comes before a folder, and a folder before a glob, as names may hold `[` or `*`."""
        if entry in self.documents or entry in self.unread:
            return {entry}
        path = normalize("NFC", entry)
        # A grid's folder comes as it is spelled, and must not get the documents of a look-alike.
        if path.endswith("/") and (
            own := {name for _, name in self._under(path) if name.startswith(entry)}
        ):
            return own
        path = path.replace("\\", "/").removeprefix("./")
        # Only a name itself sorts before itself with a NUL added.
        found = self._between(path, f"{path}\0") or self._under(f"{path.rstrip('/')}/")
        if not found and path in ("", ".", "/"):
            found = self._names
        if not found and re.search(r"[*?[]", path):
            try:
                # In "Deals [2024]/*.pdf", the brackets are a part of the name.
                found = self._matching(path.replace("[", "[[]")) or self._matching(path)
            except (ValueError, re.error) as error:
                raise QuestionError(f"`within` has a bad glob, {entry!r}: {error}") from None
        return {name for _, name in found}

    def _matching(self, glob: str) -> list[tuple[str, str]]:
        """As in .gitignore, a glob takes whole folders, and without a slash, at any depth."""
        glob = glob.rstrip("/") if "/" in glob else f"**/{glob}"
        pattern = re.compile(f"{glob_translate(glob)}|{glob_translate(f'{glob}/**')}")
        start = re.split(r"[*?[]", glob)[0]
        return [each for each in self._under(start) if pattern.match(each[0])]

    def _under(self, prefix: str) -> list[tuple[str, str]]:
        return self._between(prefix, f"{prefix}\U0010ffff")

    def _between(self, first: str, end: str) -> list[tuple[str, str]]:
        return self._names[bisect_left(self._names, (first,)) : bisect_left(self._names, (end,))]
