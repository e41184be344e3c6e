"""Starts a private Ray that stays on loopback, or joins the user's cluster."""

import logging
import os
import socket
import sys
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import ray

from ragenta.schemas.errors import FatalError, InputError
from ragenta.workers import logs
from ragenta.workers.cluster import internals
from ragenta.workers.cluster.janitor import Janitor
from ragenta.workers.storage.redaction import describe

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
        except Exception as error:
            _cleanup.close()
            if isinstance(error, InputError):
                raise
            raise FatalError(f"Cannot start Ray. {describe(error)}") from None
        if logs.is_verbose():
            internals.send_worker_output(logs.show)
    _users += 1


def disconnect(keep_logs: bool = False) -> None:
    global _users, _keep_logs
    _users, _keep_logs = _users - 1, keep_logs
    if not _users:
        _cleanup.close()


def _logging() -> dict[str, Any]:
    level = logging.INFO if logs.is_verbose() else logging.CRITICAL
    return {"logging_level": level, "log_to_driver": logs.is_verbose()}


def _start_private() -> None:
    # Not under TMPDIR: the paths of Ray's Unix sockets may hold about 100 characters.
    short = None if sys.platform == "win32" else "/tmp"
    private = tempfile.mkdtemp(prefix="ragenta-", dir=os.environ.get("RAY_TMPDIR", short))
    if "RAY_AUTH_TOKEN" not in os.environ:
        _cleanup.enter_context(internals.new_ray_token())
    # Ray forks only to start other programs, which never touch an index that is open here.
    warnings.filterwarnings("ignore", "lancedb fork support", RuntimeWarning)
    try:
        # Ray opens its own folder to everyone, so that lies inside one that only we can enter.
        folder = str(Path(private, "ray"))
        internals.start_ray_in(folder, object_store_memory=_OBJECT_STORE_BYTES, **_logging())
    finally:
        _cleanup.callback(_stop_private, Janitor(private), private)


def _stop_private(janitor: Janitor, folder: str) -> None:
    janitor.finish(ray.shutdown, keep_folder=_keep_logs)
    if _keep_logs:
        kept = f"{folder}/ray/session_latest/logs/worker-*"
        logging.getLogger("ragenta").warning("What the replicas printed is kept in %s", kept)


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
        ray.init(address, **_logging())
    except Exception as error:
        raise InputError(
            f"Cannot join Ray at {address}. Give HOST:PORT or auto, on a node of the cluster. "
            f"{describe(error)}"
        ) from None
