"""Which runs a folder holds or is still to hold, and in what order."""

import json
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from ragenta.workers.storage.folder import PRIVATE, Folder
from ragenta.workers.storage.run import Run

_SWEEP = f"{PRIVATE}/sweep.json"


def save_sweep(location: str, names: list[str]) -> None:
    """Record the folder names of a sweep's runs, the baseline first."""
    folder = Folder(location)
    if _planned(folder) != names:
        folder.write(_SWEEP, json.dumps(names).encode())


def list_runs(location: str) -> tuple[list[Run], list[str]]:
    """The finished runs in a folder, and the names of those that are not.

    A sweep's runs come in the order of its grid, and any others after them, oldest first.
    """
    folder = Folder(location)
    files, planned, names = folder.files, _planned(folder), sorted(folder.names())
    with folder.faults():
        finished = [name for name in names if files.isfile(folder.path(f"{name}/run.json"))]
        begun = [name for name in names if files.isfile(folder.path(f"{name}/{PRIVATE}/plan.json"))]
        # `finished_at` counts whole seconds, and a run can take less.
        finished.sort(key=lambda name: files.modified(folder.path(f"{name}/run.json")))
    runs = {name: Run(f"{location.rstrip('/')}/{name}") for name in finished}
    finished.sort(key=lambda name: runs[name].manifest.finished_at)
    order = dict.fromkeys([*planned, *finished, *begun])
    return [runs[name] for name in order if name in runs], [n for n in order if n not in runs]


def _planned(folder: Folder) -> list[str]:
    with suppress(ValidationError):
        return TypeAdapter(list[str]).validate_json(folder.read(_SWEEP) or b"")
    return []
