"""Seeded faults at random points of `ragenta run`. Each round must end as an undisturbed run does.

python -m benchmarks.faults --rounds 100 [--seed 0]

Rounds take turns between MinIO and a small disk. The benchmark moves itself into network and
mount namespaces of its own, so it needs Linux and `unshare`, and infra/install-minio.sh.
"""

import argparse
import io
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
import pyarrow.parquet as pq

from ragenta.workers.storage.store import RunStore
from tests.fakes import FAKE_FLAGS
from tests.faulty import write_questions
from tests.namespace import isolated

if TYPE_CHECKING:
    from benchmarks.faults_rig import Rig

QUESTIONS, SHARD_SIZE = 40, 4
FAULTS = {"s3": ["driver", "actor", "node", "minio"], "disk": ["driver", "actor", "node", "disk"]}
_PATIENCE_SECONDS = 240

# A driver is forked from a process that has done the imports, which halves a round's cost.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["ragenta.cli", "ragenta.flows.runtime.flow", "ragenta.flows.run"]
)


def _drive(arguments: list[str], log: str) -> None:
    from ragenta.cli import main as ragenta

    with Path(log).open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv = ["ragenta", *arguments]
    ragenta()


class Round:
    def __init__(self, rig: "Rig", folder: Path, out: str, expected: dict[str, Any] | None) -> None:
        self.rig, self.store, self.expected = rig, RunStore(out), expected
        self.log, self._calls = folder / "driver.log", folder / "calls.log"
        self.log.write_text("")
        self._calls.write_text("")
        self._arguments = [
            *("run", str(folder / "questions.jsonl"), "--out", out, "--method", "ragenta"),
            *("--engine", "tests.faulty:WaitingEngine", "--model", f"4/0.02{self._calls}"),
            *("--ray-address", rig.ray_address, "--replicas", "2", "--cache", "off"),
            *("--shard-size", str(SHARD_SIZE)),
        ]
        # For each restart of the driver: the calls made until then, and the shards saved.
        self._restarts: list[tuple[int, set[int]]] = []
        self._give_up = time.monotonic() + _PATIENCE_SECONDS
        self._start_driver()

    def calls(self) -> list[int]:
        """The question of each model call so far."""
        return [int(number) for number in self._calls.read_text().split()]

    def wait_for_calls(self, count: int) -> None:
        while len(self.calls()) < count and self.driver.is_alive():
            assert time.monotonic() < self._give_up, "the run is stuck"
            time.sleep(0.01)

    def inject(self, fault: str, chance: random.Random) -> bool:
        """Returns whether it met a run that was still going."""
        pause, choice = chance.uniform(0.5, 3), chance.random()
        if not self.driver.is_alive():
            return False
        if fault == "driver":
            self.driver.kill()
            self._restart()
        elif fault == "actor":
            if not (actors := self.rig.actors()):
                return False
            with suppress(psutil.NoSuchProcess):
                actors[int(choice * len(actors))].kill()
        elif fault == "node":
            self.rig.replace_node()
        elif fault == "minio":
            self.rig.minio.stop()
            time.sleep(pause)
            self.rig.minio.start()
            self._resume_if_refused()
        else:
            with self.rig.full_disk():
                self.driver.join(_PATIENCE_SECONDS)
            if self.driver.exitcode:
                assert "No space left" in self.log.read_text(), "it stopped for another cause"
                self._restart()
        self.check_public_files()
        return True

    def finish(self) -> dict[str, Any]:
        self.driver.join(max(0, self._give_up - time.monotonic()))
        assert self.driver.exitcode == 0, f"the driver's exit status is {self.driver.exitcode}"
        assert "Traceback" not in self.log.read_text()
        assert len(self.store.public_files()) == 4
        for made, saved in self._restarts:
            again = {question // SHARD_SIZE for question in self.calls()[made:]} & saved
            assert not again, f"shards {again} were saved, and then paid for again"
        return self.check_public_files()

    def check_public_files(self) -> dict[str, Any]:
        """Whichever are there are whole and right."""
        names = self.store.folder.names() - {".ragenta"}
        files = {name: self.store.folder.read(name) for name in names}
        found = {name: _contents(name, content or b"") for name, content in files.items()}
        for name, contents in found.items() if self.expected else ():
            assert contents == self.expected[name], f"{name} differs from the undisturbed run's"
        return found

    def _start_driver(self) -> None:
        self._log_start = len(self.log.read_text())
        self.driver = _processes.Process(target=_drive, args=(self._arguments, str(self.log)))
        self.driver.start()

    def _resume_if_refused(self) -> None:
        """A driver that starts while S3 is down refuses --out as unwritable, before any work."""
        while self.driver.is_alive() and not self._has_begun():
            assert time.monotonic() < self._give_up, "the run is stuck"
            time.sleep(0.05)
        if self.driver.exitcode == 2 and not self._has_begun():
            self._restart()

    def _has_begun(self) -> bool:
        return "Loading the models" in self.log.read_text()[self._log_start :]

    def _restart(self) -> None:
        self.driver.join()
        self.check_public_files()
        self._restarts.append((len(self.calls()), set(self.store.summaries())))
        self._start_driver()


def _contents(name: str, content: bytes) -> Any:
    if name == "run.json":
        return json.loads(content)["counts"]
    if name.endswith(".parquet"):
        rows = pq.ParquetFile(io.BytesIO(content)).read().to_pylist()
    else:
        rows = [json.loads(line) for line in content.splitlines()]
    # Equal calls that meet at a replica are paid for once, so `usage` depends on timing.
    return [{key: value for key, value in row.items() if key != "usage"} for row in rows]


def run_rounds(rig: "Rig", folder: Path, rounds: int, seed: int) -> Counter[str]:
    write_questions(folder / "questions.jsonl", QUESTIONS)
    undisturbed = Round(rig, folder, str(rig.disk / "undisturbed"), None)
    played = undisturbed
    landed: Counter[str] = Counter()
    try:
        expected, total = undisturbed.finish(), len(undisturbed.calls())
        assert expected["run.json"]["answered"] == QUESTIONS
        for number in range(seed, seed + rounds):
            chance, place = random.Random(number), "disk" if number % 2 else "s3"
            faults = chance.sample(FAULTS[place], len(FAULTS[place]))
            # From before the first call to after the last, when the files are being written.
            moments = sorted(round(chance.uniform(-0.05, 1.1) * total) for _ in faults)
            out = f"{rig.disk if place == 'disk' else rig.bucket}/round-{number}"
            played, met, began = Round(rig, folder, out, expected), [], time.monotonic()
            for fault, moment in zip(faults, moments, strict=True):
                played.wait_for_calls(moment if moment <= total else total)
                time.sleep(chance.uniform(0, 1.5 if moment <= 0 else 0.1))
                met += [fault] * played.inject(fault, chance)
            played.finish()
            landed.update(met)
            print(
                f"Round {number}, {place}: {', '.join(met)}. {len(played.calls())} calls for "
                f"{total}, {time.monotonic() - began:.0f} s",
                file=sys.stderr,
            )
            played.store.folder.files.rm(played.store.folder.root, recursive=True)
    except AssertionError:
        print(played.log.read_text(), file=sys.stderr)
        raise
    finally:
        played.driver.kill()
    return landed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="the first round's number")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        command = isolated(sys.executable, "-m", "benchmarks.faults", *sys.argv[1:], "--isolated")
        os.execvp(command[0], command)
    from benchmarks.faults_rig import start_rig

    # With few questions in flight, shards are saved all through the run.
    os.environ.update(FAKE_FLAGS, RAGENTA_CONCURRENCY="2")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, start_rig(Path(folder)) as rig:
        landed = run_rounds(rig, Path(folder), options.rounds, options.seed)
    faults = ", ".join(f"{fault} {count}" for fault, count in sorted(landed.items()))
    print(f"{options.rounds} rounds ended as the undisturbed run did. Faults: {faults}.")


if __name__ == "__main__":
    main()
