"""Links from a passage to the file that it came from."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.workers.storage.run import Run
from ragenta.workers.storage.store import RunStore


class SourceLinks:
    def __init__(self, run: Run, corpus: str | None = None) -> None:
        """`corpus` stands in for those that the run searched."""
        if corpus and not Path(corpus).expanduser().exists():
            raise InputError(f"--corpus {corpus} is not a file or folder on this machine.")
        paths = (Path(each).expanduser() for each in ([corpus] if corpus else _corpora(run)))
        self._corpora = [path.resolve() for path in paths if os.access(path, os.R_OK)]

    def link(self, doc_id: str, page: int | None) -> str | None:
        """None unless the id is a web address, or the name of one file in the corpora."""
        is_web = re.fullmatch(r"https?://\S+", doc_id)
        address = doc_id if is_web else self._file(doc_id)
        return f"{address}#page={page}" if address and page and "#" not in address else address

    def _file(self, name: str) -> str | None:
        found = set()
        for corpus in self._corpora:
            path = Path(os.path.normpath((corpus if corpus.is_dir() else corpus.parent) / name))
            # An id may be any text, also one too long to be a file's name.
            with suppress(OSError):
                if path.is_relative_to(corpus) and path.is_file():
                    found.add(path.as_uri())
        return found.pop() if len(found) == 1 else None


def _corpora(run: Run) -> list[str]:
    """The run's `corpus`, or else those that went into its index, if that is a folder here."""
    settings = run.manifest.settings
    # The plan has full paths, and run.json only what was typed. A report can do without it.
    with suppress(RagentaError):
        if plan := RunStore(run.location).plan():
            settings = plan.settings
    if settings.get("corpus"):
        return [settings["corpus"]]
    for side in ("keyword.json", "dense.json") if settings.get("index") else ():
        with suppress(OSError, ValueError, KeyError):
            return [*json.loads(Path(settings["index"], side).read_bytes())["corpora"]]
    return []
