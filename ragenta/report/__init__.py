"""One HTML file about one or several runs, which opens from disk and fetches nothing."""

from collections.abc import Sequence

from ragenta.report.page import render_report
from ragenta.workers.storage.files import locate, writing
from ragenta.workers.storage.run import Run

FILE_NAME = "report.html"


def write_report(
    locations: Sequence[str], to: str | None = None, *, overwrite: bool = False
) -> str:
    """Returns where it went. A location is a run, or a folder of runs such as a sweep's."""
    runs = [run for location in locations for run in _runs_in(location)]
    target = to or locations[0]
    place = locate(target)
    with place.faults():
        if target.endswith("/") or place.files.isdir(place.root):
            target = f"{target.rstrip('/')}/{FILE_NAME}"
    page = render_report(runs)
    with writing(target, command="report", overwrite=overwrite) as stream:
        stream.write(page)
    return target


def _runs_in(location: str) -> list[Run]:
    folder = locate(location)
    files = folder.files
    with folder.faults():
        if folder.read("run.json") is not None or not files.isdir(folder.root):
            return [Run(location)]
        paths = files.ls(folder.root, detail=False)
        folders = [path for path in paths if files.isfile(f"{path}/run.json")]
        # `finished_at` counts whole seconds, and a sweep's runs can take less.
        folders.sort(key=lambda path: files.modified(f"{path}/run.json"))
    runs = [Run(f"{location.rstrip('/')}/{path.rpartition('/')[2]}") for path in folders]
    return sorted(runs, key=lambda run: run.manifest.finished_at) or [Run(location)]
