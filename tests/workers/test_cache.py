import asyncio
import dataclasses
import hashlib
import math

import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import (
    Embed,
    Entail,
    Extract,
    Generate,
    Message,
    Rerank,
    ScoreYesNo,
    Usage,
)
from ragenta.tasks.profiles import with_preload
from ragenta.workers.cache import ResultCache
from ragenta.workers.cache.stores import open_store
from ragenta.workers.host import ModelHost
from tests import fakes
from tests.fakes import fake_settings

CHAT = (
    Message("user", "Passage: Rivers flow to the sea, déjà vu.\nQuestion: Where do rivers flow?"),
)
WRITE = Generate("writer", CHAT, 20)
ENCODER_REQUESTS = [
    Embed(("rivers",), "query"),
    Rerank("rivers", ("Rivers flow.",)),
    Extract("rivers", ("Rivers flow.",)),
    Entail("Rivers flow.", ("Rivers flow fast.",)),
]


def call(cache, *requests):
    async def run():
        host = await ModelHost.start(with_preload(fake_settings(cache=str(cache))))
        return await asyncio.gather(*map(host.call, requests))

    return asyncio.run(run())


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.service)])
def location(request, tmp_path):
    return str(tmp_path) if request.param == "folder" else request.getfixturevalue("bucket")


def test_every_kind_of_reply_comes_back_without_a_model(location, monkeypatch):
    requests = [WRITE, ScoreYesNo("judge", CHAT), *ENCODER_REQUESTS]
    first = call(location, *requests)
    monkeypatch.setattr(ModelHost, "_ask_model", None)
    hits = [dataclasses.replace(reply, usage=Usage(cache_hits=1)) for reply in first[:2]]
    assert call(location, *requests) == hits + first[2:]


def test_the_command_shows_and_clears_only_results(location, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["cache", *arguments, "--cache", location]).output

    call(location, WRITE, Embed(("an index keeps this one",), "passage"))
    bystander = tmp_path / "results-v1" / "00" / "notes.txt"
    bystander.parent.mkdir(parents=True, exist_ok=True)
    bystander.write_text("mine")
    assert ": 1 results" in run()
    assert "Removed 1 results" in run("clear")
    assert call(location, WRITE)[0].usage.calls == 1
    assert bystander.exists()


def test_the_key_holds_all_that_decides_a_reply_and_nothing_else():
    identity = ModelIdentity(name="m", revision="1", engine="e", dtype="int8")
    cache = ResultCache(fake_settings())
    requests = [
        WRITE,
        ScoreYesNo("writer", CHAT),
        dataclasses.replace(WRITE, max_tokens=21),
        dataclasses.replace(WRITE, json_schema={"type": "object"}),
        dataclasses.replace(WRITE, messages=(Message("system", CHAT[0].content),)),
    ]
    keys = [cache.key(identity, request) for request in requests]
    for field in ModelIdentity.model_fields.keys() - {"parameters", "scoring", "context_tokens"}:
        keys.append(cache.key(identity.model_copy(update={field: "other"}), WRITE))
    for change in ({"base_url": "http://127.0.0.1:1"}, {"vllm_args": {"kv_cache_dtype": "fp8"}}):
        keys.append(ResultCache(fake_settings(**change)).key(identity, WRITE))
    assert len(set(keys)) == len(keys)
    elsewhere = dataclasses.replace(WRITE, prefix_key="other")
    assert ResultCache(fake_settings(n=2)).key(identity, elsewhere) == keys[0]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"sea", b"sky")]
)
def test_a_damaged_entry_is_a_miss_and_is_repaired(tmp_path, damage):
    [first] = call(tmp_path, WRITE)
    [entry] = entries(tmp_path)
    entry.write_bytes(damage(entry.read_bytes()))
    assert call(tmp_path, WRITE) == [first]
    assert call(tmp_path, WRITE)[0].usage.cache_hits == 1


def test_failures_are_not_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(fakes.FakeReranker, "run", lambda self, requests: [[math.nan]])
    monkeypatch.setattr(fakes.FakeEngine, "generate", lambda self, request: 1 / 0)
    call(tmp_path, ENCODER_REQUESTS[1])
    with pytest.raises(ZeroDivisionError):
        call(tmp_path, WRITE)
    assert entries(tmp_path) == []


def test_short_lived_writers_keep_the_size_limit(tmp_path):
    settings = fake_settings(cache=str(tmp_path), cache_size_gb=0.02)
    # All in one bucket, whose share is 19 entries.
    keys = ["ab" + hashlib.sha256(bytes([number])).hexdigest()[2:] for number in range(100)]
    for key in keys:
        asyncio.run(open_store(settings).write(key, b"result"))
    assert 10 <= len(entries(tmp_path)) <= 19
    assert asyncio.run(open_store(settings).read(keys[-1])) == b"result"


def test_a_named_cache_must_be_writable_and_the_default_one_need_not(tmp_path, monkeypatch, caplog):
    blocked = tmp_path / "a-file"
    blocked.touch()
    with pytest.raises(InputError, match="Cannot write to the cache"):
        call(blocked, WRITE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    assert call("", WRITE)[0].usage.calls == 1
    assert caplog.text.count("goes on without it") == 1
