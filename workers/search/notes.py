"""What we keep in a search service beside the passages: each corpus's contents, and a lock."""

import base64
import json
import threading
import time
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ragenta.schemas.errors import RagentaError, TransientError
from ragenta.workers.search.backend import BusyError, Contents, owner_of
from ragenta.workers.search.service import ServiceBackend
from ragenta.workers.storage.lock import LEASE_SECONDS, Holder

# In base 64, this fits the 40 KB of metadata that a Pinecone record may have.
_PART_BYTES = 24_000
_FRESHNESS_SECONDS = 300
# The claims that this process has given up. An outage may have left them in the service.
_released: set[str] = set()


class WritableService(ServiceBackend):
    _claim: Holder

    @abstractmethod
    def _write_notes(self, notes: dict[str, str]) -> None:
        """Stores texts by name. `_read_notes` then sees these, and all that anyone wrote before."""

    @abstractmethod
    def _read_notes(self, prefix: str) -> dict[str, str]:
        """The texts whose names begin so."""

    @abstractmethod
    def _delete_notes(self, names: Sequence[str]) -> None: ...

    @abstractmethod
    def _delete_records(self, ids: Sequence[str]) -> None: ...

    @abstractmethod
    def _publish(self) -> None:
        """Returns once searches see our changes."""

    def corpora(self) -> dict[str, Contents | None]:
        return {name: Contents(**contents) for name, contents in self._load("contents-")}

    def documents(self, corpus: str | None = None) -> set[str]:
        return set().union(*self._load(f"documents-{owner_of(corpus) if corpus else ''}"))

    def delete(self, ids: Sequence[str]) -> None:
        self._confirm()
        self._delete_records(ids)

    def commit(self, corpus: str, contents: Contents | None, documents: Iterable[str] = ()) -> None:
        self._confirm()
        self._publish()
        # Others can write to a service too, so no fingerprint vouches for its records.
        described = contents and [corpus, contents.model_dump() | {"fingerprint": ""}]
        self._save(f"documents-{owner_of(corpus)}", contents and list(documents))
        self._save(f"contents-{owner_of(corpus)}", described)

    @contextmanager
    def updating(self, corpus: str) -> Iterator[None]:
        """Pinecone has no conditional write. So each update writes a claim of its own and then
        looks for others: of two that overlap, at least the later sees the earlier, and steps back.
        """
        self.check_writable()
        self._claim, ended = Holder.me(), threading.Event()
        renewer = threading.Thread(target=self._keep_renewing, args=(ended,), daemon=True)
        self._refuse_if_claimed()
        renewer.start()
        try:
            self._renew()
            self._refuse_if_claimed()
            yield
        finally:
            ended.set()
            renewer.join()
            _released.add(self._claim.token)
            with suppress(RagentaError):
                self._delete_notes([f"lock-{self._claim.token}"])

    def _wait_until(self, is_visible: Callable[[], object]) -> None:
        """For a service that is only eventually consistent."""
        give_up, pause = time.monotonic() + _FRESHNESS_SECONDS, 0.05
        while not is_visible():
            if time.monotonic() > give_up:
                raise TransientError(
                    f"{self.name} took every record, but does not show them all after "
                    f"{_FRESHNESS_SECONDS} s."
                )
            time.sleep(pause := min(2 * pause, 5))

    def _refuse_if_claimed(self) -> None:
        for name, text in self._read_notes("lock-").items():
            holder = Holder.model_validate_json(text)
            if holder.token in _released or not holder.is_alive():
                self._delete_notes([name])
            elif holder.token != self._claim.token:
                raise BusyError

    def _renew(self) -> None:
        claim = self._claim.model_copy(update={"renewed": time.time()})
        self._write_notes({f"lock-{claim.token}": claim.model_dump_json()})
        self._claim = claim

    def _keep_renewing(self, ended: threading.Event) -> None:
        while not ended.wait(LEASE_SECONDS / 6):
            with suppress(RagentaError):
                self._confirm()
                self._renew()

    def _confirm(self) -> None:
        if not self._claim.is_alive():
            raise TransientError(f"{self.name} was out of reach for so long that the lock ran out.")

    def _save(self, name: str, value: Any) -> None:
        """Stores a JSON value in as many parts as it needs. None deletes it."""
        packed = b"" if value is None else zlib.compress(json.dumps(value).encode())
        parts = {
            f"{name}.{start:010}": base64.b64encode(packed[start : start + _PART_BYTES]).decode()
            for start in range(0, len(packed), _PART_BYTES)
        }
        before = self._read_notes(name)
        if parts and parts != before:
            self._write_notes(parts)
        if surplus := sorted(before.keys() - parts.keys()):
            self._delete_notes(surplus)

    def _load(self, prefix: str) -> Iterator[Any]:
        """The values whose names begin so, but for any that a killed update left half written."""
        packed: dict[str, bytearray] = {}
        for name, part in sorted(self._read_notes(prefix).items()):
            packed.setdefault(name.rpartition(".")[0], bytearray()).extend(base64.b64decode(part))
        for each in packed.values():
            with suppress(zlib.error):
                yield json.loads(zlib.decompress(each))
