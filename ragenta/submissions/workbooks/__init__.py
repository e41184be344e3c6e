"""A run as an Excel workbook: its own question workbook filled in, or else a new one."""

from os.path import realpath
from pathlib import Path, PurePath

from ragenta.schemas.errors import InputError
from ragenta.submissions.workbooks.filled import Columns, fill_in
from ragenta.submissions.workbooks.grid import write_grid
from ragenta.submissions.workbooks.new import write_new
from ragenta.workers.io.inputs.rows import WORKBOOKS
from ragenta.workers.storage.files import writing
from ragenta.workers.storage.run import Run

__all__ = ["Columns", "export_workbook"]


def export_workbook(
    run: Run, to: str, questions: str | None, columns: Columns, overwrite: bool
) -> list[str]:
    """Returns notes on what to review. `questions` is the run's workbook, if that has moved."""
    source = questions or run.manifest.input_path
    kind = PurePath(source).suffix.lower()
    fills = kind in WORKBOOKS and not run.manifest.settings.get("each")
    if not fills and (questions or columns != Columns()):
        raise InputError(
            "--questions, --answer-column and --evidence-column are for filling in a workbook "
            "of questions, and this run gets a new workbook."
        )
    if _place(to) in (_place(source), _place(run.manifest.input_path)):
        raise InputError(f"{to} is the question file, which is never written to. Name a copy.")
    wanted = kind if fills else ".xlsx"
    if PurePath(to).suffix.lower() not in (wanted, ""):
        raise InputError(f"Excel would not open {to}: its name has to end in {wanted}.")
    with writing(to, command="export", overwrite=overwrite) as stream:
        if fills:
            marked = fill_in(run, source, columns, stream.buffer)
        elif run.manifest.settings.get("each"):
            marked = write_grid(run, stream.buffer)
        else:
            marked = write_new(run, stream.buffer)
    return [f"{marked} are marked for review."] if marked else []


def _place(path: str) -> str:
    return realpath(Path(path.removeprefix("file://")).expanduser())
