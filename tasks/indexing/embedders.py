"""Chooses the embedder by the language of the documents and the questions.

As a program, it prints the start of a corpus's first documents.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from ragenta.schemas.errors import RagentaError
from ragenta.schemas.settings import Settings
from ragenta.tasks.text.languages import ENGLISH, is_foreign_text, language_of
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.documents import read_document
from ragenta.workers.io.documents.blocks import Text, UnreadableError
from ragenta.workers.search.opening import full_path, named_index
from ragenta.workers.storage.folder import Folder

MULTILINGUAL = "ibm-granite/granite-embedding-97m-multilingual-r2"
_FOREIGN_SHARE = 0.2
_MOST_SAMPLED, _CHARACTERS = 50, 3000
# No further document is begun after the first of these, and the second ends a reader that hangs.
_SECONDS, _TIMEOUT = 1.0, 60


def with_embedder(settings: Settings, questions: Iterable[str] = ()) -> Settings:
    """A named embedder stays, and an index keeps the one that it was built with."""
    is_searched = settings.retrieve and (settings.corpus or settings.index)
    if "embedder" in settings.model_fields_set or not is_searched or named_index(settings).services:
        return settings
    both = [settings.model_copy(update={"embedder": e}) for e in (settings.embedder, MULTILINGUAL)]
    if built := next((each for each in both if _built_with(each) == each.embedder), None):
        return built
    if not (settings.corpus and settings.alpha):
        return settings
    asked = [language_of(each) is not ENGLISH for each in islice(questions, _MOST_SAMPLED)]
    return both[_are_many(asked) or _are_many([*map(is_foreign_text, _samples(settings))])]


def _are_many(foreign: list[bool]) -> bool:
    return sum(foreign) > _FOREIGN_SHARE * len(foreign)


def _built_with(settings: Settings) -> str | None:
    # Opening the index says what is wrong with it.
    with suppress(RagentaError, ValueError, AttributeError):
        folder = Folder(full_path(named_index(settings).embedded or ""))
        return json.loads(folder.read("dense.json") or "{}").get("embedder")
    return None


def _samples(settings: Settings) -> list[str]:
    """In another process, since a damaged file may crash its reader."""
    command = [sys.executable, "-P", "-m", __name__]
    asked = json.dumps([full_path(settings.corpus or ""), settings.question_files])
    try:
        done = subprocess.run(
            command, input=asked, capture_output=True, text=True, timeout=_TIMEOUT, check=False
        )
    except subprocess.TimeoutExpired:
        return []
    return [*map(json.loads, done.stdout.split("\n")[:-1])]


def _starts(corpus: Corpus) -> Iterator[str]:
    end = time.monotonic() + _SECONDS
    for source in islice(corpus.sources(), _MOST_SAMPLED):
        if isinstance(source.content, str):
            yield source.content[:_CHARACTERS]
        else:
            with suppress(UnreadableError):
                blocks = read_document(source.doc_id, source.content).blocks
                prose = (
                    each.text for each in blocks if isinstance(each, Text) and each.kind != "code"
                )
                yield " ".join(prose)[:_CHARACTERS]
        if time.monotonic() > end:
            return


if __name__ == "__main__":
    for start in _starts(Corpus(*json.load(sys.stdin))):
        print(json.dumps(start), flush=True)
