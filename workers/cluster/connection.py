"""Starts a private Ray that stays on loopback, or joins the user's cluster."""

import logging
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import psutil
import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader

from ragenta.schemas.errors import InputError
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
            _join(address) if address else _start_private()
        except BaseException:
            _cleanup.close()
            raise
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
    _cleanup.callback(_remove_logs, folder)
    _use_new_token()
    _cleanup.callback(_stop_private, folder)
    with loopback_nodes():
        ray.init(
            "local",
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            _temp_dir=folder,
            **_QUIET,
        )


def _remove_logs(folder: str) -> None:
    if _keep_logs:
        logs = f"{folder}/session_latest/logs/worker-*"
        logging.getLogger("ragenta").warning("What the replicas printed is kept in %s", logs)
    else:
        shutil.rmtree(folder, ignore_errors=True)


def _use_new_token() -> None:
    """Keeps this machine's other users out. Ray would save a token in the home folder."""
    if "RAY_AUTH_TOKEN" not in os.environ:
        loader = AuthenticationTokenLoader.instance()
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        loader.reset_cache()
        _cleanup.callback(loader.reset_cache)
        _cleanup.callback(os.environ.pop, "RAY_AUTH_TOKEN", None)


def _stop_private(folder: str) -> None:
    """Ray's own shutdown is slow, and leaves workers and vLLM's children to end by themselves."""
    doomed: list[psutil.Process] = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(folder in argument for argument in child.cmdline()):
                doomed += [*child.children(recursive=True), child]
    with mock.patch.object(Node, "kill_all_processes"):
        ray.shutdown()
    for process in doomed:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(doomed, timeout=0.5)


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
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(
            f"Cannot join Ray at {address}. Give HOST:PORT or auto, on a node of the cluster. "
            f"{describe(error)}"
        ) from None
