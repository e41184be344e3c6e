"""A pool on Ray, which first finds out what hardware there is and chooses the model by it."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import ray

from ragenta.schemas.errors import FatalError, RagentaError
from ragenta.schemas.settings import Settings
from ragenta.workers.cluster import internals
from ragenta.workers.cluster.placement import Placement, place, too_few_gpus
from ragenta.workers.cluster.pool import ReplicaPool
from ragenta.workers.cluster.replica import RayReplica
from ragenta.workers.engines.defaults import for_hardware
from ragenta.workers.hardware import Gpus, asks_for_gpu, usable_gpus
from ragenta.workers.storage.redaction import describe

_log = logging.getLogger("ragenta")
_POLL_SECONDS = 1.0
# A kind of GPU that other jobs keep busy for longer than this is left out of the choice.
_PROBE_SECONDS = 60


class RayPool(ReplicaPool):
    """`prepare` adds what follows from the model. `resumed` is an earlier attempt's default."""

    def __init__(
        self,
        settings: Settings,
        prepare: Callable[[Settings], Settings],
        is_cluster: bool,
        resumed: str | None = None,
    ) -> None:
        super().__init__(settings, 0, lambda: RayReplica(self._settings, self._placement))
        self.resumed = resumed
        self._prepare, self._is_cluster = prepare, is_cluster
        self._placement = Placement(1, 0, 1)
        self._keepers.append(asyncio.create_task(self._start()))

    @property
    def model(self) -> str | None:
        """The default is filled in by the time that a replica is ready."""
        return self._settings.model

    @property
    def has_gpus(self) -> bool:
        return self._placement.gpus > 0

    async def _start(self) -> None:
        try:
            gpus = await self._find_gpus()
            self._settings = self._prepare(for_hardware(self._settings, gpus, self.resumed))
            # A cluster's workers join one by one.
            while not self._has_started:
                self._placement = place(self._settings, self._nodes(gpus), self._is_cluster)
                self.grow(self._placement.replicas)
                await asyncio.sleep(_POLL_SECONDS)
            if gpus.cards:
                await self._tell_context()
        except RagentaError as error:
            self._fail(error)
        except Exception as error:
            self._fail(FatalError(f"Cannot place the replicas. {describe(error)}"))

    async def _find_gpus(self) -> Gpus:
        settings = self._settings
        if not self._is_cluster:
            return await asyncio.to_thread(usable_gpus, settings)
        if settings.device == "cpu":
            return Gpus()
        if not _most("GPU") and not asks_for_gpu(settings) and not internals.can_add_gpus():
            if not _most("CPU"):
                _log.warning("Waiting for the cluster's first worker.")
                await _probe(settings, gpus=0)
            if not _most("GPU"):
                return Gpus()
        size = settings.tensor_parallel
        if _most("GPU") < size:
            if _most("GPU") and not internals.can_add_gpus():
                raise too_few_gpus(size)
            _log.warning("Waiting for a worker with %s. --device cpu does without.", _count(size))
            await _probe(settings, size)
        # Every replica must run the same model, so the smallest kind of GPU decides.
        kinds = {
            next((name for name in node if name.startswith("accelerator_type:")), None)
            for node in _live_nodes()
            if node.get("GPU", 0) >= size
        }
        probes = [asyncio.create_task(_probe(settings, size, kind)) for kind in kinds]
        try:
            await asyncio.wait(probes, return_when=asyncio.FIRST_COMPLETED)
            done, _ = await asyncio.wait(probes, timeout=_PROBE_SECONDS)
        finally:
            for probe in probes:
                probe.cancel()
        return min(
            (probe.result() for probe in done),
            key=lambda found: found.smallest.free_bytes if found.cards else 0,
        )

    async def _tell_context(self) -> None:
        fitted = (each.context_tokens for each in (await self.identities()).values())
        asked = self._settings.context_tokens
        if (context := min(filter(None, fitted), default=asked)) < asked:
            _log.warning("The context is %s tokens, the most that fit.", f"{context:,}")

    def _nodes(self, gpus: Gpus) -> list[dict[str, float]]:
        """Ray also counts GPUs that torch cannot use as CUDA devices, such as Apple's."""
        nodes = _live_nodes()
        if self._is_cluster and gpus.cards:
            return nodes
        return [node | {"GPU": min(node.get("GPU", 0), len(gpus.cards))} for node in nodes]


def _live_nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _most(resource: str) -> float:
    return max(node.get(resource, 0) for node in _live_nodes())


def _count(gpus: int) -> str:
    return "a GPU" if gpus == 1 else f"{gpus} GPUs"


async def _probe(settings: Settings, gpus: int, kind: str | None = None) -> Gpus:
    """What a replica would find. While it waits, an autoscaler sees the demand and adds a node."""
    needs: dict[str, Any] = {"num_gpus": gpus, "resources": {kind: 0.001} if kind else {}}
    # A process of its own, because one that has looked before remembers what it saw.
    task = ray.remote(num_cpus=0.001, max_calls=1, **needs)(usable_gpus).remote(settings)
    try:
        return await task
    except asyncio.CancelledError:
        ray.cancel(task)
        raise
