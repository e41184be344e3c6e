"""The index that `corpus` keeps in the cache: private, and rid of text that no run needs."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing.moving import is_gone
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.corpus.ledger import Ledger
from ragenta.workers.search.backend import BusyError, Contents, digest, owner_of
from ragenta.workers.search.opening import (
    RECIPE_SETTINGS,
    corpus_name,
    full_path,
    named_index,
    open_backends,
    recipe,
)
from ragenta.workers.search.table import TableBackend
from ragenta.workers.storage.folder import PRIVATE, Folder
from ragenta.workers.storage.lock import Lock, lock_for

# Holds a lock for each run that is using the index.
_USERS = f"{PRIVATE}/users"
# The corpus and the settings that the index was made from.
_ORIGIN = f"{PRIVATE}/origin.json"


@contextmanager
def using_cached_index(settings: Settings) -> Iterator[None]:
    """Surrounds `prepare_index` and the searches after it, whose state stays readable meanwhile.

    The last user to leave deletes the earlier states, and the text of removed documents with them.
    """
    if settings.index or not (settings.corpus and settings.retrieve):
        yield
        return
    folder = _folder(settings)
    if folder.is_local:
        _make_private(Path(folder.root), with_parent=not settings.index_cache)
    made_from = {name: getattr(settings, name) for name in RECIPE_SETTINGS}
    origin = json.dumps(made_from | {"corpus": full_path(settings.corpus)}).encode()
    if folder.read(_ORIGIN) != origin:
        folder.write(_ORIGIN, origin)
    lock = _join(folder)
    try:
        yield
    finally:
        lock.release()
    # What cannot be cleaned up now is left to the next run.
    with suppress(RagentaError, OSError):
        _clean_up(settings)


def _folder(settings: Settings) -> Folder:
    return Folder(full_path(named_index(settings).embedded or ""))


def _make_private(folder: Path, with_parent: bool) -> None:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        if with_parent:
            folder.parent.chmod(0o700)
    except OSError as error:
        raise InputError(f"Cannot write an index to {folder}: {error.strerror}.") from None


def _join(folder: Folder) -> Lock:
    """Takes the first free lock, so that those of killed runs do not pile up."""
    for number in count():
        lock = lock_for(Folder(f"{folder.location}/{_USERS}/{number}"))
        with suppress(InputError):
            if not lock.is_held():
                lock.acquire()
                break
    return lock


def _is_in_use(folder: Folder) -> bool:
    users = (Folder(f"{folder.location}/{_USERS}/{name}") for name in folder.names(_USERS))
    return any(lock_for(user).is_held() for user in users)


def _backends(settings: Settings) -> list[TableBackend]:
    backends = open_backends(settings, unweighted=True).values()
    return [each for each in backends if isinstance(each, TableBackend)]


def _clean_up(settings: Settings) -> None:
    own = _folder(settings)
    cache = Folder(own.location.rpartition("/")[0])
    if not settings.index_cache:
        _delete_orphans(Path(cache.root))
    if _is_in_use(own) or not any(each.has_earlier_states() for each in _backends(settings)):
        return
    # The corpus has changed, and may also have been indexed with another `alpha` or embedder.
    label = own.location.rpartition("/")[2].rpartition("-")[0]
    for name in cache.names():
        if name.startswith(label) and (saved := cache.read(f"{name}/{_ORIGIN}")):
            other = settings.model_copy(update=json.loads(saved) | {"corpus": settings.corpus})
            folder = _folder(other)
            if not folder.root.endswith(name):
                continue
            is_searched = open_backends(settings) if folder.root == own.root else {}
            for backend in _backends(other):
                with suppress(BusyError):
                    if backend.kind not in is_searched and backend.corpora():
                        _remove_stale(other, backend)
                    backend.purge(unless=partial(_is_in_use, folder))


def _remove_stale(settings: Settings, backend: TableBackend) -> None:
    """Only deletes. What is new is embedded when the index is next used."""
    name = corpus_name(settings)
    contents = backend.corpora().get(name)
    with closing(Ledger(owner_of(name), recipe(settings))) as ledger:
        documents, whole = ledger.want(Corpus(full_path(settings.corpus or "")).sources())
        with backend.updating(name):
            ledger.hold(backend.kind, backend.ids(owner_of(name)))
            if ledger.delete_stale(backend.kind, backend.delete) or not contents:
                state = digest(whole, "incomplete")
                contents = Contents(fingerprint="", digest=state, documents=documents, skipped={})
            backend.commit(name, contents)


def _delete_orphans(cache: Path) -> None:
    """Deletes the indexes of corpora that were deleted or renamed."""
    for manifest in [*cache.glob("*/dense.json"), *cache.glob("*/keyword.json")]:
        with suppress(OSError, ValueError, KeyError):
            # `--to` may have put an index of the user's own here.
            if not re.fullmatch(r".*-[0-9a-f]{24}", manifest.parent.name):
                continue
            [corpus] = json.loads(manifest.read_bytes())["corpora"]
            # The index may know the corpus by a name that is not its path.
            if (origin := manifest.parent / _ORIGIN).exists():
                corpus = json.loads(origin.read_bytes())["corpus"]
            if not (Path(corpus).is_absolute() and is_gone(corpus)):
                continue
            # An empty folder above it may be a disk that is not mounted.
            above = next(each for each in Path(corpus).parents if each.exists())
            if any(above.iterdir()) and not _is_in_use(Folder(manifest.parent)):
                shutil.rmtree(manifest.parent)
