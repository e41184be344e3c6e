"""What a user would build instead: Haystack's hybrid search and reranker, and llama.cpp's server.

    python peer_pipeline.py index CORPUS STORE
    python peer_pipeline.py answer STORE QUESTIONS URL

It runs in the environment of `infra/install-peer.sh`. `answer` prints its seconds after start-up,
and its answers, as JSON.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from haystack import Document
from haystack.components.builders import ChatPromptBuilder
from haystack.components.converters import PyPDFToDocument, TextFileToDocument
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.components.joiners import DocumentJoiner
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers.in_memory import (
    InMemoryBM25Retriever,
    InMemoryEmbeddingRetriever,
)
from haystack.dataclasses import ChatMessage
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.utils import Secret
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersDocumentEmbedder,
    SentenceTransformersTextEmbedder,
)
from haystack_integrations.components.rankers.sentence_transformers import (
    SentenceTransformersSimilarityRanker,
)

EMBEDDER, RERANKER = "intfloat/e5-small-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
SLOTS, CANDIDATES, SHOWN = 8, 20, 3
# Small batches need little padding, and stay in a CPU's cache.
BATCH = 8
PROMPT = """{% for each in documents %}{{ each.meta.title }}: {{ each.content }}

{% endfor %}Answer from these passages, in one sentence.
Question: {{ question }}"""


def read_corpus(corpus: Path) -> list[Document]:
    if corpus.is_file():
        rows = map(json.loads, corpus.read_bytes().splitlines())
        return [Document(content=row["text"], meta={"title": row["title"]}) for row in rows]
    documents = []
    for path in sorted(corpus.iterdir()):
        converter = PyPDFToDocument() if path.suffix == ".pdf" else TextFileToDocument()
        documents += converter.run([path], meta={"title": path.stem})["documents"]
    return DocumentSplitter(split_by="word", split_length=200).run(documents)["documents"]


def index(corpus: str, saved: str) -> None:
    embedder = SentenceTransformersDocumentEmbedder(
        model=EMBEDDER,
        prefix="passage: ",
        meta_fields_to_embed=["title"],
        normalize_embeddings=True,
        batch_size=BATCH,
        progress_bar=False,
    )
    embedder.warm_up()
    store = InMemoryDocumentStore()
    store.write_documents(embedder.run(read_corpus(Path(corpus)))["documents"])
    store.save_to_disk(saved)


def answer(saved: str, questions: str, url: str) -> None:
    store = InMemoryDocumentStore.load_from_disk(saved)
    embedder = SentenceTransformersTextEmbedder(
        model=EMBEDDER, prefix="query: ", normalize_embeddings=True, progress_bar=False
    )
    ranker = SentenceTransformersSimilarityRanker(
        model=RERANKER, top_k=SHOWN, meta_fields_to_embed=["title"], batch_size=BATCH
    )
    generator = OpenAIChatGenerator(
        api_key=Secret.from_token("none"),
        api_base_url=url,
        timeout=3600,
        generation_kwargs={"temperature": 0, "max_tokens": 80},
    )
    for each in (embedder, ranker):
        each.warm_up()
    dense = InMemoryEmbeddingRetriever(store, top_k=CANDIDATES)
    keyword = InMemoryBM25Retriever(store, top_k=CANDIDATES)
    joiner = DocumentJoiner("reciprocal_rank_fusion", top_k=CANDIDATES)
    builder = ChatPromptBuilder([ChatMessage.from_user(PROMPT)], required_variables="*")

    def prompt(question: str) -> list[ChatMessage]:
        found = dense.run(embedder.run(question)["embedding"]), keyword.run(question)
        joined = joiner.run([each["documents"] for each in found])["documents"]
        best = ranker.run(query=question, documents=joined)["documents"]
        return builder.run(documents=best, question=question)["prompt"]

    began = time.monotonic()
    # All searches come first, so that torch's threads and llama.cpp's never fight over the cores.
    lines = Path(questions).read_bytes().splitlines()
    prompts = [prompt(json.loads(line)["question"]) for line in lines]
    with ThreadPoolExecutor(SLOTS) as slots:
        texts = list(slots.map(lambda each: generator.run(each)["replies"][0].text, prompts))
    print(json.dumps({"seconds": time.monotonic() - began, "answers": texts}))


if __name__ == "__main__":
    {"index": index, "answer": answer}[sys.argv[1]](*sys.argv[2:])
