"""The embedded index at scale: memory while indexing, queries a second, and approximate recall.

    python -m benchmarks.index_scale FOLDER [--passages 100000 1000000]

The corpus is made up: each passage mixes two of 2,000 topics with common words. The stand-in
embedder sums a random vector for each word. FOLDER keeps the corpora and indexes, so a second run
only times the queries.
"""

import argparse
import asyncio
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing.update import Update
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.tasks.retrieval.fusion import DEPTH
from ragenta.tasks.retrieval.hybrid import embed
from ragenta.workers.search.opening import open_backends

DIMENSION, VOCABULARY, TOPICS, WORDS = 384, 50_000, 2_000, 40
TIMED_QUERIES, EXACT_QUERIES = 512, 100


class StandInEmbedder:
    def __init__(self) -> None:
        self._rows = {f"w{number}": number for number in range(VOCABULARY)}
        self._vectors = np.random.default_rng(0).standard_normal((VOCABULARY, DIMENSION), "f4")

    async def call(self, request: Any) -> np.ndarray:
        words = ([self._rows.get(word, 0) for word in set(text.split())] for text in request.texts)
        sums = np.array([self._vectors[rows].sum(axis=0) for rows in words])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def write_corpus(path: Path, passages: int) -> None:
    random = np.random.default_rng(1)
    topics = random.integers(VOCABULARY, size=(TOPICS, 60))
    names = np.array([f"w{number}" for number in range(VOCABULARY)], dtype=object)
    with path.with_suffix(".part").open("w") as lines:
        for start in range(0, passages, 10_000):
            count = min(10_000, passages - start)
            parts = [
                topics[random.integers(TOPICS, size=(count, 1)), random.integers(60, size=shape)]
                for shape in ((count, WORDS // 2), (count, WORDS // 4))
            ]
            # Zipf's law.
            parts.append((VOCABULARY ** random.random((count, WORDS // 4))).astype(int) - 1)
            for number, words in enumerate(names[np.hstack(parts)], start):
                lines.write(json.dumps({"id": number, "text": " ".join(words)}) + "\n")
    path.with_suffix(".part").rename(path)


def build(settings: Settings) -> dict[str, float]:
    """Runs in a process of its own, whose peak memory is then that of indexing."""
    began = time.monotonic()
    asyncio.run(Update(settings, StandInEmbedder(), open_backends(settings)).run())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": time.monotonic() - began, "megabytes": megabytes}


def queries_for(corpus: str) -> list[str]:
    """A quarter of a passage's words."""
    with Path(corpus).open() as lines:
        texts = [json.loads(line)["text"] for line in islice(lines, 2 * TIMED_QUERIES)]
    return [" ".join(text.split()[::4]) for text in texts]


async def queries_a_second(settings: Settings, queries: list[str]) -> float:
    retriever = HybridRetriever(settings, StandInEmbedder())
    await retriever.search_many(queries[TIMED_QUERIES:], settings.top_k)
    began = time.monotonic()
    await retriever.search_many(queries[:TIMED_QUERIES], settings.top_k)
    return TIMED_QUERIES / (time.monotonic() - began)


async def recall(settings: Settings, queries: list[str]) -> float:
    """The share of the exact nearest neighbours that the dense side returns, at its usual depth."""
    limit = DEPTH * settings.top_k
    dense: Any = open_backends(settings)["dense"]
    vectors = await embed(StandInEmbedder(), queries, "query")
    best = np.full((len(queries), limit), -np.inf)
    for batch in dense._table.search().select(["vector"]).limit(None).to_batches():
        stored = batch["vector"].flatten().to_numpy().reshape(-1, DIMENSION)
        best = np.partition(np.hstack([best, vectors @ stored.T]), -limit)[:, -limit:]
    found = np.array([[score for _, score in hits] for hits in dense.search(vectors, limit)])
    return float((found >= best.min(axis=1, keepdims=True) - 1e-6).mean())


def measure(folder: Path, passages: int) -> None:
    corpus, built = folder / f"{passages}.jsonl", folder / f"{passages}.json"
    # A name of this form makes the chunker count words. The vectors come from StandInEmbedder.
    embedder = "benchmarks.index_scale:StandInEmbedder"
    settings = Settings(corpus=str(corpus), index=str(folder / str(passages)), embedder=embedder)
    if not corpus.exists():
        write_corpus(corpus, passages)
    if not built.exists():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            built.write_text(json.dumps(process.submit(build, settings).result()))
    cost, queries = json.loads(built.read_text()), queries_for(str(corpus))
    cells = [f"{passages:,}", f"{cost['seconds']:.0f}", f"{cost['megabytes']:,.0f}"]
    for alpha in (0, 1, settings.alpha):
        rate = asyncio.run(queries_a_second(settings.model_copy(update={"alpha": alpha}), queries))
        cells.append(f"{rate:.0f}")
    cells.append(f"{asyncio.run(recall(settings, queries[:EXACT_QUERIES])):.3f}")
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--passages", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print("| Passages | Indexing, s | Peak MB | Keyword, q/s | Dense, q/s | Hybrid, q/s | Recall |")
    print("| --- " * 7 + "|")
    for size in arguments.passages:
        measure(arguments.folder, size)
