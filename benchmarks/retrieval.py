"""Ranking quality of the keyword side, the dense side and their fusion, scored by ir_measures.

    python -m benchmarks.retrieval CORPUS QUESTIONS [--qrels FILE] [--services]

Without --qrels, each question's `document_ids` are its gold. --services also searches a real
OpenSearch server and the tests' stand-in for Pinecone, which gets the embedded index's vectors.
"""

import argparse
import asyncio
import csv
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import ir_measures
import numpy as np
from ir_measures import RR, R, nDCG

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Hit
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.indexing.update import Update
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.workers.host import ModelHost
from ragenta.workers.io.inputs import read_questions
from ragenta.workers.search.backend import searched_text
from ragenta.workers.search.opening import open_backends

MEASURES = [nDCG @ 10, RR @ 20, R @ 20]
Rankings = dict[str, list[Hit]]


class StoredVectors:
    """Gives passages the vectors that the embedded index holds, so that none is embedded twice."""

    def __init__(self, settings: Settings, host: ModelHost) -> None:
        dense: Any = open_backends(settings)["dense"]
        stored = dense.sample(np.zeros(1), 2**31 - 1)
        self._vectors = {searched_text(passage): vector for passage, vector in stored}
        self._host = host

    async def call(self, request: Any) -> Any:
        if request.kind == "passage" and self._vectors.keys() >= set(request.texts):
            return [self._vectors[text] for text in request.texts]
        return await self._host.call(request)


async def search(settings: Settings, models: Any, queries: dict[str, str]) -> Rankings:
    found = await HybridRetriever(settings, models).search_many([*queries.values()], settings.top_k)
    rankings = {}
    for key, hits in zip(queries, found, strict=True):
        if isinstance(hits, QuestionError):
            raise hits
        rankings[key] = hits
    return rankings


def print_row(name: str, rankings: Rankings, gold: dict[str, dict[str, int]]) -> None:
    run = {}
    for key, hits in rankings.items():
        documents = dict.fromkeys(hit.passage.doc_id for hit in hits)
        run[key] = {doc_id: -float(rank) for rank, doc_id in enumerate(documents)}
    scores = ir_measures.calc_aggregate(MEASURES, gold, run)
    print(f"| {name} |", *(f"{scores[measure]:.3f} |" for measure in MEASURES), flush=True)


async def main(arguments: argparse.Namespace) -> None:
    questions = list(read_questions(arguments.questions))
    gold: dict[str, dict[str, int]] = defaultdict(dict)
    if arguments.qrels:
        rows = csv.reader(Path(arguments.qrels).read_text().splitlines()[1:], delimiter="\t")
        for key, doc_id, relevance in rows:
            gold[key][doc_id] = int(relevance)
    else:
        gold |= {str(each.id): dict.fromkeys(each.fields["document_ids"], 1) for each in questions}
    queries = {str(each.id): each.text for each in questions if str(each.id) in gold}
    gold = {key: gold[key] for key in queries}

    settings = load_settings(corpus=arguments.corpus, method="retrieve")
    host = await ModelHost.start(settings)
    await prepare_index(settings, host)
    print(f"{len(queries)} questions, top_k {settings.top_k}, {host.identities()}", file=sys.stderr)
    print("| Search |", *(f"{measure} |" for measure in MEASURES))
    print("| --- " * (len(MEASURES) + 1) + "|")
    rankings = {}
    for name, alpha in [("Keyword", 0), ("Dense", 1), ("Hybrid", settings.alpha)]:
        rankings[name] = await search(settings.model_copy(update={"alpha": alpha}), host, queries)
        print_row(name, rankings[name], gold)
    if arguments.services:
        await compare_services(settings, host, queries, gold, rankings["Dense"])
    await host.close()


async def compare_services(
    settings: Settings, host: ModelHost, queries: dict[str, str], gold: Any, embedded: Rankings
) -> None:
    from tests.search.opensearch import OpenSearchServer
    from tests.search.pinecone import API_KEY, PineconeStandIn

    models = StoredVectors(settings, host)
    dense: Any = open_backends(settings)["dense"]
    with OpenSearchServer() as opensearch, PineconeStandIn(dense.dimension()) as pinecone:
        services = {
            "opensearch": {"host": opensearch.url, "index": "benchmark"},
            "pinecone": {"host": pinecone.url, "index": "benchmark", "api_key": API_KEY},
        }
        hosted = load_settings(corpus=settings.corpus, index="it", indexes={"it": services})
        await Update(hosted, models, open_backends(hosted)).run()
        rankings = {}
        for name, alpha in [("OpenSearch", 0), ("Pinecone", 1), ("Both services", hosted.alpha)]:
            rankings[name] = await search(hosted.model_copy(update={"alpha": alpha}), host, queries)
            print_row(name, rankings[name], gold)
    same = sum(
        [hit.passage for hit in hits] == [hit.passage for hit in embedded[key]]
        for key, hits in rankings["Pinecone"].items()
    )
    print(f"\nPinecone gives the embedded dense ranking for {same} of {len(queries)} questions.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("questions")
    parser.add_argument("--qrels", help="Gold in BEIR's layout.")
    parser.add_argument("--services", action="store_true")
    asyncio.run(main(parser.parse_args()))
