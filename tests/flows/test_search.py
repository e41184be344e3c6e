import asyncio
import pickle
import time

import pytest

from ragenta.flows.runtime import search
from tests.fakes import fake_settings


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

    async def at_once(queries, top_k):
        return [[] for _ in queries]

    async def ask():
        await asyncio.gather(*(searcher.search("q", 1, None) for _ in range(3 * tasks)))

    monkeypatch.setattr(searcher, "_run_task", at_once)
    began = time.monotonic()
    asyncio.run(ask())
    assert time.monotonic() - began >= 2 * tasks / limit
