import asyncio
import pickle
import time

import pytest

from ragenta.flows.runtime import search
from ragenta.schemas.errors import QuestionError
from tests.fakes import fake_settings
from tests.search.library import Library


@pytest.mark.parametrize(("limit", "tasks"), [(10, 1), (80, 4), (1600, 16)])
def test_the_rate_limit_holds_over_all_tasks(monkeypatch, limit, tasks):
    monkeypatch.setattr(search.ray, "cluster_resources", lambda: {"CPU": 256})
    monkeypatch.setattr(search, "driver_import_path", list)
    monkeypatch.setattr(search, "_QUERIES_A_TASK", 1)
    service = {"index": "a", "host": "http://127.0.0.1:1", "queries_per_second": limit}
    settings = fake_settings(index="a", indexes={"a": {"opensearch": service}})
    searcher = search.RaySearch(settings, None, None)
    shared, _ = pickle.loads(searcher._source)
    assert shared.indexes["a"].opensearch.queries_per_second == limit / tasks

    async def at_once(batch):
        return [[] for _ in batch]

    async def ask():
        await asyncio.gather(*(searcher.search("q", 1, None) for _ in range(3 * tasks)))

    monkeypatch.setattr(searcher, "_run_task", at_once)
    began = time.monotonic()
    asyncio.run(ask())
    assert time.monotonic() - began >= 2 * tasks / limit


@pytest.mark.cluster
def test_each_search_of_a_task_keeps_its_own_documents(tmp_path, shared_session):
    library = Library(tmp_path, embedded=str(tmp_path / "index"))
    settings, state = library.settings(cache="off"), library.index().state

    async def ask():
        pool = await shared_session.pool(settings)
        searcher = search.RaySearch(settings, state, pool)
        searches = (searcher.search("bees", 1, pool, each) for each in ([], ["kiln"], ["none"]))
        return await asyncio.gather(*searches, return_exceptions=True)

    [anywhere], [kiln], failure = shared_session.run(ask())
    assert (anywhere.passage.doc_id, kiln.passage.doc_id) == ("bees", "kiln")
    assert isinstance(failure, QuestionError) and "matches no document" in str(failure)
