"""`run_questions` through Prefect and Ray, on the shared session."""

import asyncio
import json
import os
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import polars as pl
import pytest
import ray
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.flows.run import run_questions
from ragenta.schemas.errors import FatalError, InputError
from ragenta.workers.io.inputs import check_questions
from ragenta.workers.storage.progress import read_progress
from tests.fakes import FAKE_FLAGS, fake_settings
from tests.faulty import write_questions

pytestmark = pytest.mark.cluster

ENGINE = "tests.faulty:ObedientEngine"
EXAMPLES = Path(__file__).parents[2] / "examples"


def obedient(**overrides):
    usual = {"engine": ENGINE, "method": "ragenta", "cache": "off", "outage_limit": "20s"}
    return fake_settings(**usual | overrides)


@pytest.fixture
def run(shared_session, tmp_path):
    def start(questions, out=tmp_path / "run", **overrides):
        return run_questions(questions, out, obedient(**overrides), shared_session)

    return start


def statuses(run):
    return [answer.status for answer in run.records()]


def shard_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("run/.ragenta/shards/*")}


def prefect_records(out):
    """The last flow run for `out`, and its artifacts."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas import filters

    with get_client(sync_client=True) as client:
        named = filters.FlowRunFilter(name={"any_": [str(out)]})
        flow_run = max(client.read_flow_runs(flow_run_filter=named), key=lambda each: each.created)
        own = filters.FlowRunFilter(id={"any_": [flow_run.id]})
        artifacts = {each.type: each.data for each in client.read_artifacts(flow_run_filter=own)}
    return flow_run, artifacts


def test_a_record_for_each_question_in_order_and_all_of_it_in_prefect(run, tmp_path):
    result = run(write_questions(tmp_path / "q.jsonl", 23), shard_size=5)

    answers = list(result.records())
    assert [answer.id for answer in answers] == list(range(23))
    assert all(f"shade{answer.id} [1]" in answer.answer for answer in answers)
    assert result.answers.collect()["id"].to_list() == [str(n) for n in range(23)]
    assert pl.read_parquet(tmp_path / "run/judgments.parquet").height == 23 * 3
    manifest = result.manifest
    assert manifest.counts == {"questions": 23, "answered": 23, "abstained": 0, "failed": 0}
    assert manifest.usage.calls == sum(cost.usage.calls for cost in manifest.stages.values()) > 0
    assert manifest.models["writer"].name == "fake" and 0 < manifest.engine_busy <= 1
    cores = os.environ.get("OMP_NUM_THREADS") or int(ray.cluster_resources()["CPU"])
    assert manifest.models["writer"].dtype == f"{cores} threads"

    flow_run, artifacts = prefect_records(tmp_path / "run")
    assert flow_run.state.is_completed()
    assert set(flow_run.parameters) == {"questions", "out", "method"}
    assert artifacts["progress"] == 100 and "23 answered" in artifacts["markdown"]


def test_failed_questions_fail_alone_and_only_they_are_tried_again(run, tmp_path):
    (switch := tmp_path / "switch").touch()
    notes = {1: f"REFUSE:{switch}", 9: f"BUG:{switch}"}
    questions = write_questions(tmp_path / "q.jsonl", 12, notes=notes)

    first = list(run(questions).records())
    errors = {answer.id: answer.error for answer in first if answer.status == "failed"}
    assert errors == {1: "Refused.", 9: "ZeroDivisionError: a bug"}
    progress, before = read_progress(tmp_path / "run"), shard_files(tmp_path)
    assert progress.tally.failures == dict.fromkeys(errors.values(), 1)
    assert (progress.finished, progress.running, progress.questions_left(obedient())) == (1, 0, 2)
    assert prefect_records(tmp_path / "run")[0].state.is_failed()

    switch.unlink()
    second = run(questions, shard_size=100)
    assert statuses(second) == ["answered"] * 12
    assert [each for each in second.records() if each.id not in errors] == [
        each for each in first if each.id not in errors
    ]
    assert shard_files(tmp_path)["000001.zip"] == before["000001.zip"]
    judged = second.judgments.collect().filter(round=0)["id"].to_list()
    assert judged == [str(number) for number in range(12) for _ in range(3)]
    assert read_progress(second.location).is_complete(check_questions(questions).hash, obedient())


def test_other_input_or_settings_never_write_over_a_run(run, tmp_path):
    questions = write_questions(tmp_path / "q.jsonl", 9)
    finished_at = run(questions).manifest.finished_at
    (tmp_path / "run/notes.txt").write_text("mine")

    with pytest.raises(InputError, match=r"n was 0\.5 and is now 1\.0"):
        run(questions, n=1)
    with pytest.raises(InputError, match="the questions differ"):
        run(questions, limit=3)
    # No session is needed for a run that is done.
    assert run_questions(questions, tmp_path / "run", obedient(limit=99), object()).manifest
    (tmp_path / "run/answers.jsonl").unlink()
    assert run(questions).manifest.finished_at >= finished_at
    assert len((tmp_path / "run/answers.jsonl").read_text().splitlines()) == 9

    assert statuses(run(questions, limit=3, overwrite=True)) == ["answered"] * 3
    assert list(shard_files(tmp_path)) == ["000000.zip"]
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_a_corpus_is_searched_by_ray_tasks_and_a_changed_one_is_noticed(run, tmp_path):
    (corpus := tmp_path / "docs").mkdir()
    for name, text in {
        "colour.txt": "The colour of item0 is green.",
        "polish.txt": "Ada polishes gadget0 daily.",
        "other.txt": "Nothing here matters.",
    }.items():
        (corpus / name).write_text(text)
    questions = write_questions(tmp_path / "q.jsonl", 1, two_parts=True)

    [answer] = run(questions, corpus=str(corpus), top_k=1).records()
    assert len(answer.follow_ups) == 1
    assert {each.doc_IDs[0] for each in answer.passages} == {"colour.txt", "polish.txt"}

    (corpus / "other.txt").touch()
    assert list(run(questions, corpus=f"{corpus}/", top_k=1).records()) == [answer]
    (corpus / "colour.txt").write_text("The colour of item0 is purple.")
    with pytest.raises(InputError, match="documents in the index have changed"):
        run(questions, corpus=str(corpus), top_k=1)
    [answer] = run(questions, corpus=str(corpus), top_k=1, overwrite=True).records()
    assert "purple" in answer.answer


def test_inside_a_flow_and_under_a_running_loop(run, tmp_path):
    from prefect import flow
    from prefect.runtime import flow_run

    questions = write_questions(tmp_path / "q.jsonl", 2)

    @flow
    def outer():
        return flow_run.id, statuses(run(questions, tmp_path / "child"))

    async def notebook():
        return statuses(run(questions))

    parent, answered = outer()
    assert answered == asyncio.run(notebook()) == ["answered"] * 2
    assert parent and prefect_records(tmp_path / "child")[0].parent_task_run_id


@pytest.mark.service
def test_s3_in_and_out_through_an_outage(run, minio, bucket, tmp_path):
    import s3fs

    (switch := tmp_path / "switch").touch()
    local = write_questions(tmp_path / "q.jsonl", 12, notes={5: f"OUTAGE:{switch}"})
    s3fs.S3FileSystem().put_file(local, f"{bucket}/q.jsonl")

    def interrupt():
        while not (progress := read_progress(f"{bucket}/run")) or progress.tally.done < 8:
            time.sleep(0.05)
        minio.stop()
        switch.unlink()
        time.sleep(3)
        minio.start()

    outage = threading.Thread(target=interrupt, daemon=True)
    outage.start()
    result = run(f"{bucket}/q.jsonl", f"{bucket}/run")
    outage.join()
    assert result.answers.collect()["status"].to_list() == ["answered"] * 12
    with pytest.raises(InputError, match="s3://no-such-bucket"):
        run(local, "s3://no-such-bucket/run")


@pytest.fixture
def command(shared_session, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ragenta.flows.run.Session", lambda _: nullcontext(shared_session))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    variables = {"RAGENTA_ENGINE": ENGINE, "RAGENTA_CACHE": "off", "RAGENTA_OUTAGE_LIMIT": "20s"}
    return lambda *words: CliRunner().invoke(app, ["run", *words], env=FAKE_FLAGS | variables)


def test_the_original_scripts_flags(command, tmp_path):
    write_questions("week.jsonl", 3, notes={2: "REFUSE"})
    original = ("--n", "0.5", "--alpha", "0.65", "--top_k", "2", "--method", "ragenta")

    result = command("--data_file", "week.jsonl", "--output_format", "debug", *original)
    assert result.exit_code == 1 and "2 answered, 0 abstained, 1 failed" in result.stdout
    [debug] = tmp_path.glob("results/week-*/debug.json")
    rows = json.loads(debug.read_text())
    assert [[each["id"] for each in row["judgments"]] for row in rows] == [[n] * 2 for n in "012"]

    result = command(
        *("--single_question", "When did the railway open?", "--corpus", str(EXAMPLES / "docs")),
        *("--output_format", "json", "--output_dir", "elsewhere", *original),
    )
    [saved] = tmp_path.glob("elsewhere/*/answers.json")
    [row] = json.loads(saved.read_text())
    assert result.exit_code == 0 and result.stdout.startswith(row["answer"] + "\n[")


def test_a_question_that_kills_the_engine_fails_alone(run, tmp_path):
    notes = {2: "CRASH", 7: "DIE"}
    answers = list(run(write_questions(tmp_path / "q.jsonl", 10, notes=notes)).records())
    errors = {answer.id: answer.error for answer in answers if answer.status != "answered"}
    assert list(errors) == [2, 7]
    assert "process or node died" in errors[2] and "core has stopped" in errors[7]


def test_searches_stop_at_an_outage_and_a_query_that_kills_the_embedder_fails_alone(run, tmp_path):
    (switch := tmp_path / "switch").touch()
    notes = {0: f"DOWN:{switch}", 3: "SHATTER"}
    source = {"corpus": str(EXAMPLES / "docs"), "embedder": "tests.faulty:FragileEmbedder"}
    options = source | {"method": "retrieve", "outage_limit": "1s"}
    questions = write_questions(tmp_path / "q.jsonl", 6, notes=notes)
    with pytest.raises(FatalError, match="The service is down"):
        run(questions, limit=3, **options)
    switch.unlink()
    assert statuses(run(questions, **options)) == ["answered"] * 3 + ["failed"] + ["answered"] * 2


@pytest.mark.realtime
def test_a_hung_call_times_out_and_a_long_outage_stops_the_run_resumably(run, tmp_path):
    impatient = {"call_timeout": "1s", "outage_limit": "1s"}
    (switch := tmp_path / "switch").touch()
    questions = write_questions(tmp_path / "q.jsonl", 12, notes={11: f"OUTAGE:{switch}"})
    with pytest.raises(FatalError, match="The server is down"):
        run(questions, **impatient)
    progress = read_progress(tmp_path / "run")
    assert (progress.tally.done, progress.tally.failed, progress.finished) == (8, 0, False)
    assert [path.name for path in (tmp_path / "run").iterdir()] == [".ragenta"]
    switch.unlink()
    assert statuses(run(questions, **impatient)) == ["answered"] * 12

    questions = write_questions(tmp_path / "hang.jsonl", 3, notes={1: "HANG"})
    answers = list(run(questions, tmp_path / "hang", **impatient).records())
    assert [answer.status for answer in answers] == ["answered", "failed", "answered"]
    assert "silent for 1s" in answers[1].error


@pytest.mark.realtime
def test_a_deadline_that_cannot_be_met_still_leaves_a_record_for_each(run, tmp_path):
    (switch := tmp_path / "switch").touch()
    questions = write_questions(tmp_path / "q.jsonl", 8, notes={6: f"HANG:{switch}"})
    run(questions, tmp_path / "warm", limit=1)
    began = time.monotonic()
    answers = list(run(questions, deadline="6s").records())
    assert time.monotonic() - began < 8
    assert [answer.id for answer in answers] == list(range(8))
    assert answers[0].status == "answered" and "deadline came before" in answers[6].error


@pytest.mark.realtime
def test_a_deadline_gives_up_work_and_a_run_without_one_redoes_just_that(run, tmp_path):
    questions = write_questions(tmp_path / "q.jsonl", 24, passages=8)
    slow = {"engine": "tests.faulty:WaitingEngine", "model": "1/0.02", "concurrency": 2}
    run(questions, tmp_path / "warm", limit=1, **slow)

    hurried = list(run(questions, deadline="8s", **slow).records())
    assert {answer.status for answer in hurried} == {"answered"}
    kept = [answer for answer in hurried if not answer.gave_up]
    assert 0 < len(kept) < 24
    assert not read_progress(tmp_path / "run").questions_left(obedient(deadline="8s"))

    full = run(questions, **slow)
    assert not any(answer.gave_up for answer in full.records())
    # Every call ever made for this run: the first attempt's, and those of the redone questions.
    redone = [each for each in full.records() if each not in kept]
    paid = sum(answer.usage.calls for answer in [*hurried, *redone])
    assert sum(cost.usage.calls for cost in full.manifest.stages.values()) == paid


def test_a_model_that_cannot_load_is_refused_and_overwrites_nothing(run, tmp_path):
    questions = write_questions(tmp_path / "q.jsonl", 2)
    before = list(run(questions).records())
    with pytest.raises(InputError, match="Cannot load nowhere:Engine"):
        run(questions, engine="nowhere:Engine", overwrite=True)
    assert list(run_questions(questions, tmp_path / "run", obedient()).records()) == before
