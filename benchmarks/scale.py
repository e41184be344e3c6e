"""Orchestration alone: `ragenta run` on an engine that answers at once, at growing sizes.

python -m benchmarks.scale [--sizes 1000 10000 100000]

A short run's time varies by a fifth on a shared machine, so each size but the largest is run three
times, and the run with the median time is shown.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from ragenta.workers.storage.run import Run
from tests.fakes import FAKE_FLAGS
from tests.faulty import write_questions


def tree_memory(process: psutil.Process) -> int:
    """Of a process and all its descendants, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                memory = each.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
    return total


def measure(folder: Path, size: int, passages: int) -> tuple[int, Run]:
    """Peak memory and the run."""
    questions = write_questions(folder / f"{size}.jsonl", size, passages)
    out = tempfile.mkdtemp(dir=folder)
    command = ["run", questions, "--out", out, "--method", "ragenta", "--cache", "off"]
    peak = 0
    driver = psutil.Popen(
        [sys.executable, "-m", "ragenta", *command],
        env=os.environ | FAKE_FLAGS,
        stdout=subprocess.DEVNULL,
    )
    while driver.poll() is None:
        peak = max(peak, tree_memory(driver))
        with suppress(psutil.TimeoutExpired):
            driver.wait(1)
    run = Run(out)
    assert run.manifest.counts["answered"] == size
    return peak, run


def working_seconds(run: Run) -> float:
    return run.manifest.seconds - run.manifest.startup_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--passages", type=int, default=5, help="for each question")
    options = parser.parse_args()
    print("| Questions | Seconds | Start-up, apart | Model calls a second | Peak memory |")
    print("| --- | --- | --- | --- | --- |")
    before = None
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            repeats = 1 if size == max(options.sizes) else 3
            runs = [measure(Path(folder), size, options.passages) for _ in range(repeats)]
            peak, run = sorted(runs, key=lambda each: working_seconds(each[1]))[repeats // 2]
            manifest, seconds = run.manifest, working_seconds(run)
            rate = manifest.usage.calls / seconds
            slower = f" ({seconds / before[0]:.1f}×)" if before else ""
            larger = f" ({peak / before[1]:.2f}×)" if before else ""
            print(
                f"| {size:,} | {seconds:.1f}{slower} | {manifest.startup_seconds:.0f} "
                f"| {rate:,.0f} | {peak / 1e6:,.0f} MB{larger} |",
                flush=True,
            )
            before = seconds, peak


if __name__ == "__main__":
    main()
