"""One HTML file about one or several runs, which opens from disk and fetches nothing."""

from collections.abc import Sequence

import fsspec

from ragenta.schemas.errors import InputError
from ragenta.tasks.report.page import render_report
from ragenta.workers.storage.run import Run

FILE_NAME = "report.html"


def write_report(locations: Sequence[str], to: str | None = None) -> str:
    """Returns where it went. A location is a run, or a folder of runs such as a sweep's."""
    runs = [run for location in locations for run in _runs_in(location)]
    target = to or locations[0]
    files, path = fsspec.url_to_fs(target)
    if files.isdir(path) or target.endswith("/"):
        target, path = f"{target.rstrip('/')}/{FILE_NAME}", f"{path}/{FILE_NAME}"
    if files.exists(path) and not path.lower().endswith((".html", ".htm")):
        raise InputError(f"{target} exists and is not an HTML file. Give --to another name.")
    page = render_report(runs).encode()
    try:
        # On S3 there are no folders, and making one would create the bucket.
        if "file" in files.protocol:
            files.makedirs(path.rpartition("/")[0] or "/", exist_ok=True)
        files.pipe_file(path, page)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from None
    return target


def _runs_in(location: str) -> list[Run]:
    files, root = fsspec.url_to_fs(location)
    if files.exists(f"{root}/run.json") or not files.isdir(root):
        return [Run(location)]
    folders = [path for path in files.ls(root, detail=False) if files.isfile(f"{path}/run.json")]
    # `finished_at` counts whole seconds, and a sweep's runs can take less.
    folders.sort(key=lambda path: files.modified(f"{path}/run.json"))
    runs = [Run(f"{location.rstrip('/')}/{path.rpartition('/')[2]}") for path in folders]
    return sorted(runs, key=lambda run: run.manifest.finished_at) or [Run(location)]
