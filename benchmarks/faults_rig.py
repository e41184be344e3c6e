"""What the fault benchmark breaks: two Ray nodes, MinIO and a small disk, with a Prefect server."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from ray.cluster_utils import Cluster

from ragenta.workers.cluster.internals import loopback_nodes
from ragenta.workers.cluster.prefect_server import temporary_server
from tests.minio import Minio

# Not 127.0.0.1, so that a driver has to find its node's address as on a real cluster.
_HEAD, _WORKER = "127.0.0.2", "127.0.0.3"
_NOTICE_DEATH_SOON = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 300,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 4,
}


class Rig:
    def __init__(self, cluster: Cluster, minio: Minio, disk: Path) -> None:
        self.minio, self.disk, self.bucket = minio, disk, minio.new_bucket()
        self._cluster = cluster
        self._add_node(_HEAD, _system_config=_NOTICE_DEATH_SOON)
        self._worker = self._add_node(_WORKER)
        self.ray_address: str = cluster.address

    def actors(self) -> list[psutil.Process]:
        found = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "".join(process.cmdline()).startswith("ray::ModelActor"):
                    found.append(process)
        return found

    def replace_node(self) -> None:
        """Kill every process of the worker node at once, as a lost machine does."""
        raylet = psutil.Process(self._worker.all_processes["raylet"][0].process.pid)
        for process in [*raylet.children(recursive=True), raylet]:
            with suppress(psutil.Error):
                process.kill()
        self._cluster.remove_node(self._worker, allow_graceful=False)
        self._worker = self._add_node(_WORKER)

    @contextmanager
    def full_disk(self) -> Iterator[None]:
        filler = self.disk / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 16))
        try:
            yield
        finally:
            filler.unlink()

    def _add_node(self, address: str, **options: Any) -> Any:
        with loopback_nodes():
            return self._cluster.add_node(node_ip_address=address, num_cpus=1, **options)


@contextmanager
def start_rig(folder: Path) -> Iterator[Rig]:
    """Needs a mount namespace of its own. Sets this process's variables, for its children."""
    with ExitStack() as exits:
        (disk := folder / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
        exits.callback(subprocess.run, ["umount", "--lazy", disk])
        minio = exits.enter_context(Minio(folder / "minio"))
        os.environ.update(
            minio.environment,
            PREFECT_API_URL=exits.enter_context(temporary_server()),
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            RAY_TMPDIR=str(folder),
            no_proxy="*",
        )
        cluster = Cluster(shutdown_at_exit=True)
        exits.callback(cluster.shutdown)
        yield Rig(cluster, minio, disk)
