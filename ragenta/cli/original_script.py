"""What the flags of the original RAGentA script ask for, beyond a plain run."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any

from ragenta.schemas.errors import InputError
from ragenta.workers.io.inputs import question_from_text
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.ownership import is_copy_of_answers
from ragenta.workers.storage.run import Run


@contextmanager
def single_question_file(text: str) -> Iterator[str]:
    question = question_from_text(text)
    with tempfile.TemporaryDirectory(prefix="ragenta-") as folder:
        path = Path(folder, "question.jsonl")
        path.write_text(json.dumps({"id": question.id, "question": question.text}) + "\n")
        yield str(path)


def new_run_folder(output_dir: str, questions: str) -> str:
    """Named after the question file and the time."""
    stem = PurePath(questions).name.split(".")[0] or "run"
    name, taken = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}", Folder(output_dir).names()
    free = next(each for each in _variants(name) if each not in taken)
    return f"{output_dir.rstrip('/')}/{free}"


def _variants(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in range(2, 10_000))


def check_replaceable(out: str, name: str) -> None:
    """Raises `InputError` if `write_json` would replace a file of the user's."""
    folder = Folder(out)
    if name in folder.names() and not is_copy_of_answers(folder, name):
        raise InputError(
            f"{out} holds {name}, which is not as the run wrote it. Move it, or give --overwrite."
        )


def write_json(run: Run, name: str, with_judgments: bool) -> str:
    """The run's records as one JSON array, which `is_copy_of_answers` knows. Returns its path."""
    folder = Folder(run.location)
    records = (answer.model_dump(mode="json") for answer in run.records())
    with folder.drafts() as drafts:
        with (drafts / name).open("w", encoding="utf-8") as file:
            for place, row in enumerate(_judged(records, run) if with_judgments else records):
                file.write(
                    (",\n" if place else "[\n") + json.dumps(row, ensure_ascii=False, indent=2)
                )
            file.write("\n]\n")
        folder.publish(drafts / name, name)
    return f"{run.location}/{name}"


def _judged(records: Iterator[dict[str, Any]], run: Run) -> Iterator[dict[str, Any]]:
    """Judgments are in the order of the answers, and some questions have none."""
    groups = groupby(run.judgment_rows(), key=lambda row: row["id"])
    group = next(groups, None)
    for record in records:
        record["judgments"] = []
        if group and group[0] == str(record["id"]):
            record["judgments"], group = list(group[1]), next(groups, None)
        yield record
