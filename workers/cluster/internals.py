"""Every use of a private name of Ray or Prefect. A test holds each against the installed release.

Only what keeps a run private is patched. Each function imports its own library, which is slow.
"""

import logging
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock


@contextmanager
def loopback_nodes() -> Iterator[None]:
    """Ray nodes started in here listen on loopback alone, and contact nothing else."""
    from ray._private import ray_constants
    from ray._private.node import Node

    with (
        # Ray reads the variable on import, which may have come before ours.
        mock.patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # It asks cloud metadata addresses, even with the dashboard and usage statistics off.
        mock.patch.object(Node, "start_api_server"),
        # The autoscaler serves its metrics on a fixed port, with no token.
        mock.patch.object(Node, "start_monitor"),
    ):
        yield


def start_ray_in(folder: str, **options: Any) -> None:
    """Starts Ray on loopback, with its logs and sockets in `folder`."""
    import ray

    with loopback_nodes():
        ray.init("local", include_dashboard=False, _temp_dir=folder, **options)


@contextmanager
def new_ray_token() -> Iterator[None]:
    """Keeps this machine's other users out. Ray would save a token in the home folder."""
    import ray

    loader = ray._raylet.AuthenticationTokenLoader.instance()
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    loader.reset_cache()
    try:
        yield
    finally:
        os.environ.pop("RAY_AUTH_TOKEN", None)
        loader.reset_cache()


def send_worker_output(receive: Callable[[str], None]) -> None:
    """Hands over each line that Ray's workers print. Ray would show it with any secret in it."""
    from ray._private.ray_logging import global_worker_stdstream_dispatcher as dispatcher

    def handle(batch: dict[str, Any]) -> None:
        for line in batch["lines"]:
            receive(f"(Ray worker {batch['pid']}) {line}")

    # Under this name, Ray removes it again when it disconnects.
    dispatcher.remove_handler("ray_print_logs")
    dispatcher.add_handler("ray_print_logs", handle)


def container_cores() -> int:
    """The machine's cores, or fewer if its container has a quota."""
    from ray._private.utils import get_num_cpus

    return get_num_cpus(override_docker_cpu_warning=True)


def can_add_gpus() -> bool:
    """Whether the cluster's autoscaler has told Ray of a group of workers with GPUs."""
    from ray._private.state import state

    return bool((state.get_max_resources_from_cluster_config() or {}).get("GPU"))


def running_ray_address() -> str:
    """What `auto` stands for, found without joining the cluster."""
    from ray._private.services import canonicalize_bootstrap_address

    return canonicalize_bootstrap_address("auto")


async def send_last_prefect_events(seconds: float) -> None:
    """If the server is gone, Prefect would try each event for minutes as the process exits."""
    from prefect.events.worker import EventsWorker

    workers = list(EventsWorker._instances.values())  # type: ignore[misc]
    senders = [worker._task for worker in workers if worker._task]
    await EventsWorker.drain_all(timeout=seconds)  # type: ignore[misc]
    for sender in senders:
        sender.get_loop().call_soon_threadsafe(sender.cancel)


@contextmanager
def prefect_logging(to_terminal: bool) -> Iterator[None]:
    """Prefect's log goes to its server, and only with `to_terminal` to the root logger too."""
    import prefect.main  # noqa: F401  Sets up its logging.

    logger, internal = logging.getLogger("prefect"), logging.getLogger("prefect._internal")
    silence, before = logging.NullHandler(), (logger.propagate, internal.handlers)
    logger.addHandler(silence)
    logger.propagate, internal.handlers = to_terminal, [silence]
    try:
        yield
    finally:
        logger.propagate, internal.handlers = before
        logger.removeHandler(silence)
