"""`--corpus` and `--index` with the embedded index."""

import asyncio
import json
import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest

from ragenta.schemas.errors import FatalError, InputError
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.indexing.chunking import Chunk, Cut
from ragenta.tasks.indexing.removal import remove_corpus
from ragenta.tasks.indexing.update import Update
from ragenta.tasks.retrieval import HybridRetriever, check_source
from ragenta.workers.search import table
from ragenta.workers.search.opening import open_backends
from tests.fakes import fake_settings
from tests.search.documents import pdf
from tests.search.library import DOCUMENTS, FakeModels, Library


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path, embedded=str(tmp_path / "index"))


def prepare(library, **overrides):
    settings = fake_settings(corpus=str(library.corpus), **overrides)
    library.models.embedded.clear()
    return settings, asyncio.run(prepare_index(settings, library.models))


def best(settings, query, state=None):
    return asyncio.run(HybridRetriever(settings, FakeModels(), state).search(query, 3))[0].passage


def test_a_corpus_is_embedded_once_and_a_change_is_noticed(library):
    settings, first = prepare(library)
    assert len(library.models.embedded) >= len(DOCUMENTS)
    library.corpus.touch()
    assert prepare(library, check_embedder=False)[1] == first
    assert library.models.embedded == []

    # The same size, and the same time of change.
    before = library.corpus.stat()
    library.corpus.write_text(library.corpus.read_text().replace("Honey bees", "Honey ants"))
    os.utime(library.corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert prepare(library, check_embedder=False)[1] != first
    assert library.models.embedded == ["Honey ants dance to show where flowers grow."]
    assert "ants" in best(settings, "honey").text
    # A run that began before the change is not disturbed by it.
    assert "bees" in best(settings, "honey", first).text


def test_an_old_state_outlasts_the_update_that_replaces_it(library, monkeypatch):
    monkeypatch.setattr(table, "_KEEP_VERSIONS", timedelta(0))
    monkeypatch.setattr(table, "_CLEANUP_MARGIN", timedelta(seconds=2))
    settings, first = prepare(library, alpha=0)
    time.sleep(2.2)
    library.save({"bees": "Honey is sweet."})
    prepare(library, alpha=0)
    assert best(settings, "honey", first).text == DOCUMENTS["bees"]

    library.save({"bees": "Honey is sticky."})
    prepare(library, alpha=0)
    with pytest.raises(FatalError, match="no longer holds"):
        best(settings, "honey", first)


def test_alpha_zero_embeds_nothing_until_the_dense_side_is_wanted(library):
    settings, state = prepare(library, alpha=0)
    assert best(settings, "bees").doc_id == "bees"
    assert library.models.embedded == [] and "dense" not in state
    prepare(library)
    assert len(library.models.embedded) == len(DOCUMENTS)


def test_two_runs_at_once_embed_it_once(library):
    async def both():
        settings = fake_settings(corpus=str(library.corpus), check_embedder=False)
        return await asyncio.gather(*(prepare_index(settings, library.models) for _ in "ab"))

    assert len(set(asyncio.run(both()))) == 1
    assert len(library.models.embedded) == len(DOCUMENTS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no document"),
        ('{"id": 1, "text": "a"}\n{"id": 2, "te', "line 2"),
        ('{"id": 1, "text": "a"}\n{"id": "1", "text": "b"}', "line 2: the id '1' is also at .*1"),
    ],
)
def test_a_corpus_that_went_bad_leaves_the_index_as_it_was(library, content, message):
    library.index()
    library.corpus.write_text(content)
    with pytest.raises(InputError, match=message):
        library.index()
    assert set(library.found("anything")) == set(DOCUMENTS)


def test_searches_never_see_half_an_update(library):
    library.index()
    library.save({"new": "Glaciers carve valleys."} | {str(n): f"Text {n}." for n in range(400)})

    def fail_later():
        if len(library.models.embedded) > 200:
            raise MemoryError

    library.models.hook = fail_later
    with pytest.raises(MemoryError):
        library.index()
    assert set(library.found("glaciers carve valleys")) == set(DOCUMENTS)


_KILLED = """
import os, pathlib, signal, sys
from ragenta.workers.search import table
from tests.search.documents import pdf
from tests.search.library import Library
table._FLUSH_SECONDS = 0
library = Library(pathlib.Path(sys.argv[1]), embedded=sys.argv[1] + "/index")
library.models.hook = lambda: len(library.models.embedded) > 600 and os.kill(os.getpid(), 9)
library.save({str(n): f"Text {n}." for n in range(1000)})
library.index()
"""


def test_an_update_resumes_after_kill_9(library, tmp_path):
    root = Path(__file__).parents[3]
    assert subprocess.run([sys.executable, "-c", _KILLED, tmp_path], cwd=root).returncode == -9
    with pytest.raises(InputError, match="no finished index"):
        check_source(library.settings())
    assert 0 < library.index().embedded < 700
    for backend in open_backends(library.settings()).values():
        assert backend._table.count_rows() == 1000


def test_a_large_index_gets_an_approximate_one_and_stays_right(library, monkeypatch):
    monkeypatch.setattr(table, "LARGE", 300)
    documents = {str(n): f"Note {n} on topic{n % 17} and matter{n % 23}." for n in range(400)}
    library.save(documents)
    library.index()
    library.save(dict(list(documents.items())[1:]) | {"new": DOCUMENTS["bees"]})
    library.index()
    indices = open_backends(library.settings())["dense"]._table.list_indices()
    by_document, index = sorted(indices, key=lambda each: each.columns)
    assert by_document.columns == ["doc_id"]
    assert (index.index_type, index.num_unindexed_rows) == ("IvfRq", 0)
    for alpha in (0, 1):
        assert library.found(DOCUMENTS["bees"], alpha=alpha)[0] == "new"
        assert "0" not in library.found(documents["0"], alpha=alpha)
        assert library.found(documents["1"], alpha=alpha, within=["399"]) == ["399"]


def test_an_index_refuses_another_embedder_or_format(library, tmp_path):
    library.index()
    with pytest.raises(InputError, match="--embedder tests"):
        check_source(library.settings(embedder="intfloat/e5-base-v2"))
    manifest = tmp_path / "index" / "dense.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="has format 99"):
        check_source(library.settings())


def test_an_emptied_index_can_be_filled_again(library):
    library.index()
    assert remove_corpus(library.settings(corpus=str(library.corpus))) == len(DOCUMENTS)
    with pytest.raises(InputError, match="no finished index"):
        check_source(library.settings())
    library.index()
    assert library.found("honey bees")[0] == "bees"


def test_searching_never_writes_a_corpus_into_a_named_index(library):
    with pytest.raises(InputError, match="Both a corpus"):
        prepare(library, index="production")


def test_a_document_whose_reader_crashed_is_tried_again(library):
    async def cut(sources):
        crashed = Cut(problem="its reader crashed", may_pass=True)
        return [
            crashed if each.key == "bees" else Cut("", [Chunk(None, "So.")]) for each in sources
        ]

    settings = library.settings(corpus=str(library.corpus))
    first = asyncio.run(Update(settings, library.models, open_backends(settings), cut=cut).run())
    second = library.index()
    assert (second.updated, second.skipped) == (1, {})
    assert second.state != first.state


def test_unread_pages_stay_listed_until_their_file_changes(library, tmp_path):
    library.corpus = tmp_path / "docs"
    library.corpus.mkdir()
    (library.corpus / "a.pdf").write_bytes(pdf("Hello.", None))
    assert "page 2" in library.index().skipped["a.pdf"]
    (library.corpus / "b.txt").write_text("Bees sing.")
    assert "page 2" in library.index().skipped["a.pdf"]
    (library.corpus / "a.pdf").write_bytes(pdf("Hello.", "Again."))
    assert library.index().skipped == {}


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", "Name the bees."), ("a.jsonl", '{"text": "Name the bees", "gold": "Honey bees"}')],
)
def test_an_index_that_holds_the_questions_is_refused(library, tmp_path, name, content):
    questions = tmp_path / "monday" / name
    questions.parent.mkdir()
    library.index(corpus=str(tmp_path), question_files=[str(questions.parent)])
    questions.write_text(content)
    settings = library.settings().asking(str(questions))
    check_source(settings)
    library.index(corpus=str(tmp_path))
    with pytest.raises(InputError, match=f"holds monday/{name} as a document"):
        check_source(settings)


def test_scans_are_read_again_once_tesseract_is_installed(library, monkeypatch):
    async def cut(sources):
        unread = Cut(problem="reading it needs Tesseract")
        return [unread if each.key == "bees" else Cut("", [Chunk(None, "So.")]) for each in sources]

    installed = "ragenta.workers.io.documents.pdf.ocr.has_tesseract"
    monkeypatch.setattr(installed, lambda: False)
    settings = library.settings(corpus=str(library.corpus))
    asyncio.run(Update(settings, library.models, open_backends(settings), cut=cut).run())
    assert library.index().updated == 0
    monkeypatch.setattr(installed, lambda: True)
    assert library.index().updated == 1


def test_one_document_in_common_does_not_replace_a_corpus_that_is_gone(library, tmp_path):
    library.index()
    library.corpus = library.corpus.rename(tmp_path / "next-year.jsonl")
    library.save({name: f"About {name}." for name in DOCUMENTS} | {"kiln": DOCUMENTS["kiln"]})
    with pytest.raises(InputError, match="To keep both"):
        library.index()
    assert library.index(corpus_name="next").removed == 0
