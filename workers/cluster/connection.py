"""Starts a private Ray that stays on loopback, or joins the user's cluster."""

import logging
import os
import secrets
import socket
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import ray
from ray._private import ray_constants
from ray._private.node import Node

from ragenta.schemas.errors import FatalError, InputError
from ragenta.workers.cluster.janitor import Janitor
from ragenta.workers.storage.redaction import describe

_QUIET = {"logging_level": logging.CRITICAL, "log_to_driver": False}
# Only batches of requests and hits pass through it. Ray's default is 30% of the memory.
_OBJECT_STORE_BYTES = 512 << 20

_users = 0
_cleanup = ExitStack()
_keep_logs = False


def connect(address: str | None) -> None:
    """A process has one connection to Ray. Sessions share it, or use the caller's own."""
    global _users
    if not ray.is_initialized():
        try:
            # Its listener prints a paragraph to standard output for each worker that dies.
            with mock.patch("ray._private.worker.listen_error_messages"):
                _join(address) if address else _start_private()
        except Exception as error:
            _cleanup.close()
            if isinstance(error, InputError):
                raise
            raise FatalError(f"Cannot start Ray. {describe(error)}") from None
    _users += 1


def disconnect(keep_logs: bool = False) -> None:
    global _users, _keep_logs
    _users, _keep_logs = _users - 1, keep_logs
    if not _users:
        _cleanup.close()


@contextmanager
def loopback_nodes() -> Iterator[None]:
    """Ray nodes started in here listen on loopback alone, and contact nothing else.

    The dashboard process asks cloud metadata addresses even with the dashboard and usage
    statistics off. The autoscaler's and the log monitor's processes only cost time.
    """
    with (
        mock.patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(Node, "start_api_server"),
        mock.patch.object(Node, "start_monitor"),
        mock.patch.object(Node, "start_log_monitor"),
    ):
        yield


def _start_private() -> None:
    # Not under TMPDIR: Ray puts sockets here, and their paths may hold about 100 characters.
    folder = tempfile.mkdtemp(prefix="ragenta-", dir=os.environ.get("RAY_TMPDIR", "/tmp"))
    _use_new_token()
    # Ray forks only to start other programs, which never touch an index that is open here.
    warnings.filterwarnings("ignore", "lancedb fork support", RuntimeWarning)
    try:
        with loopback_nodes():
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                _temp_dir=folder,
                **_QUIET,
            )
    finally:
        _cleanup.callback(_stop_private, Janitor(folder), folder)


def _use_new_token() -> None:
    """Keeps this machine's other users out. Ray would save a token in the home folder."""
    if "RAY_AUTH_TOKEN" not in os.environ:
        loader = ray._raylet.AuthenticationTokenLoader.instance()
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        loader.reset_cache()
        _cleanup.callback(loader.reset_cache)
        _cleanup.callback(os.environ.pop, "RAY_AUTH_TOKEN", None)


def _stop_private(janitor: Janitor, folder: str) -> None:
    with mock.patch.object(Node, "kill_all_processes"):
        ray.shutdown()
    janitor.finish(keep_folder=_keep_logs)
    if _keep_logs:
        logs = f"{folder}/session_latest/logs/worker-*"
        logging.getLogger("ragenta").warning("What the replicas printed is kept in %s", logs)


def _join(address: str) -> None:
    """The driver takes the address of the node it runs on, so it needs no probe of its own."""
    if "://" in address:
        raise InputError(
            "Give --ray-address as HOST:PORT or auto, on a node of the cluster. "
            "From another machine, use `ray job submit -- ragenta run …`."
        )
    try:
        if address != "auto":
            # Ray itself would keep trying for many minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        _cleanup.callback(ray.shutdown)
        ray.init(address, **_QUIET)
    except Exception as error:
        raise InputError(
            f"Cannot join Ray at {address}. Give HOST:PORT or auto, on a node of the cluster. "
            f"{describe(error)}"
        ) from None
