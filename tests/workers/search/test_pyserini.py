"""A Pyserini REST API as the search, and a TREC run file in place of one."""

import asyncio

import pytest

from ragenta.flows.run import run_questions
from ragenta.schemas.errors import InputError, QuestionError, TransientError
from ragenta.schemas.questions import Question
from ragenta.tasks.pipeline import answer_question
from ragenta.tasks.retrieval import HybridRetriever, check_source
from ragenta.tasks.state import Context
from ragenta.workers.storage.plan import Plan, deciding_settings
from tests.fakes import fake_settings
from tests.search.library import DOCUMENTS, Library
from tests.search.pyserini import TOKEN, PyseriniStandIn

SEGMENT = "msmarco_v2.1_doc_51_7#2_16"
LONG = "Rivers flow to the sea. " * 300 + "Otters build holts beside rivers. " + "It rains. " * 300


@pytest.fixture
def server():
    segment = {"title": "Moths", "headings": "Night", "segment": "Moths fly at night."}
    with PyseriniStandIn(DOCUMENTS | {SEGMENT: segment, "long": LONG}) as server:
        yield server


@pytest.fixture
def library(tmp_path, server):
    return Library(tmp_path, pyserini=server.options)


def test_it_finds_texts_segments_and_the_best_part_of_a_long_document(library):
    check_source(library.settings())
    assert library.found("honey bees & hits=0 #" + "蜜" * 5000) == ["bees"]
    assert library.found("nothing matches") == []
    moths = library.search("moths")[0].passage
    assert (moths.doc_id, moths.title, moths.text) == (SEGMENT, "Moths", "Moths fly at night.")
    [otters] = library.search("otters in rivers")
    assert otters.passage.doc_id == "long"
    assert "Otters build" in otters.passage.text and len(otters.passage.text) <= 2000


def test_within_fetches_documents(library):
    named = [SEGMENT, "Ünï/cödé 'id'"]
    assert set(library.found("honey bees", within=named)) == set(named)
    with pytest.raises(QuestionError, match=r"has no document '\.\.'"):
        library.search("bees", within=[".."])


def test_a_fault_is_retried_and_never_passes_as_no_hits(library, server):
    server.inject("/search", lambda _: (429, {"error": "Busy"}, {"retry-after": 0}))
    server.inject("/search", lambda _: (200, "a proxy's page"))
    assert library.found("honey bees") == ["bees"]
    server.inject("/search", lambda _: (500, {"error": "Broken"}), 3)
    with pytest.raises(QuestionError, match="HTTP 500"):
        library.search("honey bees")
    server.inject("", lambda _: (503, {"error": "Down"}), 4)
    with pytest.raises(TransientError, match="HTTP 503"):
        library.search("honey bees")


@pytest.mark.parametrize(
    ("mistake", "stored", "message"),
    [
        ({"api_key": TOKEN + "x"}, "Text.", r"refused the credentials.*Bearer \*\*\*"),
        ({"index": "typo"}, "Text.", "Unable to open index: typo"),
        ({}, {"own": "The first time.", "url": "u"}, "no field `text`.*own, url"),
    ],
)
def test_mistaken_settings_are_refused(library, server, mistake, stored, message):
    server.options |= mistake
    server.documents = {"only": stored}
    with pytest.raises(InputError, match=message):
        check_source(library.settings())


def test_it_cannot_be_written_to(library):
    with pytest.raises(InputError, match="can only be searched"):
        library.index()


@pytest.fixture
def run_file(tmp_path):
    lines = ["7 Q0 tides 3 1.5 r", "7 Q0 kiln 1 12 r", "7 Q0 bees 2 9 r", "8 Q0 gone 1 1 r"]
    (tmp_path / "run.trec").write_text("\n".join(lines))
    return tmp_path / "run.trec"


@pytest.mark.parametrize("source", ["pyserini", "embedded"])
def test_a_run_file_ranks_and_the_index_has_the_texts(library, run_file, tmp_path, source):
    if source == "embedded":
        library = Library(tmp_path, embedded=str(tmp_path / "index"))
        library.index()
    settings = library.settings(method="retrieve", run_file=str(run_file), top_k=2)
    check_source(settings)

    def ask(topic):
        context = Context(settings, library.models, HybridRetriever(settings, library.models))
        return asyncio.run(answer_question(Question(topic, "Spring tides?"), context))

    ranked = [each.passage.text for each in ask(7).current.candidates]
    assert ranked == [DOCUMENTS["kiln"], DOCUMENTS["bees"]]
    assert "The run file ranks 'gone'" in ask(8).answer.error
    assert "has no topic 9" in ask(9).answer.error


def test_a_run_file_that_is_broken_or_changed_is_noticed(library, run_file):
    settings = library.settings(run_file=str(run_file))
    stored = deciding_settings(settings)
    plan = Plan(input_path="q", input_hash="h", questions=1, shard_size=1, settings=stored)
    assert plan.differences("h", settings) == []
    run_file.write_text("7 Q0 bees 1 1 r")
    check_source(settings)
    assert plan.differences("h", settings)[0].startswith("run_file was")

    run_file.write_text("7 Q0 bees 1 1 r\n7 0 bees 1")
    with pytest.raises(InputError, match="line 2: expected topic"):
        check_source(settings)
    with pytest.raises(InputError, match="holds no texts"):
        check_source(fake_settings(run_file=str(run_file)))


@pytest.mark.cluster
def test_a_batch_runs_on_both(library, run_file, tmp_path, shared_session):
    (tmp_path / "topics.jsonl").write_text('{"id": 7, "question": "Why do honey bees dance?"}')
    settings = library.settings(method="rag", run_file=str(run_file), cache="off")
    run = run_questions(tmp_path / "topics.jsonl", tmp_path / "run", settings, shared_session)
    [answer] = run.records()
    assert [each.doc_IDs for each in answer.passages] == [["kiln"], ["bees"], ["tides"]]
    assert TOKEN not in (tmp_path / "run" / "run.json").read_text()
