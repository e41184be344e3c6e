"""A process that ends a private Ray and removes its folder when its parent ends, however that is.

Ray's own shutdown is slow. After `kill -9` it leaves its agents running for a minute, and
vLLM's children on the GPU.
"""

import select
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

_SECONDS_BETWEEN_LOOKS = 2


class Janitor:
    def __init__(self, folder: str) -> None:
        """Takes charge of this process's children that name `folder`, and their descendants."""
        self._roots = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if any(folder in argument for argument in child.cmdline()):
                    self._roots.append(child)
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                __name__,
                folder,
                *(str(each.pid) for each in self._roots),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def finish(self, keep_folder: bool) -> None:
        self._process.communicate(b"keep" if keep_folder else b"")
        psutil.wait_procs(self._roots, timeout=1)


def _with_descendants(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    """Those that still run. A process is remembered, because its parent may die before it."""
    family = {process for process in processes if process.is_running()}
    for process in list(family):
        with suppress(psutil.Error):
            if process.parent() not in family:
                family.update(process.children(recursive=True))
    return family


def _watch(folder: str, *roots: str) -> None:
    family = set()
    for pid in roots:
        with suppress(psutil.Error):
            family.add(psutil.Process(int(pid)))
    family = _with_descendants(family)
    while not select.select([sys.stdin], [], [], _SECONDS_BETWEEN_LOOKS)[0]:
        family = _with_descendants(family)
    # Children go first, while there is still a parent to reap them.
    _kill({each for each in _with_descendants(family) if str(each.pid) not in roots})
    _kill(_with_descendants(family))
    if not sys.stdin.read():
        shutil.rmtree(folder, ignore_errors=True)


def _kill(processes: set[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    give_up = time.monotonic() + 5
    while any(map(is_alive, processes)) and time.monotonic() < give_up:
        time.sleep(0.02)


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    _watch(*sys.argv[1:])
