"""The command as a process: what it contacts, what it prints and what it leaves behind."""

import ipaddress
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import psutil
import pytest

from ragenta.workers.cluster.janitor import is_alive
from ragenta.workers.storage.progress import read_progress
from tests.fakes import FAKE_FLAGS
from tests.faulty import write_questions
from tests.minio import find_minio
from tests.namespace import can_isolate, isolated

pytestmark = pytest.mark.cluster
needs_namespace = pytest.mark.skipif(not can_isolate(), reason="`unshare` is missing or forbidden")

ROOT = Path(__file__).parents[2]
KEY = "sk-planted-0123456789"


def ragenta_run(*arguments, python=sys.executable):
    return [str(python), "-m", "ragenta", "run", *map(str, arguments)]


@contextmanager
def started(command, folder, **variables):
    own = {"PYTHONPATH": str(ROOT), "RAGENTA_ENGINE": "tests.faulty:ObedientEngine"}
    process = psutil.Popen(
        command,
        cwd=folder,
        env=os.environ | FAKE_FLAGS | own | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()


def wait_for_saved(process, out, count):
    while not (progress := read_progress(out)) or progress.tally.done < count:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)


def lines_until(process, *wanted):
    shown = ""
    while not all(text in shown for text in wanted):
        line = process.stdout.readline()
        assert line, shown
        shown += line
    return shown


def survivors(processes, seconds):
    give_up = time.monotonic() + seconds
    while (alive := list(filter(is_alive, processes))) and time.monotonic() < give_up:
        time.sleep(0.1)
    return alive


def listening_addresses(process):
    """Of every socket in the process's network namespace."""
    for table in ("tcp", "tcp6"):
        for line in Path(f"/proc/{process.pid}/net/{table}").read_text().splitlines()[1:]:
            _, local, _, state, *_ = line.split()
            if state == "0A":
                words = re.findall(".{8}", local.split(":")[0])
                yield ipaddress.ip_address(b"".join(bytes.fromhex(word)[::-1] for word in words))


def is_loopback(address):
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@needs_namespace
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_run_stays_on_loopback_and_ctrl_c_leaves_nothing(tmp_path):
    write_questions(tmp_path / "q.jsonl", 8, notes={7: "HANG"})
    # A user's own modules must not shadow the product's.
    (tmp_path / "tasks.py").write_text("raise SystemExit('shadowed')")
    run = ragenta_run("q.jsonl", "--out", "run", "--corpus", ROOT / "examples/docs", "--method=rag")
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", "trace", "-e", "signal=none"]
    strace += ["-e", "trace=connect,sendto,sendmsg,sendmmsg", "-s", "0"]
    with started(isolated(*strace, *run), tmp_path, RAGENTA_ABSTAIN="false") as process:
        wait_for_saved(process, tmp_path / "run", 4)
        listening, family = list(listening_addresses(process)), process.children(recursive=True)
        # As a terminal does it. strace ignores the signal, and lasts until all that it traces end.
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 1
    assert output.endswith(f"To resume: ragenta {' '.join(run[3:])}\n")
    assert "Traceback" not in output and not survivors(family, 0)

    assert len(listening) >= 3 and all(map(is_loopback, listening))
    trace = (tmp_path / "trace").read_text()
    tried = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace))
    assert tried and all(is_loopback(ipaddress.ip_address(address)) for address in tried), tried
    assert "htons(53)" not in trace


def test_kill_9_leaves_no_process_or_lock_and_a_planted_key_is_nowhere(tmp_path):
    (switch := tmp_path / "switch").touch()
    write_questions(tmp_path / "q.jsonl", 8, notes={0: "SHOUT", 1: "LEAK", 7: f"HANG:{switch}"})
    (tmp_path / "config.yaml").write_text(
        f"indexes: {{unused: {{pinecone: {{index: docs, api_key: {KEY}}}}}}}"
    )
    run = ragenta_run("q.jsonl", "--out", "run", "--method", "ragenta")
    keys = {"OPENAI_API_KEY": KEY, "HF_TOKEN": "hf_planted_0123456789"}
    with started([*run, "--verbose"], tmp_path, **keys) as process:
        shown = lines_until(process, "The engine shouts ***", "Finished in state Completed")
        wait_for_saved(process, tmp_path / "run", 4)
        family = process.children(recursive=True)
        # Prefect's database and Ray's logs, while they are there.
        arguments = " ".join(word for each in family for word in each.cmdline())
        [ray_folder] = set(re.findall(r"/\S*?/ragenta-\w+(?=/ray/session)", arguments))
        assert stat.S_IMODE(Path(ray_folder).stat().st_mode) == 0o700
        [prefect_folder] = {
            each.cwd() for each in family if "prefect_server" in str(each.cmdline())
        }
        files = [*Path(ray_folder).rglob("*"), *Path(prefect_folder).glob("*")]
        assert not [path for path in files if path.is_file() and KEY.encode() in path.read_bytes()]
        process.kill()
        assert not survivors(family, 20)
        assert "planted" not in shown + process.stdout.read()
    assert not Path(prefect_folder).exists() and not Path(ray_folder).exists()

    switch.unlink()
    with started(run, tmp_path, OPENAI_API_KEY=KEY) as process:
        output, _ = process.communicate(timeout=200)
    assert process.returncode == 1 and "7 answered, 0 abstained, 1 failed" in output
    ours = "Loading|Answering|Writing|Questions|Model calls|Tokens|Time|Failed|Answers|Run it again"
    assert [line for line in output.splitlines() if not re.match(ours, line)] == []
    written = [(tmp_path / "run" / name).read_text() for name in ("answers.jsonl", "run.json")]
    errors = pl.read_parquet(tmp_path / "run/answers.parquet")["error"].drop_nulls().to_list()
    assert errors == ["ValueError: bad key ***"] and KEY not in "".join([output, *written])


@needs_namespace
@pytest.mark.service
@pytest.mark.skipif(not find_minio(), reason="MinIO is not installed: run infra/install-minio.sh")
def test_two_rounds_of_faults_end_as_an_undisturbed_run():
    command = [sys.executable, "-m", "benchmarks.faults", "--rounds", "2"]
    with started(command, ROOT) as process:
        output, _ = process.communicate(timeout=500)
    assert process.returncode == 0 and "2 rounds ended as the undisturbed run did" in output, output
