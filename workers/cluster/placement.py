"""How many replicas a cluster gets, and what each reserves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings


@dataclass(frozen=True)
class Placement:
    replicas: int
    # For each replica. One actor holds them all, so Ray gives them together and on one node.
    gpus: float
    # The number of replicas that split a node's cores.
    neighbours: int


def too_few_gpus(size: int) -> InputError:
    return InputError(f"tensor_parallel is {size}, but no node has that many GPUs.")


def place(settings: Settings, nodes: Sequence[Mapping[str, float]], can_grow: bool) -> Placement:
    """`nodes` are the resources of the live nodes. A cluster that can grow may add more."""
    size = settings.tensor_parallel
    groups = [int(node.get("GPU", 0)) // size for node in nodes]
    if not any(groups):
        if size > 1:
            raise too_few_gpus(size)
        replicas = settings.replicas or 1
        workers = sum(node.get("CPU", 0) > 0 for node in nodes) or 1
        return Placement(replicas, 0, math.ceil(replicas / workers))

    is_remote = settings.engine == "openai"
    replicas = settings.replicas or (1 if is_remote else sum(groups))
    if is_remote and replicas > sum(groups):
        # Only the encoders use the GPUs, and several fit on one.
        sharing = math.ceil(replicas / sum(groups))
        return Placement(replicas, math.floor(1000 / sharing) / 1000, sharing * max(groups))
    if replicas > sum(groups) and not can_grow:
        raise InputError(
            f"{replicas} replicas need {replicas * size} GPUs, "
            f"and this machine has {int(nodes[0]['GPU'])}."
        )
    return Placement(replicas, size, min(replicas, max(groups)))
