import json
import shutil

import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.cli.run_status import read_status
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Manifest
from ragenta.schemas.requests import Usage
from ragenta.workers.storage.plan import Plan
from ragenta.workers.storage.shards import Shard, ShardSummary, Tally
from ragenta.workers.storage.store import RunStore


def save_run(folder, questions):
    """The first four questions, done in 60 s after 10 s of start-up. Two have failed."""
    answers = [
        Answer(id=0, question="A?", status="answered", usage=Usage(1, 100, 0, 10)),
        Answer(id=1, question="B?", status="abstained"),
        *(Answer(id=id, question="C?", status="failed", error="Too long.") for id in (2, 3)),
    ]
    store = RunStore(folder)
    store.save_plan(
        Plan(input_path="q.jsonl", input_hash="h", questions=questions, shard_size=4, settings={})
    )
    summary = ShardSummary(tally=Tally.of(answers, {}), run_seconds=70, startup_seconds=10)
    store.save_shard(0, Shard.of([(answer, []) for answer in answers], summary))
    return store


def test_an_unfinished_run_shows_its_pace_and_its_failures(tmp_path):
    store = save_run(tmp_path, questions=12)
    shown = CliRunner().invoke(app, ["status", str(tmp_path)]).stdout
    assert "Stopped: 4 of 12 questions (33%)" in shown
    assert "240 questions an hour, about 0:02:00 left" in shown
    assert "2  'Too long.'" in shown

    store.lock.acquire()
    found = json.loads(CliRunner().invoke(app, ["status", str(tmp_path), "--json"]).stdout)
    store.lock.release()
    assert (found["state"], found["failures"]) == ("running", {"Too long.": 2})


def test_a_copy_of_the_public_files_has_the_same_status(tmp_path):
    store = save_run(tmp_path, questions=4)
    store.merge([0])
    store.save_manifest(
        Manifest(
            **{"ragenta_version": "0", "input_path": "q.jsonl", "input_hash": "h", "settings": {}},
            **{"counts": {"questions": 4}, "usage": Usage(), "finished_at": ""},
            **{"seconds": 70, "startup_seconds": 10},
        )
    )
    whole = read_status(str(tmp_path))
    shutil.rmtree(tmp_path / ".ragenta")
    assert whole.state == "finished"
    assert read_status(str(tmp_path)) == whole


def test_a_folder_with_no_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="no run"):
        read_status(str(tmp_path))
