"""The index that `corpus` keeps in the cache."""

import asyncio
import os
import stat
from pathlib import Path

import fsspec
import pytest

from ragenta import RAGentA
from ragenta.tasks.indexing import prepare_index
from ragenta.tasks.indexing.update import Update
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.workers.search import table
from ragenta.workers.search.opening import open_backends
from tests.fakes import fake_settings
from tests.search.library import FakeModels

SECRET = "zq7xk9vw"


@pytest.fixture
def docs(tmp_path):
    """So many that the one secret is too small a share for LanceDB to drop it by itself."""
    (tmp_path / "docs").mkdir()
    for number in range(20):
        (tmp_path / f"docs/{number}.txt").write_text(f"Note {number} is public.")
    (tmp_path / "docs/secret.txt").write_text(f"The code is {SECRET}.")
    return tmp_path / "docs"


def settings_for(docs, **more):
    return fake_settings(corpus=str(docs), method="retrieve", cache="off", **more)


def ask(docs, **more):
    with RAGentA(**settings_for(docs, **more).model_dump(exclude_unset=True)) as agent:
        return agent.answer("What is the code?")


def default_cache():
    return Path(os.environ["XDG_CACHE_HOME"], "ragenta/indexes")


def holding_the_secret(cache=None):
    files, root = fsspec.url_to_fs(str(cache or default_cache()))
    files.invalidate_cache()
    return [path for path in files.find(root) if SECRET.encode() in files.cat_file(path)]


@pytest.mark.parametrize("own_place", [False, True])
def test_only_its_owner_can_read_it(docs, tmp_path, own_place):
    cache = tmp_path / "cache" if own_place else default_cache()
    ask(docs, alpha=0, index_cache=str(cache) if own_place else None)
    [index] = cache.iterdir()
    assert stat.S_IMODE(index.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "place", ["folder", "large", pytest.param("s3", marks=pytest.mark.service)]
)
def test_deleted_text_goes(docs, place, request, monkeypatch):
    cache = request.getfixturevalue("bucket") + "/cache" if place == "s3" else None
    if place == "large":
        monkeypatch.setattr(table, "LARGE", 10)
    ask(docs, alpha=0, index_cache=cache)
    assert holding_the_secret(cache)
    (docs / "secret.txt").unlink()
    ask(docs, alpha=0, index_cache=cache)
    assert not holding_the_secret(cache)


def test_it_goes_from_what_other_settings_indexed_too(docs):
    ask(docs)
    ask(docs, chunk_tokens=64)
    (docs / "secret.txt").write_text("The code is gone.")
    ask(docs, alpha=0)
    assert not holding_the_secret()
    assert ask(docs, chunk_tokens=64, alpha=1).passages[0].passage == "The code is gone."


def test_it_goes_with_its_folder(docs):
    ask(docs, alpha=0)
    (docs / "secret.txt").unlink()
    ask(docs.rename(docs.with_name("renamed")), alpha=0)
    assert not holding_the_secret()


def test_it_stays_while_a_run_needs_it(docs):
    from ragenta.tasks.indexing.cache import using_cached_index

    settings = settings_for(docs, alpha=0)
    with using_cached_index(settings):
        state = asyncio.run(prepare_index(settings, FakeModels()))
        (docs / "secret.txt").unlink()
        assert not ask(docs, alpha=0).passages
        [hit] = asyncio.run(HybridRetriever(settings, FakeModels(), state).search("code", 1))
        assert SECRET in hit.passage.text
    assert not holding_the_secret()


def test_an_index_that_the_user_named_outlives_its_corpus(docs):
    settings = settings_for(docs, alpha=0, index=str(default_cache() / "mine"))
    asyncio.run(Update(settings, FakeModels(), open_backends(settings)).run())
    ask(docs.rename(docs.with_name("renamed")), alpha=0)
    assert holding_the_secret(default_cache() / "mine")
