"""One tick of a schedule: answer the files that are new or changed since the last."""

import time
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from ragenta.flows.backfill import FileJob, answer_jobs, plan_job
from ragenta.flows.backfill.files import FoundFile, find_files
from ragenta.schemas.settings import Settings
from ragenta.workers.storage.folder import PRIVATE, Folder

# A local file may still be being copied. It is taken once it has not changed for this long.
SETTLE_SECONDS = 5.0
_SEEN = f"{PRIVATE}/seen.json"
_FORMAT_VERSION = 1


class _Seen(BaseModel):
    """Spares each tick from reading every old file. Without it, nothing is answered twice."""

    format_version: int = _FORMAT_VERSION
    # The version of each file that was answered, or reported as bad.
    files: dict[str, str] = {}


def answer_new_files(watch: str, out: str, settings: Settings) -> list[FileJob]:
    folder = Folder(out)
    seen = _read_seen(folder)
    stamp = _documents_stamp(settings)
    files = [
        each
        for each in find_files(watch, out)
        if seen.files.get(each.location) != each.version + stamp
    ]
    jobs = [plan_job(file, out, settings, once=True) for file in _settled(files, watch, out)]
    # A file that stopped an earlier tick goes last, so that it cannot hold up the others.
    jobs.sort(key=lambda job: job.progress is not None)
    answer_jobs(jobs, settings)

    dealt_with = {
        job.file.location: job.file.version + stamp
        for job in jobs
        if job.state in ("finished", "done before") or job.is_malformed
    }
    if dealt_with:
        # Read again, because another schedule may share this `out`.
        files_now = _read_seen(folder).files | dealt_with
        folder.write(_SEEN, _Seen(files=files_now).model_dump_json().encode())
    return [job for job in jobs if job.state != "done before"]


def _documents_stamp(settings: Settings) -> str:
    """A grid has new cells when the documents change, too."""
    if not settings.each:
        return ""
    from ragenta.flows.runtime.attempt import source_stamp

    # A search service has no stamp, so its documents are listed at every tick.
    return f" {source_stamp(settings) or time.time()}"


def _read_seen(folder: Folder) -> _Seen:
    try:
        seen = _Seen.model_validate_json(folder.read(_SEEN) or b"{}")
    except ValidationError:
        return _Seen()
    return seen if seen.format_version == _FORMAT_VERSION else _Seen()


def _settled(files: Sequence[FoundFile], watch: str, out: str) -> Sequence[FoundFile]:
    quiet_for = time.time() - max((file.written or 0 for file in files), default=0)
    if quiet_for >= SETTLE_SECONDS:
        return files
    time.sleep(SETTLE_SECONDS - max(0, quiet_for))
    unchanged = set(find_files(watch, out))
    return [file for file in files if file in unchanged]
