"""`--each`: a grid through Prefect and Ray, and what a repeat of it costs."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from ragenta.flows import watch
from ragenta.flows.backfill import plan_job
from ragenta.flows.backfill.files import find_files
from ragenta.flows.run import run_questions
from ragenta.flows.runtime import stages
from ragenta.flows.runtime.attempt import begin_attempt
from ragenta.flows.runtime.cells import Cells
from ragenta.flows.runtime.summary import summarise
from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.records import Answer
from ragenta.schemas.requests import Usage
from ragenta.submissions.export import export_run
from ragenta.workers.search.opening import named_index
from ragenta.workers.storage.run import Run
from ragenta.workers.storage.shards import Tally
from ragenta.workers.storage.store import RunStore
from tests.fakes import fake_settings
from tests.ragenta.report.runs import save_run

EXAMPLES = Path(__file__).parents[2] / "examples"
LAW = "Which law governs the agreement?"
PAY = "Within how many days must the customer pay each invoice?"


@pytest.fixture
def corpus(tmp_path):
    return shutil.copytree(EXAMPLES / "contracts", tmp_path / "contracts")


@pytest.fixture
def asked(monkeypatch):
    """The cells that have gone through a stage."""
    seen, run_stage = set(), stages.run_stage

    async def noting(stage, state, context):
        seen.add(state.question.id)
        await run_stage(stage, state, context)

    monkeypatch.setattr(stages, "run_stage", noting)
    return seen


def checklist(folder, *questions):
    folder.mkdir(exist_ok=True)
    path = folder / "list.jsonl"
    path.write_text("".join(json.dumps({"question": text}) + "\n" for text in questions))
    return path


def each(corpus, **overrides):
    usual = {"each": "document", "corpus": str(corpus), "method": "rag", "cache": "off"}
    return fake_settings(**usual | {"shard_size": 8} | overrides)


@pytest.mark.cluster
def test_a_grid_grows_by_its_new_cells_alone(shared_session, corpus, tmp_path, asked, monkeypatch):
    def run(*questions):
        asked.clear()
        path = checklist(tmp_path, *questions)
        return run_questions(path, tmp_path / "run", each(corpus), shared_session)

    (corpus / "scan.pdf").write_bytes(b"%PDF-1.4 and nothing more")
    first = run(LAW)
    laws = {answer.within: answer for answer in first.records()}
    assert [answer.id for answer in laws.values()] == [f"0@{name}" for name in sorted(laws)]
    assert "Oregon" in laws["brackwater-freight.md"].answer
    assert laws["scan.pdf"].error.startswith("Could not be read. scan.pdf: damaged")
    for name in ("grid.xlsx", "grid.csv", "grid.parquet"):
        export_run(first, name.partition(".")[2], str(corpus / name))

    # One document comes, one changes and one goes. A question is put first, which moves the ids.
    (corpus / "anvil.md").write_text("This agreement is governed by the law of Maine.")
    (corpus / "tessel-software.md").write_text("This agreement is governed by the law of Utah.")
    (corpus / "scan.pdf").unlink()
    with monkeypatch.context() as patch, pytest.raises(FatalError, match="full"):
        patch.setattr(RunStore, "save_shard", lambda *_: _fail())
        run(PAY, LAW)
    second = run(PAY, LAW)
    names = ["anvil.md", "brackwater-freight.md", "larkfield-catering.md", "tessel-software.md"]
    assert asked == {*(f"0@{name}" for name in names), "1@anvil.md", "1@tessel-software.md"}
    frame = second.grid()
    assert frame["document"].to_list() == names
    assert [text.split()[-1] for text in frame["1"]] == ["Maine.", "Oregon.", "Vermont.", "Utah."]
    for answer in second.records():
        assert {name for passage in answer.passages for name in passage.doc_IDs} == {answer.within}
    for row in second.judgment_rows():
        assert row["id"].partition("@")[2] == row["doc_id"]
    assert set(second.judgments.collect()["id"]) == set(second.answers.collect()["id"])
    assert second.manifest.counts == {"questions": 8, "answered": 8, "abstained": 0, "failed": 0}

    (corpus / "anvil.md").touch()
    assert run(PAY, LAW).manifest == second.manifest and not asked
    with pytest.raises(InputError, match=r"question 1 is reworded or gone.*--overwrite"):
        run(PAY)


@pytest.mark.cluster
def test_a_deadline_leaves_a_record_of_every_cell(shared_session, corpus, tmp_path):
    path, settings = checklist(tmp_path, LAW, PAY), each(corpus, deadline="1s")
    late = run_questions(path, tmp_path / "run", settings, shared_session, started=0)
    assert late.grid("error").rows() == [
        (name, *[stages.TOO_LATE] * 3) for name in sorted(each.name for each in corpus.iterdir())
    ]


def _fail():
    raise FatalError("The disk is full.")


@pytest.mark.cluster
def test_a_schedule_answers_the_new_cells(shared_session, corpus, tmp_path, asked, monkeypatch):
    monkeypatch.setattr("ragenta.flows.session.Session", lambda _: nullcontext(shared_session))
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 0)
    for path in list(corpus.iterdir()):
        folder = corpus / path.name.partition("-")[0]
        folder.mkdir()
        path.rename(folder / path.name)
    inbox, out, settings = tmp_path / "inbox", str(tmp_path / "runs"), each(corpus, each="folder")

    def tick():
        asked.clear()
        return [(job.state, job.left) for job in watch.answer_new_files(str(inbox), out, settings)]

    checklist(inbox, LAW)
    assert tick() == [("finished", 0)] and asked == {"0@brackwater", "0@larkfield", "0@tessel"}
    assert tick() == []
    (corpus / "tessel/addendum.md").write_text("Invoices are sent by post.")
    assert tick() == [("finished", 0)] and asked == {"0@tessel"}

    checklist(inbox, LAW, PAY)
    job = plan_job(find_files(str(inbox), out)[0], out, settings)
    assert (job.questions.count, job.left) == (6, 3)
    assert tick() == [("finished", 0)] and asked == {"1@brackwater", "1@larkfield", "1@tessel"}
    assert len(list(Path(out).glob("list-*/run.json"))) == 2

    # An index alone knows its documents' versions too.
    indexed = fake_settings(each="document", index=named_index(settings).embedded)
    rows = Cells(str(inbox / "list.jsonl"), indexed).grid.rows
    assert len(rows) == len({version for _, version in rows}) == 4


def test_shards_hold_whole_rows_and_only_documents_are_rows(corpus, tmp_path):
    (corpus / "old.pages").write_bytes(b"?")
    (corpus / "Thumbs.db").write_bytes(b"?")
    path = str(checklist(corpus, LAW, PAY, "Who signs?"))
    with begin_attempt(path, str(tmp_path / "run"), each(corpus).asking(path), None) as attempt:
        shards = [attempt.cells.shard(attempt.plan, number) for number in range(2)]
    assert attempt.plan.shards == 2
    assert [cell.within for cell in shards[1]] == [("old.pages",)] * 3 + [
        ("tessel-software.md",)
    ] * 3


def test_what_is_partly_unread_is_never_said_to_state_nothing(corpus, tmp_path, monkeypatch):
    class Backend:
        def documents(self):
            return {"brackwater-freight.md"}

    module = "ragenta.flows.runtime.cells"
    cells = Cells(str(checklist(tmp_path, LAW)), each(corpus))
    monkeypatch.setattr(f"{module}.open_backends", lambda *_: {"dense": Backend()})
    monkeypatch.setattr(
        f"{module}._skipped", lambda _: {"brackwater-freight.md": "page 2 is a scan"}
    )
    cells.note_unread(None)
    silent = Answer(id="", question=LAW, status="abstained", reason="not_stated")
    assert cells.finish(0, silent).error.endswith("brackwater-freight.md: page 2 is a scan")
    assert cells.finish(0, silent).status == "failed"
    assert cells.finish(0, Answer(id="", question=LAW, status="answered")).status == "answered"
    assert cells.finish(1, silent).status == "abstained"


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ({"within": "a.md"}, {}, "has a `within` of its own"),
        ({}, {"each": "folder"}, "no folder of documents"),
        ({}, {"method": "closed-book"}, "--each needs --corpus"),
    ],
)
def test_a_grid_that_cannot_be_made_is_refused(corpus, tmp_path, row, settings, message):
    (tmp_path / "q.jsonl").write_text(json.dumps({"question": LAW} | row))
    with pytest.raises(InputError, match=message):
        run_questions(tmp_path / "q.jsonl", tmp_path / "run", each(corpus, **settings))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("cache", "words"), [("off", "shared with"), (None, "result cache")])
def test_the_summary_names_the_cache_only_where_there_is_one(tmp_path, cache, words):
    answer = Answer(id=0, question=LAW, status="answered", usage=Usage(calls=1, cache_hits=2))
    manifest = Run(save_run(tmp_path / "run", [answer], cache=cache)).manifest
    assert words in dict(summarise("run", manifest, Tally()))["Model calls"]
