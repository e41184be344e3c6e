"""One run for each combination of settings, all on one start of the engine."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ragenta.flows.run import run_questions
from ragenta.flows.session import Session
from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.loading import load_settings
from ragenta.workers.io.inputs import check_questions
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.ownership import REPORT, is_report
from ragenta.workers.storage.run import Run
from ragenta.workers.storage.store import RunStore
from ragenta.workers.storage.sweep import save_sweep

MAX_RUNS = 256


def expand_grid(axes: Sequence[str], flags: Mapping[str, Any]) -> dict[str, Settings]:
    """The settings of each run, by its folder's name. An axis reads `n=0,0.5,1`."""
    grid: dict[str, list[str]] = {}
    for axis in axes:
        spelled, _, listed = axis.partition("=")
        name = spelled.strip().lower().replace("-", "_")
        values = [value.strip() for value in listed.split(",")]
        if not name or not all(values):
            raise InputError(f"--vary {axis}: write a setting and its values, as in n=0,0.5,1.")
        if name in grid:
            raise InputError(f"--vary names {name} twice. List all its values once.")
        if name == "limit":
            raise InputError("--vary limit would give runs on different questions.")
        grid[name] = values
    points = [*itertools.islice(itertools.product(*grid.values()), MAX_RUNS + 1)]
    if not 2 <= len(points) <= MAX_RUNS:
        raise InputError(f"A sweep needs from 2 to {MAX_RUNS} combinations of values.")

    runs: dict[str, Settings] = {}
    for combination in points:
        point = dict(zip(grid, combination, strict=True))
        folder = ",".join(f"{name}={_as_name(value)}" for name, value in point.items())
        settings = load_settings(**{**flags, **point})
        if folder in runs or settings in runs.values():
            raise InputError(f"--vary gives the run {folder} twice.")
        runs[folder] = settings
    return runs


def run_sweep(
    questions: str,
    out: str,
    grid: Mapping[str, Settings],
    announce: Callable[[str], None] = lambda name: None,
) -> dict[str, Run]:
    """The result cache lets the runs share every model call that they have in common."""
    first = next(iter(grid.values()))
    check_questions(questions, first.limit, first)
    runs = {}
    with Session(first) as session, _dropping_stale_report(out, grid):
        for place, (name, settings) in enumerate(grid.items(), 1):
            announce(f"Run {place} of {len(grid)}: {name}")
            runs[name] = run_questions(questions, f"{out.rstrip('/')}/{name}", settings, session)
            # After a run, so that a sweep that is refused leaves nothing behind.
            if place == 1:
                save_sweep(out, [*grid])
    return runs


@contextmanager
def _dropping_stale_report(out: str, names: Iterable[str]) -> Iterator[None]:
    """Deletes the sweep's report if a run in it changes, even where the sweep then stops."""
    folder = Folder(out)
    stores = [RunStore(f"{out.rstrip('/')}/{name}") for name in names] if is_report(folder) else []
    before = [store.manifest() for store in stores]
    try:
        yield
    finally:
        if before != [store.manifest() for store in stores]:
            folder.delete(REPORT)


def _as_name(value: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", value)
