"""A local copy of the questions, cut into shards.

A run lasts hours. In that time the question file may be edited, or its storage may be down.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import IO

from ragenta.schemas.errors import FatalError
from ragenta.schemas.questions import Question


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: list[int] = []
        self.questions = 0
        self.most_passages = 0

    def fill(self, questions: Iterable[Question], size: int) -> None:
        stream = iter(questions)
        while shard := list(islice(stream, size)):
            self.questions += len(shard)
            self.most_passages = max(self.most_passages, *(len(q.passages or ()) for q in shard))
            self._offsets.append(self._file.tell())
            pickle.dump(shard, self._file)
        self._file.flush()

    def shard(self, number: int) -> list[Question]:
        self._file.seek(self._offsets[number])
        return pickle.load(self._file)


@contextmanager
def spooled(questions: Iterable[Question], size: int) -> Iterator[Spool]:
    with ExitStack() as exits:
        try:
            spool = Spool(exits.enter_context(tempfile.TemporaryFile()))
            spool.fill(questions, size)
        except OSError as error:
            # Closing flushes, which fails again on a full disk.
            with suppress(OSError):
                exits.close()
            folder = tempfile.gettempdir()
            raise FatalError(f"Cannot write to {folder}: {error.strerror}.") from None
        yield spool
