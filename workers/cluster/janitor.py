"""A process that ends a private Ray and removes its folder when its parent ends, however that is.

After `kill -9`, Ray leaves its agents running for a minute, and vLLM's children on the GPU.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import psutil

_SECONDS_BETWEEN_LOOKS = 2


def start_companion(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Runs a module whose standard input ends when this process does. Ctrl-C does not reach it."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        # -P: a user's own prefect.py or random.py in the working folder is not imported.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )


class Janitor:
    def __init__(self, folder: str) -> None:
        """Takes charge of this process's children that name `folder`, and their descendants."""
        self._roots = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if any(folder in argument for argument in child.cmdline()):
                    self._roots.append(child)
        self._process = start_companion(__name__, folder, *(str(each.pid) for each in self._roots))

    def finish(self, shut_down: Callable[[], None], keep_folder: bool) -> None:
        # Found first, because an orphan cannot be traced to its parent.
        family = _with_descendants(self._roots)
        shut_down()
        _kill(family)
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
    message = ThreadPoolExecutor(1).submit(sys.stdin.read)
    while not wait([message], _SECONDS_BETWEEN_LOOKS).done:
        family = _with_descendants(family)
    # Children go first, while there is still a parent to reap them.
    _kill({each for each in _with_descendants(family) if str(each.pid) not in roots})
    _kill(_with_descendants(family))
    if not message.result():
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
