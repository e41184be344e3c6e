"""What every backend must do, alone and mixed with the others.

With PINECONE_TEST_HOST and PINECONE_API_KEY set, `pinecone` is Pinecone's own service.
"""

import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from ragenta.schemas.errors import InputError, QuestionError
from ragenta.tasks.indexing.removal import remove_corpus
from ragenta.tasks.retrieval import check_source
from ragenta.workers.io.corpus.ledger import Ledger
from ragenta.workers.search.backend import BusyError
from ragenta.workers.search.opening import open_backends
from tests.search.documents import pdf
from tests.search.library import DOCUMENTS, Library

BACKENDS = [
    "embedded",
    "pinecone",
    "pinecone_documents",
    pytest.param("opensearch", marks=pytest.mark.service),
]
MIXES = [
    "pinecone+embedded",
    pytest.param("embedded+opensearch", marks=pytest.mark.service),
    pytest.param("pinecone+opensearch", marks=pytest.mark.service),
    pytest.param("s3", marks=pytest.mark.service),
]

STORES = [*BACKENDS, MIXES[-1]]


@pytest.fixture
def hosted_pinecone():
    from pinecone import NotFoundError, Pinecone

    host, namespace = os.environ["PINECONE_TEST_HOST"], f"ragenta-test-{uuid.uuid4().hex}"
    field = os.environ.get("PINECONE_TEST_VECTOR_FIELD")
    yield {"host": host, "index": "test", "namespace": namespace, "vector_field": field}
    for name in (namespace, f"ragenta-notes-{namespace}"):
        with suppress(NotFoundError):
            Pinecone().index(host=host).delete_namespace(name=name)


@pytest.fixture(params=BACKENDS)
def library(request, tmp_path):
    backends = {}
    for name in request.param.split("+"):
        if name == "embedded":
            backends[name] = str(tmp_path / "index")
        elif name == "s3":
            backends["embedded"] = request.getfixturevalue("bucket") + "/index"
        elif name == "pinecone" and "PINECONE_TEST_HOST" in os.environ:
            backends[name] = request.getfixturevalue("hosted_pinecone")
        else:
            backends[name.partition("_")[0]] = request.getfixturevalue(name).options
    return Library(tmp_path, **backends)


def test_each_query_finds_its_document(library):
    library.index()
    queries = ["spring tides moon", "honey bees dance", "magma crust volcanoes"]
    found = library.search_many(queries, top_k=2)
    assert [hits[0].passage.doc_id for hits in found] == ["tides", "bees", "Ünï/cödé 'id'"]
    assert all(hits[0].score == 1 and len(hits) <= 2 for hits in found)


def test_a_passage_keeps_its_text_title_and_page(library):
    row = {"title": "Ναυτίλος submarine", "text": "It dives\ndeep. 深海 🐙", "page": 12}
    library.save(DOCUMENTS | {"42": row})
    library.index()
    passage = library.search("submarine")[0].passage
    assert (passage.doc_id, passage.title, passage.text, passage.page) == ("42", *row.values())


@pytest.mark.parametrize("library", BACKENDS + MIXES, indirect=True)
def test_an_update_writes_what_changed_and_removes_what_is_gone(library):
    first = library.index()
    again = library.index()
    assert (again.updated, again.written, again.removed, again.state) == (0, 0, 0, first.state)

    edited = DOCUMENTS | {"kiln": "A furnace smelts copper."}
    del edited["bees"]
    library.save(edited)
    report = library.index()

    assert (report.documents, report.updated, report.written, report.removed) == (4, 1, 1, 2)
    assert report.state != first.state
    assert library.found("furnace smelts copper")[0] == "kiln"
    texts = {hit.passage.text for hit in library.search("honey bees kiln clay pottery", top_k=20)}
    assert texts <= set(edited.values())


def test_a_stopped_update_goes_on_where_it_was(library, monkeypatch):
    from ragenta.tasks.indexing.update import Update

    library.save(
        {
            "book": " ".join(
                f"Chapter{n} tells of w{n} " + "and so " * 12 + "on." for n in range(300)
            )
        }
    )
    write, calls = Update._write, []

    async def stop_at_the_third(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise MemoryError
        await write(*arguments)

    monkeypatch.setattr(Update, "_write", stop_at_the_third)
    with pytest.raises(MemoryError):
        library.index(chunk_tokens=32)
    if "pinecone" in library.backends:
        # Its listing is only eventually consistent, and what it misses is written again.
        assert 300 - 256 <= library.index(chunk_tokens=32).written <= 300
    else:
        assert library.index(chunk_tokens=32).written == 300 - 256
    assert library.index(chunk_tokens=32).written == 0
    assert len(library.search("tells", top_k=400)) == 300


def test_corpora_in_one_index_leave_each_other_alone(library, tmp_path):
    other = tmp_path / "other.jsonl"
    other.write_text('{"id": "tides", "text": "Glaciers carve valleys."}')
    library.index()
    assert library.index(corpus=str(other)).removed == 0
    library.save({"glass": DOCUMENTS["glass"]})
    library.index()
    assert library.search("glaciers carve valleys")[0].passage.text == "Glaciers carve valleys."

    other.unlink()
    assert remove_corpus(library.settings(corpus=str(other))) == 1
    assert library.found("glaciers valleys glass sand") == ["glass"]


def test_query_syntax_and_long_questions_are_text(library):
    library.index()
    queries = [
        "honey AND NOT bees OR \"dance (flowers* ~2 text:[a TO} \\ / ' ; -- ^",
        "honey bees dance flowers " * 2000,
        "honey bees " * 600
        + " ".join(f"x{n}" for n in range(3000)).replace("x", "x_")
        + " flowers",
        "蜜蜂" * 3000 + "".join(map(chr, range(0x4E00, 0x5E00))) + " honey bees \ud83d",
    ]
    for hits in library.search_many(queries):
        assert "bees" in [hit.passage.doc_id for hit in hits]
    assert all(isinstance(hits, list) for hits in library.search_many(["?!", "the", "\0"]))


def test_an_index_that_is_not_there_is_refused(library):
    with pytest.raises(InputError, match=r"no finished index|no records|not found"):
        check_source(library.settings())


@pytest.mark.parametrize("library", MIXES[:3], indirect=True)
def test_mixed_sides_fuse_their_hits(library):
    library.index()
    hits = library.search("glass melted sand")
    assert (hits[0].passage.doc_id, hits[0].dense_score, hits[0].keyword_score) == ("glass", 1, 1)
    assert len({hit.passage.doc_id for hit in hits}) == len(DOCUMENTS)


@pytest.mark.parametrize("library", STORES, indirect=True)
def test_updates_take_turns(library):
    def other_update():
        with next(iter(open_backends(library.settings()).values())).updating("other"):
            pass

    backend = next(iter(open_backends(library.settings()).values()))
    with backend.updating("corpus"), pytest.raises(BusyError):
        other_update()

    together = threading.Barrier(2)
    with ThreadPoolExecutor() as threads:
        reports = threads.map(lambda _: (together.wait(), library.index())[1], "ab")
        assert sorted(report.written for report in reports) == [0, len(DOCUMENTS)]


@pytest.mark.parametrize("library", STORES, indirect=True)
def test_a_renamed_corpus_replaces_itself_and_no_other(library, tmp_path):
    library.index()
    library.corpus = library.corpus.rename(tmp_path / "renamed.jsonl")
    library.save(DOCUMENTS | {"bees": "Honey is sweet."})
    assert library.index().other_corpora == []
    texts = [hit.passage.text for hit in library.search("honey bees", top_k=20)]
    assert "Honey is sweet." in texts and DOCUMENTS["bees"] not in texts

    # The same ids with other texts may be another corpus, whose file was deleted after indexing.
    library.corpus = library.corpus.rename(tmp_path / "next.jsonl")
    library.save({name: f"About {name}." for name in DOCUMENTS})
    with pytest.raises(InputError, match=r"--name \S+renamed\.jsonl"):
        library.index()
    assert library.index(corpus_name="next").removed == 0


@pytest.mark.parametrize("library", STORES, indirect=True)
def test_unread_pages_stay_listed_until_their_file_changes(library, tmp_path, monkeypatch):
    library.corpus = tmp_path / "docs"
    library.corpus.mkdir()
    (library.corpus / "a.pdf").write_bytes(pdf("Hello.", None))
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "delete_stale", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            library.index()
    assert "page 2" in library.index().skipped["a.pdf"]
    (library.corpus / "b.txt").write_text("Bees sing.")
    report = library.index()
    assert "page 2" in report.skipped["a.pdf"]
    assert (report.updated, report.written, report.removed) == (1, 1, 0)


def put_files(library, files):
    library.corpus = library.corpus.with_name("docs")
    for name, text in files.items():
        (library.corpus / name).parent.mkdir(parents=True, exist_ok=True)
        (library.corpus / name).write_text(text)
    library.index()


def test_a_section_is_matched_and_comes_back_with_the_lines(library):
    text = "# Fares\n\n## Adults\n\nNine pounds.\n\n## Children\n\n- Four pounds\n- Free at noon"
    put_files(library, {"fares.md": text, "other.md": "Trains run daily."})
    for alpha in (0, 1) if "embedded" in library.backends else (0.5,):
        passage = library.search("children", alpha=alpha)[0].passage
        assert (passage.title, passage.section) == ("Fares", "Children")
        assert passage.text == "- Four pounds\n- Free at noon"


def test_copies_of_a_passage_leave_room_for_the_others(library):
    copy = "Refunds take thirty days."
    rows = {f"copy{n}": {"title": f"Client{n}", "text": copy} for n in range(40)}
    library.save(rows | {"other": "Refunds of season tickets are made at the station office."})
    library.index()
    hits = library.search("refunds take thirty days", top_k=2)
    assert (hits[0].passage.text, hits[1].passage.doc_id) == (copy, "other")
    assert set(library.found("refunds take: client3 or client7?", top_k=2)) == {"copy3", "copy7"}


def test_within_is_part_of_the_search(library, monkeypatch):
    odd = "hr/it's [1] 100%.txt"
    small = ["hr/leave.txt", "hr/old/leave.md", odd, "hr2/leave.txt", "cafe\u0301.md"]
    files = {name: f"Notice is given by form {at}." for at, name in enumerate(small)}
    files |= {f"big/{n}.txt": f"The notice period is {n} days." for n in range(40)}
    put_files(library, files | {"hr/broken.pdf": "no PDF"})

    def found(*within):
        return set(library.found("the notice period in days", top_k=4, within=within))

    assert found("hr/leave.txt") == {"hr/leave.txt"}
    assert found(odd, "café.md") == {odd, small[-1]}
    assert found("hr") == found("./hr/") == found("hr/*") == set(small[:3])
    assert found("hr*/leave.txt") == {"hr/leave.txt", "hr2/leave.txt"}
    assert found("*.md") == {"hr/old/leave.md", small[-1]}
    with pytest.raises(QuestionError, match="matches no document"):
        found("hr", "x' OR '1'='1")
    with pytest.raises(QuestionError, match=r"could not be read. hr/broken.pdf: damaged"):
        found("hr/broken.pdf")

    monkeypatch.setattr("ragenta.workers.search.backend._IDS_A_FILTER", 15)
    assert library.found("notice period 37 days", within=["big", "hr"])[0] == "big/37.txt"
