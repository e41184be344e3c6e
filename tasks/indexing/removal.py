"""Takes a whole corpus out of an index. Its files need not exist any more."""

from contextlib import closing

from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.settings import Settings
from ragenta.tasks.retrieval.checks import refusing
from ragenta.workers.io.corpus.ledger import Ledger
from ragenta.workers.search.backend import BusyError, owner_of
from ragenta.workers.search.opening import corpus_name, open_backends, state_of


def remove_corpus(settings: Settings) -> int:
    """Returns the number of passages removed."""
    name = corpus_name(settings)
    sides = open_backends(settings, unweighted=True)
    with refusing():
        state_of(sides)
    removed = 0
    for kind, side in sides.items():
        try:
            with closing(Ledger(owner_of(name), recipe="")) as ledger, side.updating(name):
                ledger.hold(kind, side.ids(owner_of(name)))
                removed = max(removed, ledger.delete_stale(kind, side.delete))
                side.commit(name, None)
        except BusyError:
            raise FatalError(f"{side.name} is being updated. Try again after that.") from None
    if not removed:
        raise InputError(f"The index holds nothing of the corpus {name}.")
    return removed
