"""Takes a whole corpus out of an index. Its files need not exist any more."""

from contextlib import closing

from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.checks import refusing
from ragenta.workers.io.corpus.ledger import Ledger
from ragenta.workers.search.backend import BusyError, SearchBackend, owner_of
from ragenta.workers.search.opening import corpus_name, open_backends, state_of


def remove_corpus(settings: Settings) -> int:
    """Returns the number of passages removed."""
    name = corpus_name(settings)
    backends = open_backends(settings, unweighted=True)
    with refusing():
        state_of(backends)
    removed = 0
    for backend in backends.values():
        try:
            with backend.updating(name):
                removed = max(removed, delete_corpus(backend, name))
        except BusyError:
            raise FatalError(f"{backend.name} is being updated. Try again after that.") from None
    if not removed:
        raise InputError(f"The index holds nothing of the corpus {name}.")
    return removed


def delete_corpus(backend: SearchBackend, name: str) -> int:
    """Call it inside `updating`. Returns the number of passages deleted."""
    with closing(Ledger(owner_of(name), recipe="")) as ledger:
        ledger.hold(backend.kind, backend.ids(owner_of(name)))
        deleted = ledger.delete_stale(backend.kind, backend.delete)
    backend.commit(name, None)
    return deleted
