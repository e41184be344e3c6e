"""A small corpus that a test can edit, index and search, with a stand-in embedder."""

import asyncio
import json

from ragenta.schemas.errors import QuestionError
from ragenta.tasks.indexing.update import Update
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.workers.search.opening import open_backends
from tests.fakes import FakeEmbedder, fake_settings

DOCUMENTS = {
    "tides": "Spring tides follow the full moon. Neap tides are weaker.",
    "bees": "Honey bees dance to show where flowers grow.",
    "glass": "Glass is made from melted sand, soda and lime.",
    "kiln": "A kiln fires clay until it turns into pottery.",
    "Ünï/cödé 'id'": "Volcanoes erupt when magma rises through the crust.",
}


class FakeModels:
    def __init__(self):
        self.embedded = []
        # Called before each batch of passages.
        self.hook = lambda: None

    async def call(self, request):
        if request.kind == "passage":
            self.hook()
            self.embedded += request.texts
        return FakeEmbedder("fake", None).run([request])[0]


class Library:
    def __init__(self, folder, **backends):
        self.corpus = folder / "corpus.jsonl"
        self.backends = backends
        self.models = FakeModels()
        self.overrides = {"search_backoff": 0.01, "search_retries": 2}
        self.save(DOCUMENTS)

    def settings(self, **overrides):
        own = {"index": "test", "indexes": {"test": self.backends}}
        return fake_settings(**(own | self.overrides | overrides))

    def save(self, documents):
        rows = (
            {"id": key} | (each if isinstance(each, dict) else {"text": each})
            for key, each in documents.items()
        )
        self.corpus.write_text("\n".join(map(json.dumps, rows)))

    def index(self, **overrides):
        settings = self.settings(**({"corpus": str(self.corpus)} | overrides))
        sides = open_backends(settings, unweighted=True)
        return asyncio.run(Update(settings, self.models, sides).run())

    def search_many(self, queries, top_k=5, within=(), **overrides):
        retriever = HybridRetriever(self.settings(**overrides), self.models)
        return asyncio.run(retriever.search_many(queries, top_k, within))

    def search(self, query, top_k=5, **overrides):
        [hits] = self.search_many([query], top_k, **overrides)
        if isinstance(hits, QuestionError):
            raise hits
        return hits

    def found(self, query, top_k=5, **overrides):
        return [hit.passage.doc_id for hit in self.search(query, top_k, **overrides)]
