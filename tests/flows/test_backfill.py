import datetime
import json
import threading
import time
from contextlib import nullcontext

import fsspec
import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.flows import run, watch
from ragenta.flows.backfill import answer_jobs, plan_job
from ragenta.flows.backfill.estimate import estimate_tokens
from ragenta.flows.backfill.files import find_files, select_files
from ragenta.schemas.errors import FatalError, InputError
from ragenta.workers.storage.run import Run
from tests.fakes import FAKE_FLAGS, fake_settings

SETTINGS = fake_settings(method="rag", cache="off")


def write_questions(path, count=2, town="Givron"):
    row = {"question": f"Where is {town}?", "ctxs": [f"{town} is a commune in France."]}
    with fsspec.open(str(path), "w") as file:
        file.write((json.dumps(row) + "\n") * count)


def ragenta(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], env=FAKE_FLAGS)


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    # The command's own handlers would outlast the test.
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 0)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def sessions(shared_session, monkeypatch):
    """The settings of each session that was opened. All of them are the tests' shared one."""
    opened = []
    monkeypatch.setattr(
        "ragenta.flows.session.Session",
        lambda settings: opened.append(settings) or nullcontext(shared_session),
    )
    return opened


def test_only_question_files_are_found(inbox):
    wanted = ["a.jsonl", "b/c.CSV", "b/d.tsv.gz"]
    ignored = [".a.jsonl", "~$a.xlsx", "a.jsonl.part", "_x/a.csv", "runs/a.csv", "b/answers.jsonl"]
    for name in wanted + ignored:
        write_questions(inbox / name)

    def names(source):
        return [file.name for file in find_files(str(source), str(inbox / "runs"))]

    assert names(inbox) == wanted
    assert names(inbox / "*/*.gz") == ["b/d.tsv.gz"]
    assert names(inbox / "a.jsonl") == ["a.jsonl"]
    with pytest.raises(InputError, match="does not exist"):
        names(inbox / "typo")
    with pytest.raises(InputError, match="another --out"):
        names(inbox / "runs")


def test_a_date_range_includes_both_ends(inbox):
    inside = [
        "2026-03-01.csv",
        "2026/03/02/q.csv",
        "q20260303T1200.csv",
        "year=2026/month=03/day=02/q.csv",
    ]
    for name in [*inside, "2026-02-28.csv", "2026_03_04.csv", "undated.csv", "2026-02-30.csv"]:
        write_questions(inbox / name)
    first, last = datetime.date(2026, 3, 1), datetime.date(2026, 3, 3)
    assert [file.name for file in select_files([str(inbox)], "out", first, last)] == inside
    with pytest.raises(InputError, match="None of the 8 files"):
        select_files([str(inbox)], "out", datetime.date(2027, 1, 1), None)


def test_a_dry_run_counts_and_writes_nothing(inbox):
    write_questions(inbox / "a.jsonl", 3)
    write_questions(inbox / "b.jsonl", 4)
    result = ragenta("backfill", inbox, "--out", inbox.parent / "runs", "--dry-run")
    assert result.exit_code == 0
    assert "7 questions left: about" in result.stdout
    assert not (inbox.parent / "runs").exists()


@pytest.mark.cluster
def test_a_backfill_loads_once_goes_past_a_bad_file_and_skips_what_is_done(inbox, sessions):
    out = inbox.parent / "runs"
    write_questions(inbox / "a.jsonl")
    (inbox / "b.jsonl").write_text("{broken")
    write_questions(inbox / "c.jsonl", town="Vouziers")
    command = ("backfill", inbox, "--out", out, "--method", "rag", "--cache", "off")

    first = ragenta(*command)
    assert (first.exit_code, first.stdout.count("finished"), len(sessions)) == (1, 2, 1)
    assert "b.jsonl, line 1" in first.stderr
    [place] = out.glob("c-*")
    assert str(place) in first.stdout
    assert "Vouziers is a commune" in next(Run(place).records()).answer

    (inbox / "b.jsonl").unlink()
    second = ragenta(*command)
    assert (second.exit_code, second.stdout.count("done before"), len(sessions)) == (0, 2, 1)

    other = ragenta(*command, "--top-k", 3)
    assert other.exit_code == 2
    assert "top_k was 20 and is now 3" in other.stderr

    write_questions(inbox / "d.jsonl", 100)
    jobs = [plan_job(file, str(out), SETTINGS) for file in find_files(str(inbox), str(out))]
    estimate = estimate_tokens(jobs, SETTINGS)
    assert estimate.measured_on == 4
    usage = Run(place).manifest.usage
    assert estimate.prompt_tokens == pytest.approx(100 * usage.prompt_tokens / usage.calls, 0.05)


@pytest.mark.cluster
def test_a_schedule_takes_each_version_of_a_file_once(inbox, sessions):
    out = inbox.parent / "runs"

    def tick(settings=SETTINGS):
        return {
            job.file.name: job.state
            for job in watch.answer_new_files(str(inbox), str(out), settings)
        }

    write_questions(inbox / "a.jsonl")
    (inbox / "0.csv").write_text("no,header\n1,2\n")
    assert tick() == {"0.csv": "refused", "a.jsonl": "finished"}
    assert tick() == {}
    write_questions(inbox / "a.jsonl")
    assert tick(fake_settings(method="main-rag")) == {}
    write_questions(inbox / "a.jsonl", town="Vouziers")
    assert tick() == {"a.jsonl": "finished"}
    assert len(list(out.glob("a-*/run.json"))) == len(sessions) == 2
    (out / ".ragenta" / "seen.json").write_text("damaged")
    assert tick() == {"0.csv": "refused"}


def test_a_file_that_is_still_being_written_waits(inbox, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 1.5)
    (inbox / "a.jsonl").write_text('{"question": "Wh')
    writer = threading.Timer(0.5, write_questions, [inbox / "a.jsonl"])
    writer.start()
    assert watch.answer_new_files(str(inbox), str(inbox.parent / "runs"), SETTINGS) == []
    writer.join()


def test_a_fault_stops_the_backfill_and_a_deadline_is_shared(inbox, monkeypatch):
    deadlines = []

    def run_questions(questions, out, settings, session, like):
        deadlines.append(settings.deadline)
        raise FatalError("The server is down.")

    monkeypatch.setattr("ragenta.flows.session.Session", nullcontext)
    monkeypatch.setattr(run, "run_questions", run_questions)
    monkeypatch.setattr(time, "monotonic", lambda: 1.0)
    write_questions(inbox / "a.jsonl", 1)
    write_questions(inbox / "b.jsonl", 3)
    settings, out = fake_settings(deadline="1h"), str(inbox.parent / "runs")
    jobs = [plan_job(file, out, settings) for file in find_files(str(inbox), out)]
    answer_jobs(jobs, settings)
    assert [(job.state, job.problem) for job in jobs] == [
        ("stopped", "The server is down."),
        ("to do", ""),
    ]
    assert deadlines == ["900s"]


@pytest.mark.service
def test_files_are_found_on_s3_and_a_change_is_noticed(bucket):
    assert find_files(f"{bucket}/inbox", f"{bucket}/runs") == []
    write_questions(f"{bucket}/inbox/2026/a.jsonl")
    write_questions(f"{bucket}/inbox-old/b.jsonl")
    [before] = find_files(f"{bucket}/inbox/", f"{bucket}/runs")
    assert plan_job(before, f"{bucket}/runs", SETTINGS).left == 2
    write_questions(f"{bucket}/inbox/2026/a.jsonl", 3)
    [after] = find_files(f"{bucket}/inbox/*/*.jsonl", f"{bucket}/runs")
    assert before.name == after.name == "2026/a.jsonl"
    assert before.version != after.version
    assert plan_job(after, f"{bucket}/runs", SETTINGS).left == 3
    with pytest.raises(InputError, match="does not exist"):
        find_files("s3://no-such-bucket/inbox", f"{bucket}/runs")


@pytest.mark.cluster
def test_overwrite_redoes_a_finished_file_for_another_server(inbox, tmp_path, sessions):
    write_questions(inbox / "a.jsonl", 1)
    [file] = find_files(str(inbox), out := str(tmp_path / "runs"))
    for server in ("http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"):
        settings = SETTINGS.model_copy(update={"base_url": server, "overwrite": True})
        answer_jobs([job := plan_job(file, out, settings)], settings)
        assert job.is_complete and Run(job.out).manifest.settings["base_url"] == server
