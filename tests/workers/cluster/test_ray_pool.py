"""Which model the replicas get and where they go, on stand-ins for Ray's nodes and their GPUs."""

import asyncio
from types import SimpleNamespace

import pytest

from ragenta.flows.runtime.attempt import Attempt
from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings
from ragenta.tasks.profiles import with_preload
from ragenta.workers.cluster import ray_pool
from ragenta.workers.engines.defaults import CPU_MODEL, GPU_MODELS
from ragenta.workers.hardware import Gpus
from tests.gpus import OLD_DRIVER, cards, install_gpus

FALCON_10B, FALCON_7B, FALCON_3B = GPU_MODELS
HEAD = {"CPU": 4}


def worker(size, gpus=1):
    return {"CPU": 8, "GPU": gpus, f"accelerator_type:{size}": 1, "size": size}


@pytest.fixture
def start(monkeypatch):
    """Returns the replicas of a pool. One of `later` joins at each of its waits for a node."""

    def run(nodes, later=(), is_cluster=True, autoscales=False, resumed=None, **settings):
        nodes, later, replicas = list(nodes), list(later), []

        class Replica:
            load = busy_seconds = 0

            def __init__(self, settings, placement):
                self.settings, self.gpus = settings, placement.gpus
                replicas.append(self)

            async def start(self):
                nodes.extend(later)
                expected = len(replicas) + len(later)
                later.clear()
                while len(replicas) < expected:
                    await asyncio.sleep(0)

            async def serve(self):
                await asyncio.Event().wait()

            async def identities(self):
                return {"writer": ModelIdentity(name="", engine="vllm", context_tokens=20_000)}

            def stop(self, cause):
                pass

        async def probe(settings, gpus, kind=None):
            if not kind:
                nodes.append(later.pop(0) if later else await asyncio.Event().wait())
            return cards(next(each for each in nodes if kind in each)["size"]) if kind else Gpus()

        async def use():
            pool = ray_pool.RayPool(Settings(**settings), with_preload, is_cluster, resumed)
            try:
                await pool.pick()
                await pool._keepers[0]
            finally:
                await pool.close()

        monkeypatch.setattr(ray_pool, "RayReplica", Replica)
        monkeypatch.setattr(ray_pool, "_live_nodes", lambda: nodes)
        monkeypatch.setattr(ray_pool, "_probe", probe)
        monkeypatch.setattr(ray_pool, "_POLL_SECONDS", 0)
        monkeypatch.setattr(ray_pool.internals, "can_add_gpus", lambda: autoscales)
        asyncio.run(use())
        return replicas

    return run


@pytest.fixture
def local(start, monkeypatch):
    def run(found, **options):
        install_gpus(monkeypatch, found=found)
        return start([HEAD | {"GPU": len(found.cards) or 1}], is_cluster=False, **options)

    return run


@pytest.mark.parametrize(
    ("sizes", "options", "model", "profile"),
    [
        ([8], {}, CPU_MODEL, "small"),
        ([16], {}, FALCON_3B, "large"),
        ([24], {}, FALCON_7B, "large"),
        ([80], {}, FALCON_10B, "large"),
        ([24], {"profile": "small"}, FALCON_3B, "small"),
        ([24], {"dtype": "float32"}, FALCON_3B, "large"),
        ([24, 24], {"tensor_parallel": 2}, FALCON_10B, "large"),
        ([80, 8], {"replicas": 1}, FALCON_10B, "large"),
    ],
)
def test_the_default_model_fits_the_card(local, caplog, sizes, options, model, profile):
    [replica] = local(cards(*sizes), **options)
    assert (replica.settings.model, replica.settings.profile) == (model, profile)
    assert ("reader" in replica.settings.preload) == (profile == "small")
    assert replica.gpus == options.get("tensor_parallel", 1)
    assert f"{model}, for the {sizes[0]} GB card" in caplog.text
    assert "context is 20,000 tokens" in caplog.text


@pytest.mark.parametrize(
    ("found", "options", "device", "notice"),
    [
        (OLD_DRIVER, {}, "cpu", "driver is too old"),
        (cards(4), {}, "cpu", "only 3.6 GiB free"),
        (cards(80), {"device": "cpu"}, "cpu", ""),
        # Apple's GPU, which Ray counts, and which the transformers engine may still use.
        (Gpus(), {}, "auto", ""),
    ],
)
def test_no_gpu_is_planned_for_that_cannot_be_used(local, caplog, found, options, device, notice):
    replicas = local(found, replicas=2, **options)
    assert [(each.gpus, each.settings.model) for each in replicas] == [(0, CPU_MODEL)] * 2
    assert replicas[0].settings.device == device
    assert notice in caplog.text and bool(notice) == bool(caplog.text)


@pytest.mark.parametrize("options", [{"device": "cuda"}, {"engine": "vllm"}])
def test_a_gpu_that_is_asked_for_is_not_given_up(local, options):
    with pytest.raises(InputError, match="driver is too old"):
        local(OLD_DRIVER, **options)


def test_a_resumed_run_keeps_the_model_that_it_began_with(local):
    def resumed(**settings):
        models = {"writer": ModelIdentity(name=FALCON_10B, engine="transformers")}
        before = SimpleNamespace(shards={0: None}, plan=SimpleNamespace(models=models))
        return Attempt(Settings(**settings), None, None, before, False, 0).resumed_model

    assert local(cards(24), resumed=resumed())[0].settings.model == FALCON_10B
    assert local(cards(24), resumed=resumed(overwrite=True))[0].settings.model == FALCON_7B
    assert local(Gpus(), resumed=resumed())[0].settings.model == CPU_MODEL


@pytest.mark.parametrize(
    ("head", "options"),
    [
        (HEAD, {"engine": "vllm"}),
        (HEAD, {"device": "cuda"}),
        (HEAD, {"autoscales": True}),
        ({}, {}),
    ],
)
def test_an_empty_cluster_is_waited_for_and_late_workers_are_used(start, caplog, head, options):
    replicas = start([head], [worker(80)] * 3, **options)
    placed = [(each.gpus, each.settings.model, each.settings.profile) for each in replicas]
    assert placed == [(1, FALCON_10B, "large")] * 3
    assert "Waiting for" in caplog.text


def test_the_wait_for_a_gpu_ends(start):
    with pytest.raises(FatalError, match="start_timeout"):
        start([HEAD], device="cuda", start_timeout="0.05s")
    with pytest.raises(InputError, match="no node has that many"):
        start([HEAD, worker(80)], tensor_parallel=2)


def test_a_cluster_of_cpus_is_not_waited_for(start):
    [replica] = start([HEAD])
    assert (replica.gpus, replica.settings.model) == (0, CPU_MODEL)


def test_the_smallest_card_of_a_cluster_decides_for_all(start):
    replicas = start([HEAD, worker(80), worker(24)])
    assert [each.settings.model for each in replicas] == [FALCON_7B] * 2


@pytest.mark.cluster
def test_the_probe_runs_on_ray_and_waits_for_what_it_lacks(shared_session):
    settings = Settings(device="cpu")
    assert shared_session.run(ray_pool._probe(settings, 0)) == Gpus()
    with pytest.raises(TimeoutError):
        shared_session.run(asyncio.wait_for(ray_pool._probe(settings, 64), 0.2))
