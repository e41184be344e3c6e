"""Pinecone's faults, and indices that someone else made."""

import asyncio
import json
import random
import threading
import time

import numpy as np
import pytest
from pinecone import Pinecone

from ragenta.schemas.errors import FatalError, InputError, QuestionError, TransientError
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.retrieval import check_source
from tests.fakes import FakeEmbedder
from tests.search.library import DOCUMENTS, Library
from tests.search.pinecone import API_KEY, DocumentsStandIn, PineconeStandIn, refusal

QUERIES = ["spring tides", "honey bees", "melted sand"]
ALWAYS = 10**6
vector_of = FakeEmbedder("fake", None)._vector


@pytest.fixture
def library(on_pinecone):
    on_pinecone.index()
    on_pinecone.healthy = on_pinecone.search_many(QUERIES)
    return on_pinecone


def put_foreign(server, vector=vector_of):
    records = [
        (f"chunk-{n}", vector(text), {"body": text, "source": n, "team": "ab"[n % 2]})
        for n, text in enumerate(DOCUMENTS.values())
    ]
    Pinecone(api_key=API_KEY).index(host=server.url).upsert(vectors=records, namespace="theirs")
    time.sleep(0.15)
    return server.options | {"namespace": "theirs", "text_field": "body", "doc_id_field": "source"}


def test_a_429_is_retried_after_the_pause_it_asks_for(library, pinecone):
    pinecone.inject("/query", lambda _: (*refusal(429, "Slow down"), {"retry-after": 0.3}), times=3)
    began = time.monotonic()
    assert library.search_many(QUERIES) == library.healthy
    assert time.monotonic() - began >= 0.3


def test_an_endless_429_is_an_outage_and_the_sdk_adds_no_retries(library, pinecone):
    pinecone.requests.clear()
    pinecone.inject("/query", lambda _: refusal(429, "Slow down"), ALWAYS)
    with pytest.raises(TransientError, match="limiting the rate"):
        library.search("bees")
    assert len(pinecone.sent_to("/query")) == 3


@pytest.mark.parametrize(
    "reply",
    [
        refusal(429, "Out of units", reason="MONTHLY_LIMIT_EXCEEDED"),
        refusal(429, "You've reached your read unit limit for the current month"),
    ],
)
def test_a_spent_quota_stops_the_run_at_once(library, pinecone, reply):
    pinecone.requests.clear()
    pinecone.inject("/query", lambda _: reply, ALWAYS)
    with pytest.raises(FatalError, match="quota is spent"):
        library.search("bees")
    assert len(pinecone.sent_to("/query")) == 1


def test_a_timeout_is_retried_and_then_named(library, pinecone):
    def stall(request):
        time.sleep(1)
        return pinecone.answer(request)

    pinecone.inject("/query", stall)
    assert library.search_many(QUERIES, search_timeout=0.4) == library.healthy
    pinecone.inject("/query", stall, ALWAYS)
    with pytest.raises(QuestionError, match="timed out"):
        library.search("bees", search_timeout=0.4, search_retries=0)


def test_one_failing_query_fails_alone_even_though_the_other_side_answers(tmp_path, pinecone):
    library = Library(tmp_path, pinecone=pinecone.options, embedded=str(tmp_path / "index"))
    library.index()
    healthy = library.search_many(QUERIES)

    def fail_bees(request):
        poisoned = np.allclose(json.loads(request.body)["vector"], vector_of(QUERIES[1]))
        return refusal(500, "Internal") if poisoned else pinecone.answer(request)

    pinecone.inject("/query", fail_bees, ALWAYS)
    first, failed, last = library.search_many(QUERIES)
    assert [first, last] == [healthy[0], healthy[2]]
    assert isinstance(failed, QuestionError) and "HTTP 500" in str(failed)

    pinecone.requests.clear()
    assert library.found("honey bees", alpha=0) == ["bees"]
    assert not pinecone.requests


def test_a_namespace_that_vanishes_is_not_no_hits(library, pinecone):
    pinecone.namespaces.clear()
    with pytest.raises(QuestionError, match="no records at all"):
        library.search("bees")


def test_a_restart_is_waited_out_and_a_long_one_is_an_outage(library, pinecone):
    pinecone.stop()
    with pytest.raises(TransientError, match="cannot be reached"):
        library.search_many(QUERIES)
    threading.Timer(0.3, pinecone.start).start()
    assert library.search_many(QUERIES, search_retries=12) == library.healthy


def test_a_partial_upsert_is_completed_or_named(on_pinecone, pinecone):
    def keep_half(request):
        fields = json.loads(request.body)
        request.body = json.dumps(fields | {"vectors": fields["vectors"][::2]}).encode()
        return pinecone.answer(request)

    pinecone.inject("/upsert", keep_half, ALWAYS)
    with pytest.raises(TransientError, match="stored only 3 of 5"):
        on_pinecone.index()
    pinecone.heal()
    pinecone.inject("/upsert", keep_half)
    on_pinecone.index()
    assert set(on_pinecone.found("anything")) == set(DOCUMENTS)


def test_large_batches_stay_within_the_limits(on_pinecone, pinecone):
    on_pinecone.save({str(n): f"{n} " + "深" * 3000 for n in range(128)})
    assert on_pinecone.index().written == len(pinecone.namespaces["__default__"]) == 128
    assert len(pinecone.sent_to("/upsert")) > 1


def test_the_rate_limit_holds(library, pinecone):
    pinecone.requests.clear()
    pinecone.options["queries_per_second"] = 40
    library.search_many([f"query {n}" for n in range(30)])
    times = [request.arrived for request in pinecone.sent_to("/query")]
    assert len(times) == 30 and max(times) - min(times) > 0.5


def test_a_wrong_key_is_named_and_never_shown(library, pinecone):
    pinecone.api_key = "rotated"
    with pytest.raises(FatalError, match="refused the credentials") as caught:
        library.search("bees")
    assert API_KEY not in str(caught.value)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_ranking_is_the_embedded_one(tmp_path, metric):
    words = random.Random(0).choices([f"word{n}" for n in range(300)], k=4000)
    texts = [" ".join(words[n * 25 : n * 25 + 10 + n % 15]) for n in range(160)]
    with PineconeStandIn(metric=metric) as server:
        hosted = {"pinecone": {"host": server.url, "index": "test", "api_key": API_KEY}}
        rankings = []
        for backends in (hosted, {"embedded": str(tmp_path / "index")}):
            library = Library(tmp_path, **backends)
            library.save(dict(enumerate(texts[:150])))
            library.index()
            rankings.append(library.search_many(texts[150:], alpha=1))
    for theirs, ours in zip(*rankings, strict=True):
        assert [hit.passage for hit in theirs] == [hit.passage for hit in ours]
        assert [hit.score for hit in theirs] == pytest.approx([h.score for h in ours], abs=1e-4)


def test_an_existing_index_needs_only_settings(tmp_path, pinecone):
    options = put_foreign(pinecone)
    library = Library(tmp_path, pinecone=options | {"filter": {"team": {"$eq": "b"}}})
    assert asyncio.run(prepare_index(library.settings(), library.models)).startswith("dense=")
    assert library.found("honey bees") == ["1", "3"]
    assert library.found("honey bees", within=["3"]) == ["3"]
    with pytest.raises(QuestionError, match="matches no document"):
        library.found("honey bees", within=["2"])


def test_records_of_others_are_never_deleted(tmp_path, pinecone):
    library = Library(tmp_path, pinecone=put_foreign(pinecone))
    library.index()
    library.save({"only": "One document is left."})
    assert library.index().removed == 5
    assert sum(each.startswith("chunk-") for each in pinecone.namespaces["theirs"]) == 5


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"namespace": "typo"}, "Its namespaces: theirs"),
        ({"text_field": "text"}, "no field `text`.*body"),
        ({"filter": {"team": {"$eq": "z"}}}, "match its `filter`"),
        ({"api_key": "env:NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
    ],
)
def test_mistaken_settings_are_refused(tmp_path, pinecone, mistake, message):
    library = Library(tmp_path, pinecone=put_foreign(pinecone) | mistake)
    with pytest.raises(InputError, match=message):
        check_source(library.settings())


def test_another_embedder_is_refused_before_any_work(tmp_path, pinecone):
    library = Library(tmp_path, pinecone=put_foreign(pinecone, lambda text: vector_of(text)[::-1]))
    with pytest.raises(InputError, match="was not built with"):
        asyncio.run(prepare_index(library.settings(), library.models))
    assert asyncio.run(prepare_index(library.settings(check_embedder=False), library.models))

    pinecone.dimension = 768
    pinecone.requests.clear()
    with pytest.raises(InputError, match=r"768 dimensions.*makes 64"):
        library.index()
    assert not pinecone.sent_to("/upsert")


def test_a_document_index_is_found_out_and_checked(tmp_path, pinecone_documents):
    library = Library(tmp_path, pinecone=pinecone_documents.options)
    library.index()
    assert asyncio.run(prepare_index(library.settings(), library.models)).startswith("dense=")

    pinecone_documents.options["text_field"] = "body"
    with pytest.raises(InputError, match=r"no field `body`.*\(text, doc_id\)"):
        check_source(library.settings())

    fields = pinecone_documents.schema
    fields["other"] = fields["embedding"]
    with pytest.raises(InputError, match="Name one as `vector_field`"):
        check_source(library.settings())
    del fields["other"], fields["embedding"]
    with pytest.raises(InputError, match="0 `dense_vector` fields among text"):
        check_source(library.settings())


def test_a_named_vector_field_needs_no_schema(tmp_path, monkeypatch):
    with DocumentsStandIn(metric="euclidean", lag=0) as server:
        monkeypatch.setenv("PINECONE_CONTROLLER_HOST", server.url)
        options = {"host": server.url, "index": "test", "api_key": API_KEY, "namespace": "a/b"}
        library = Library(tmp_path, pinecone=options | {"vector_field": "embedding"})
        library.index()
        assert library.found("honey bees", within=["kiln", "bees"]) == ["bees", "kiln"]
        assert not server.sent_to("/indexes/test")
