"""Recognizes a corpus that an index knows under a path from which it has moved."""

from pathlib import Path

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.workers.io.corpus.ledger import Ledger
from ragenta.workers.search.backend import SearchBackend, owner_of
from ragenta.workers.storage.folder import Folder


def is_gone(corpus: str) -> bool:
    """Whether the corpus is named by a path, and is no longer there."""
    if corpus.startswith("s3://"):
        folder = Folder(corpus)
        try:
            with folder.faults():
                return not folder.files.exists(folder.root)
        except RagentaError:
            return False
    path = Path(corpus)
    try:
        # A link may have been left at the old place.
        return path.is_absolute() and path.resolve(strict=True) != path
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def earlier_names(backend: SearchBackend, name: str, ledger: Ledger, is_named: bool) -> list[str]:
    """The corpora in the index that are gone, and whose documents the ledger's corpus now has.

    Raises `InputError` where only the user can tell, unless the corpus `is_named` by the user.
    """
    moved = []
    for other in backend.corpora().keys() - {name}:
        if not is_gone(other):
            continue
        theirs, ours = backend.documents(other), set(ledger.documents())
        shared = len(theirs & ours)
        # Ids alone prove nothing: two tables may both count their rows from 1. Nor does a file
        # in common: two years' folders may have the same names and the same cover letter.
        if shared > len(theirs) / 2 and ledger.share_wanted(backend.ids(owner_of(other))) >= 0.5:
            moved.append(other)
        elif shared > min(len(theirs), len(ours)) / 2 and not is_named:
            raise InputError(
                f"{backend.name} holds documents with the same ids from {other}, which no longer "
                f"exists. If this corpus takes its place, add `--name {other}`. To keep both, "
                f"add `--name {name}`."
            )
    return moved
