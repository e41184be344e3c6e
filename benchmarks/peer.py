"""The default method beside what a user would build instead, on the same models and questions.

    infra/install-peer.sh
    python -m benchmarks.peer --data DATA --gguf granite-4.0-350m-Q8_0.gguf

The peer is `peer_pipeline.py`. Each side indexes and answers in new processes, with no cache of
results. Run `make example` first, so that the models are downloaded and rounded.
"""

import argparse
import json
import os
import random
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.answering import CORPORA, is_right
from benchmarks.scale import tree_memory
from ragenta.schemas.records import Answer
from ragenta.workers.storage.run import Run

ROOT = Path(__file__).parents[1]
PEER = [ROOT / ".tools/peer/bin/python", "-P", ROOT / "benchmarks/peer_pipeline.py"]
OURS = [sys.executable, "-m", "ragenta"]


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    output: str


@dataclass
class Side:
    """Totals over some jobs."""

    indexing: float = 0
    answering: float = 0
    right: int = 0
    questions: int = 0
    peak_bytes: int = 0

    def add(self, indexing: float, answering: float, answers: list[Answer], peak: int) -> None:
        self.indexing += indexing
        self.answering += answering
        self.right += sum(is_right(answers))
        self.questions += len(answers)
        self.peak_bytes = max(self.peak_bytes, peak)


def timed(*command: object, beside: psutil.Process | None = None) -> Finished:
    began, peak = time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output)
        while process.poll() is None:
            peak = max(peak, sum(tree_memory(each) for each in (process, beside) if each))
            with suppress(psutil.TimeoutExpired):
                process.wait(2)
        if process.returncode:
            sys.exit(f"Failed: {command}")
        output.seek(0)
        return Finished(time.monotonic() - began, peak, output.read())


@contextmanager
def llama_server(program: Path, model: Path) -> Iterator[tuple[psutil.Process, str]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    tuning = f"-np 8 -c 16384 -fa on -t {os.cpu_count()} --cache-ram 0 --offline --log-disable"
    server = psutil.Popen([program, "-m", model, "--port", str(port), *tuning.split()])
    try:
        while server.poll() is None:
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/models", trust_env=False).is_success:
                    break
            time.sleep(0.2)
        yield server, url
    finally:
        server.terminate()
        server.wait()


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options, self._folder = options, folder

    def wiki(self) -> tuple[Path, Path]:
        """The last questions, and a corpus of their gold passages filled up at random."""
        questions = self._rows("wiki/questions.jsonl")[-self._options.questions :]
        gold = {name for row in questions for name in row["document_ids"]}
        passages = self._rows("wiki/corpus.jsonl")
        random.Random(0).shuffle(passages)
        passages.sort(key=lambda row: row["id"] not in gold)
        return self._save(questions), self._save(passages[: self._options.passages])

    def documents(self) -> Iterator[tuple[Path, Path]]:
        for file in ("filings/questions.jsonl", "questionnaire/gold.jsonl"):
            rows, name = self._rows(file), file.partition("/")[0]
            yield self._save(rows[len(rows) // 2 :]), self._options.data / name / CORPORA[name]

    def compare(self, jobs: Sequence[tuple[Path, Path]]) -> tuple[Side, Side]:
        peer, ours = Side(), Side()
        for questions, corpus in jobs:
            self._run_peer(questions, corpus, peer)
            self._run_ours(questions, corpus, ours)
        return peer, ours

    def ask(self, questions: Path, corpus: Path) -> Finished:
        """The median of the first three questions, each in a new process."""
        texts = [json.loads(line)["question"] for line in questions.read_bytes().splitlines()[:3]]
        runs = [timed(*OURS, "ask", text, *self._flags(corpus)) for text in texts]
        return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]

    def _run_peer(self, questions: Path, corpus: Path, side: Side) -> None:
        store = self._folder / "store.json"
        indexing = timed(*PEER, "index", corpus, store)
        with llama_server(self._options.llama_server, self._options.gguf) as (server, url):
            finished = timed(*PEER, "answer", store, questions, url, beside=server)
        result = json.loads(finished.output)
        rows = map(json.loads, questions.read_bytes().splitlines())
        answers = [
            Answer(id=k, question=row["question"], status="answered", answer=text, input=row)
            for k, (row, text) in enumerate(zip(rows, result["answers"], strict=True))
        ]
        side.add(indexing.seconds, result["seconds"], answers, finished.peak_bytes)

    def _run_ours(self, questions: Path, corpus: Path, side: Side) -> None:
        indexing = timed(*OURS, "index", corpus, "--to", self._index(corpus))
        out = tempfile.mkdtemp(dir=self._folder)
        finished = timed(*OURS, "run", questions, "--out", out, *self._flags(corpus))
        run = Run(out)
        answering = run.manifest.seconds - run.manifest.startup_seconds
        side.add(indexing.seconds, answering, list(run.records()), finished.peak_bytes)

    def _flags(self, corpus: Path) -> list[object]:
        return ["--index", self._index(corpus), "--cache", "off", "--device", "cpu"]

    def _index(self, corpus: Path) -> Path:
        return self._folder / f"{corpus.stem}-index"

    def _rows(self, file: str) -> list[dict]:
        return list(map(json.loads, (self._options.data / file).read_bytes().splitlines()))

    def _save(self, rows: list[dict]) -> Path:
        path = Path(tempfile.mkdtemp(dir=self._folder), "rows.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path


def report(name: str, peer: Side, ours: Side) -> None:
    times = {"Answering, start-up aside": "answering", "Indexing, with start-up": "indexing"}
    for label, field in times.items():
        theirs, own = getattr(peer, field), getattr(ours, field)
        print(f"| {name} | {label} | {theirs:.0f} s | {own:.0f} s, {theirs / own:.1f}× |")
    right = " | ".join(f"{each.right} of {each.questions}" for each in (peer, ours))
    peaks = " | ".join(f"{each.peak_bytes / 1e9:.1f} GB" for each in (peer, ours))
    print(f"| {name} | Right answers | {right} |\n| {name} | Peak memory | {peaks} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--gguf", type=Path, required=True, help="the default writer, in Q8_0")
    parser.add_argument(
        "--llama-server", type=Path, default=ROOT / ".tools/llama.cpp/bin/llama-server"
    )
    parser.add_argument("--questions", type=int, default=80)
    parser.add_argument("--passages", type=int, default=1000)
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(parser.parse_args(), Path(folder))
        print("| Data | Measure | Haystack and llama.cpp | RAGentA Batch |\n" + "| --- " * 4 + "|")
        wiki = benchmark.wiki()
        report("Wikipedia", *benchmark.compare([wiki]))
        ask = benchmark.ask(*wiki)
        cost = f"{ask.seconds:.0f} s, {ask.peak_bytes / 1e9:.1f} GB"
        print(f"| Wikipedia | `ask`, from a cold process | | {cost} |")
        report("Documents", *benchmark.compare(list(benchmark.documents())))


if __name__ == "__main__":
    main()
