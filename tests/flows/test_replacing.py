"""What a resume and --overwrite delete, and what they keep."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.cli.original_script import write_json
from ragenta.flows.run import run_questions
from ragenta.flows.sweep import run_sweep
from ragenta.report import write_report
from ragenta.schemas.errors import InputError
from ragenta.workers.storage.run import Run
from ragenta.workers.storage.store import RunStore
from tests.fakes import FAKE_FLAGS, fake_settings
from tests.faulty import write_questions

FINISHED = Path(__file__).parents[1] / "fixtures/released/finished"
DERIVED = {"answers.json", "debug.json", "report.html"}


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.service)])
def store(request, tmp_path):
    """A finished run, with the debug.json and the report that the release made of it."""
    root = tmp_path if request.param == "folder" else request.getfixturevalue("bucket")
    store = RunStore(f"{root}/run")
    store.folder.files.put(str(FINISHED), store.folder.root, recursive=True)
    store.lock.acquire()
    yield store
    store.lock.release()


@pytest.mark.parametrize("change", [RunStore.reopen, RunStore.clear])
def test_what_was_made_from_the_answers_goes_with_them(store, change):
    write_json(Run(store.folder.location), "answers.json", False)
    assert store.folder.names() >= DERIVED
    change(store)
    assert not store.folder.names() & DERIVED


@pytest.mark.parametrize("change", [RunStore.reopen, RunStore.clear])
def test_a_users_files_of_the_same_names_stay(store, change):
    mine = {
        "answers.json": b'{"mine": true}',
        "debug.json": store.folder.read("debug.json").replace(b"Halloran", b"Holloran"),
        "report.html": b"<p>Mine</p>",
    }
    for name, content in mine.items():
        store.folder.write(name, content)
    change(store)
    assert {name: store.folder.read(name) for name in mine} == mine


def test_a_users_file_is_refused_before_the_run_would_write_over_it(store, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    questions, out = write_questions(tmp_path / "q.jsonl", 1), store.folder.location
    store.folder.write("answers.json", b"[]")
    words = ["run", questions, "--out", out, "--output_format", "json"]
    assert "holds answers.json" in str(CliRunner().invoke(app, words, env=FAKE_FLAGS).exception)

    store.reopen()
    assert not store.foreign_files()
    store.folder.write("answers.jsonl", b'{"mine": true}\n')
    with pytest.raises(InputError, match=r"holds answers\.jsonl, which is not from a run"):
        run_questions(questions, out, fake_settings())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.mark.cluster
def test_overwrite_replaces_a_finished_run_just_when_its_model_is_another(shared_session, tmp_path):
    questions, out = write_questions(tmp_path / "q.jsonl", 1), tmp_path / "run"

    def run(server="http://127.0.0.1:1/v1", **options):
        settings = fake_settings(method="rag", cache="off", base_url=server, **options)
        return run_questions(questions, out, settings, shared_session).manifest

    def pretend_another_model_answered():
        plan = json.loads((out / ".ragenta/plan.json").read_text())
        plan["models"]["writer"]["revision"] = "earlier"
        (out / ".ragenta/plan.json").write_text(json.dumps(plan))

    first = run()
    write_report([str(out)])
    before = contents(out)
    assert run(overwrite=True) == run("http://127.0.0.1:2/v1") == first
    assert contents(out) == before

    pretend_another_model_answered()
    with pytest.raises(InputError, match="the writer was fake@earlier"):
        run("http://127.0.0.1:2/v1")
    second = run(overwrite=True)
    assert second != first and not (out / "report.html").exists()
    assert run("http://127.0.0.1:2/v1", overwrite=True).settings["base_url"].endswith(":2/v1")


def test_a_sweeps_report_goes_when_one_of_its_runs_changes(store, tmp_path, monkeypatch):
    sweep = store.folder.location.removesuffix("/run")
    questions = write_questions(tmp_path / "q.jsonl", 1)
    report = write_report([sweep])
    monkeypatch.setattr("ragenta.flows.sweep.Session", nullcontext)
    for step, stays in ((lambda *_: None, True), (lambda *_: store.clear(), False)):
        monkeypatch.setattr("ragenta.flows.sweep.run_questions", step)
        run_sweep(questions, sweep, {"run": fake_settings()})
        assert store.folder.files.exists(report) == stays
