"""Orchestration alone: `ragenta run` on an engine that answers at once, at growing sizes.

python -m benchmarks.scale [--sizes 1000 10000 100000]
python -m benchmarks.scale --each 20 --sizes 500 5000

A short run's time varies by a fifth on a shared machine, so each size but the largest is run three
times, and the run with the median time is shown.

With --each, a size is a number of documents, and each is asked so many questions by the method
`rag`: one search of the embedded index and one model call a cell. Indexing counts as start-up.
"""

import argparse
import json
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


def write_grid(folder: Path, documents: int, questions: int) -> list[str]:
    """A corpus and a checklist, as arguments of `ragenta run`."""
    corpus, checklist = folder / f"{documents}-documents", folder / "checklist.jsonl"
    corpus.mkdir(exist_ok=True)
    items = range(questions)
    for number in range(documents):
        clauses = (f"## Clause {n}\n\nThe fee for item{n} is {number + n} pounds." for n in items)
        (corpus / f"{number:06}.md").write_text("\n\n".join([f"# Contract {number}", *clauses]))
    lines = (json.dumps({"question": f"What is the fee for item{n}?"}) for n in items)
    checklist.write_text("\n".join(lines))
    return [str(checklist), "--corpus", str(corpus), "--each", "document", "--method", "rag"]


def measure(folder: Path, size: int, passages: int, each: int | None) -> tuple[int, Run]:
    """Peak memory and the run."""
    if each:
        job = [*write_grid(folder, size, each), "--top-k", str(passages)]
    else:
        job = [write_questions(folder / f"{size}.jsonl", size, passages), "--method", "ragenta"]
    out = tempfile.mkdtemp(dir=folder)
    command = ["run", *job, "--out", out, "--cache", "off"]
    peak = 0
    driver = psutil.Popen(
        [sys.executable, "-m", "ragenta", *command],
        env=os.environ | FAKE_FLAGS | {"RAGENTA_INDEX_CACHE": tempfile.mkdtemp(dir=folder)},
        stdout=subprocess.DEVNULL,
    )
    while driver.poll() is None:
        peak = max(peak, tree_memory(driver))
        with suppress(psutil.TimeoutExpired):
            driver.wait(1)
    run = Run(out)
    assert run.manifest.counts["answered"] == size * (each or 1)
    return peak, run


def working_seconds(run: Run) -> float:
    return run.manifest.seconds - run.manifest.startup_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--passages", type=int, default=5, help="for each question")
    parser.add_argument("--each", type=int, help="questions to ask of each document")
    parser.add_argument("--repeats", type=int, default=3, help="of each size but the largest")
    options = parser.parse_args()
    counted = "Documents" if options.each else "Questions"
    print(f"| {counted} | Seconds | Start-up, apart | Model calls a second | Peak memory |")
    print("| --- | --- | --- | --- | --- |")
    before = None
    with tempfile.TemporaryDirectory() as folder:
        for size in options.sizes:
            repeats = 1 if size == max(options.sizes) else options.repeats
            runs = [
                measure(Path(folder), size, options.passages, options.each) for _ in range(repeats)
            ]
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
