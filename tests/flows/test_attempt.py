"""What is refused before Prefect, Ray or a model starts."""

import os

import pytest

from ragenta.flows.run import run_questions
from ragenta.schemas.errors import InputError
from ragenta.workers.storage.store import RunStore
from tests.fakes import fake_settings
from tests.faulty import write_questions


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ragenta.flows.run.Session", lambda _: pytest.fail("A session started."))
    write_questions("q.jsonl", 2)

    def attempt(questions="q.jsonl", out="run", **overrides):
        with pytest.raises(InputError) as refused:
            run_questions(questions, out, fake_settings(**overrides))
        return str(refused.value)

    return attempt


def test_bad_input_leaves_no_folder(refusal, tmp_path):
    (tmp_path / "bare.txt").write_text("Why?\n")
    (tmp_path / "broken.jsonl").write_text('{"question": "Why?"}\n{"question": \n')
    assert "no passages to answer from" in refusal("bare.txt")
    assert "line 2" in refusal("broken.jsonl", limit=1)
    assert "missing" in refusal(corpus="missing")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("out", ["q.jsonl", "q.jsonl/run", "/proc/run", "s3://bucket/run"])
def test_an_unwritable_out(refusal, out):
    assert f"Cannot use {out}" in refusal(out=out)


@pytest.mark.parametrize("name", ["answers.jsonl", "run.json", "answers.json", "debug.json"])
def test_someone_elses_file_is_never_overwritten(refusal, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert f"holds {name}, which is not from a run" in refusal(out=".", overwrite=True)
    assert sorted(os.listdir(tmp_path)) == sorted([name, "q.jsonl"])  # noqa: PTH208


def test_a_second_process_is_refused(refusal):
    store = RunStore("run")
    store.lock.acquire()
    assert "being written by another process" in refusal()
    store.lock.release()
