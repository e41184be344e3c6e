"""OpenSearch's faults, and indices that someone else made, on a real server."""

import json
import threading
import time

import pytest

from ragenta.schemas.errors import InputError, QuestionError, TransientError
from ragenta.tasks.retrieval import check_source
from tests.search.library import DOCUMENTS, Library

pytestmark = pytest.mark.service

QUERIES = ["spring tides", "honey bees", "melted sand"]
ALWAYS = 10**6
REJECTED = {"status": 429, "error": {"type": "rejected_execution_exception", "reason": "full"}}
BROKEN = {"status": 500, "error": {"type": "illegal_state_exception", "reason": "broken"}}
NO_HITS = {"hits": {"hits": []}}
SHARD_FAILED = {"_shards": {"total": 2, "successful": 1, "failed": 1, "failures": []}}


@pytest.fixture
def library(on_opensearch):
    on_opensearch.index()
    on_opensearch.healthy = on_opensearch.search_many(QUERIES)
    return on_opensearch


def spoil_second(proxy, item):
    def fault(request):
        status, reply = proxy.answer(request)
        reply["responses"][1] = item
        return status, reply

    return fault


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (BROKEN, "illegal_state_exception: broken"),
        (NO_HITS | SHARD_FAILED, "1 of 2 shards failed"),
        (NO_HITS | {"timed_out": True}, "timed out on the server"),
    ],
)
def test_a_failed_item_is_asked_again_or_named(library, opensearch, item, message):
    opensearch.inject("/_msearch", spoil_second(opensearch, item), ALWAYS)
    assert library.search_many(QUERIES) == library.healthy

    def spoil_bees(request):
        return (
            (item.get("status", 200), item)
            if b"bees" in request.body
            else opensearch.answer(request)
        )

    opensearch.inject("/_search", spoil_bees, ALWAYS)
    first, failed, last = library.search_many(QUERIES)
    assert [first, last] == [library.healthy[0], library.healthy[2]]
    assert isinstance(failed, QuestionError) and message in str(failed)


def test_a_429_and_a_timeout_are_retried(library, opensearch):
    def stall(request):
        time.sleep(2)
        return 500, BROKEN

    opensearch.inject("/_msearch", lambda _: (429, REJECTED))
    opensearch.inject("/_msearch", stall)
    assert library.search_many(QUERIES, search_timeout=1) == library.healthy

    opensearch.inject("search", lambda _: (429, REJECTED), ALWAYS)
    with pytest.raises(TransientError, match="limiting the rate"):
        library.search_many(QUERIES)


def test_a_shard_that_is_really_lost_is_an_outage(on_opensearch, opensearch, opensearch_server):
    name = opensearch.options["index"]
    # The one node may hold only one of the two.
    settings = {"number_of_shards": 2, "routing.allocation.total_shards_per_node": 1}
    http = opensearch_server.http
    http.put(f"/{name}?wait_for_active_shards=0", json={"settings": settings}).raise_for_status()
    while http.get(f"/_cluster/health/{name}").json()["active_shards"] < 1:
        time.sleep(0.05)
    with pytest.raises(TransientError, match="1 of 2 shards failed"):
        on_opensearch.search_many(QUERIES)


def test_a_partial_bulk_is_completed_or_named(on_opensearch, opensearch):
    faults = ALWAYS

    def drop_first(request):
        nonlocal faults
        if b"ragenta-note" in request.body or not faults:
            return opensearch.answer(request)
        faults -= 1
        request.body = request.body.split(b"\n", 2)[2]
        items = opensearch.answer(request)[1]["items"] if request.body else []
        return 200, {"errors": True, "items": [{"index": REJECTED}, *items]}

    opensearch.inject("/_bulk", drop_first, ALWAYS)
    with pytest.raises(TransientError, match="1 records were not stored"):
        on_opensearch.index()
    faults = 1
    assert on_opensearch.index().written == 1
    assert set(on_opensearch.found(" ".join(DOCUMENTS.values()))) == set(DOCUMENTS)


def test_alpha_one_never_calls_it(tmp_path, opensearch):
    library = Library(tmp_path, opensearch=opensearch.options, embedded=str(tmp_path / "index"))
    library.index()
    opensearch.requests.clear()
    check_source(library.settings(alpha=1))
    assert library.search("honey bees", alpha=1)[0].keyword_score is None
    assert not opensearch.requests


@pytest.fixture
def foreign(opensearch, opensearch_server):
    name = opensearch.options["index"]
    lines = [
        line
        for n, text in enumerate(DOCUMENTS.values())
        for line in (
            {"index": {"_id": f"c{n}"}},
            {"body": text, "meta": {"doc": str(n), "odd": n % 2}},
        )
    ]
    opensearch_server.http.post(
        f"/{name}/_bulk?refresh=true",
        content="".join(json.dumps(line) + "\n" for line in lines),
        headers={"content-type": "application/json"},
    ).raise_for_status()
    return opensearch.options | {"text_field": "body", "doc_id_field": "meta.doc"}


def test_an_existing_index_needs_only_settings_and_keeps_its_records(tmp_path, foreign):
    filtered = Library(tmp_path, opensearch=foreign | {"filter": {"term": {"meta.odd": 1}}})
    check_source(filtered.settings())
    assert filtered.found("tides bees glass") == ["1"]
    assert Library(tmp_path, opensearch=foreign).found("tides bees glass", within=["2"]) == ["2"]
    bare = Library(tmp_path, opensearch=foreign | {"doc_id_field": "none"})
    assert bare.found("tides bees glass", within=["c0"]) == ["c0"]

    library = Library(tmp_path, opensearch=foreign)
    library.index()
    library.save({"only": "One document is left."})
    assert library.index().removed == 5
    assert sorted(library.found("tides bees left")) == ["0", "1", "only"]


def test_mistaken_settings_are_refused(tmp_path, foreign):
    for mistake, message in [
        ({"text_field": "text"}, "no field `text`"),
        ({"search_fields": ["body", "titel^2"]}, "no field `titel` to search"),
        ({"filter": {"term": {"meta.odd": 7}}}, "no records that match"),
        ({"filter": {"nonsense": {}}}, "unknown query"),
    ]:
        with pytest.raises(InputError, match=message):
            check_source(Library(tmp_path, opensearch=foreign | mistake).settings())


def test_a_restart_is_waited_out(library, opensearch, opensearch_server):
    opensearch.options["host"] = opensearch_server.url
    opensearch_server.stop()
    restart = threading.Thread(target=opensearch_server.start)
    try:
        with pytest.raises(TransientError, match="cannot be reached"):
            library.search_many(QUERIES)
    finally:
        restart.start()
    try:
        # As a run does it.
        while True:
            try:
                found = library.search_many(QUERIES, search_retries=7)
                break
            except TransientError:
                assert restart.is_alive()
    finally:
        restart.join()
    assert found == library.healthy
