import json
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.records import Answer, Judgment
from ragenta.workers.storage import lock
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.redaction import redact, redact_values
from ragenta.workers.storage.shards import Shard, ShardSummary, Tally
from ragenta.workers.storage.store import RunStore


def shard_of(*texts):
    answers = [Answer(id=n, question=text, status="answered") for n, text in enumerate(texts)]
    judgment = {"round": 0, "passage_id": "p", "doc_id": "d", "rank": 1, "kept": True}
    records = [(each, [Judgment(id=str(each.id), **judgment)] * (each.id % 2)) for each in answers]
    summary = ShardSummary(tally=Tally.of(answers, {}), run_seconds=1, startup_seconds=0)
    return records, Shard.of(records, summary)


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.service)])
def out(request, tmp_path):
    root = tmp_path if request.param == "folder" else request.getfixturevalue("bucket")
    return f"{root}/run [1]"


@given(st.lists(st.text() | st.text("\n\r\x0b\x1c\x85\u2028\u2029"), min_size=1, max_size=4))
def test_a_shard_gives_back_its_records_and_has_a_line_for_each(texts):
    records, shard = shard_of(*texts)
    assert Shard.from_bytes(shard.to_bytes()).records() == records
    assert [json.loads(line)["question"] for line in shard.lines.decode().splitlines()] == texts


def test_shards_merge_in_order_and_a_damaged_one_counts_as_missing(out):
    store = RunStore(out)
    store.lock.acquire()
    for number in (2, 0, 1):
        store.save_shard(number, shard_of(f"question {number}")[1])
    store.merge(range(3))
    lines = store.folder.read("answers.jsonl").splitlines()
    assert [json.loads(line)["question"] for line in lines] == [f"question {n}" for n in range(3)]

    whole = store.folder.read(".ragenta/shards/000001.zip")
    for damaged in (whole[:-30], b""):
        store.folder.write(".ragenta/shards/000001.zip", damaged)
        assert list(store.summaries()) == [0, 2]
    with pytest.raises(FatalError, match="Shard 1 was damaged"):
        store.merge(range(3))
    assert store.folder.read("answers.jsonl").splitlines() == lines
    store.lock.release()


def test_a_live_process_keeps_the_run_and_a_killed_one_does_not(out):
    holding = "import sys; from ragenta.workers.storage.store import RunStore as R; "
    holding += "store = R(sys.argv[1]); store.lock.acquire(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding, out], **pipes) as holder:
        assert holder.stdout.readline()
        assert RunStore(out).lock.is_held()
        with pytest.raises(InputError, match="is being written by"):
            RunStore(out).lock.acquire()
        holder.kill()
    mine = RunStore(out).lock
    assert not mine.is_held()
    mine.acquire()
    with pytest.raises(InputError):
        RunStore(out).lock.acquire()
    mine.release()
    assert not RunStore(out).lock.is_held()


@pytest.mark.service
def test_another_machines_lease_holds_until_it_runs_out_and_then_its_holder_stops(
    bucket, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "elsewhere")
        first = RunStore(bucket + "/run")
    first.lock.acquire()
    with pytest.raises(InputError, match="on elsewhere"):
        RunStore(bucket + "/run").lock.acquire()

    later = time.time() + lock.LEASE_SECONDS + 1
    monkeypatch.setattr(lock, "time", type("Clock", (), {"time": lambda: later}))
    second = RunStore(bucket + "/run")
    second.lock.acquire()
    with pytest.raises(FatalError, match="taken over"):
        first.save_shard(0, shard_of("late")[1])
    first.lock.release()
    assert second.lock.is_held() and not second.summaries()
    second.lock.release()


@pytest.mark.parametrize("location", ["", "ftp://host/run", "https://host/run"])
def test_other_places_are_refused(location):
    with pytest.raises(InputError, match="folder or under s3://"):
        Folder(location)


def test_redaction(monkeypatch):
    monkeypatch.setenv("PINECONE_API_KEY", "planted-1234")
    monkeypatch.setenv("OPENAI_API_KEY", "EMPTY")
    text = "planted-1234 is EMPTY at https://me:p@ss@host/file?signature=abc now"
    assert redact(text) == "*** is EMPTY at https://***@host/file?*** now"
    arguments = {"vllm_args": {"hf_token": "hf_abc", "max_tokens": 5}}
    assert redact_values(arguments) == {"vllm_args": {"hf_token": "***", "max_tokens": 5}}
