"""A run as a file in one of the formats."""

import csv
import json
import posixpath
import re
from datetime import date
from typing import Any, TextIO

from ragenta.evaluation.scoring import ranked_documents, read_candidates
from ragenta.schemas.errors import InputError
from ragenta.schemas.submissions import RUN_ID_RULE, check_format, fitted_run_id
from ragenta.submissions import entries
from ragenta.submissions.entries import Submission
from ragenta.submissions.workbooks import Columns, export_workbook
from ragenta.workers.storage.files import writing
from ragenta.workers.storage.folder import Folder
from ragenta.workers.storage.run import Run

DEFAULT_TEAM = "ragenta"
_IDS_SHOWN = 10
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def export_run(
    run: Run,
    format_name: str,
    to: str,
    *,
    team_id: str | None = None,
    run_id: str | None = None,
    run_desc: str | None = None,
    kept: bool = False,
    answer_column: str | None = None,
    evidence_column: str | None = None,
    questions: str | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Returns notes on what had to be changed. `kept` makes `trec-run` list only kept documents."""
    name, settings = check_format(format_name, "xlsx", "parquet"), run.manifest.settings
    if not settings.get("write", True) and name not in ("trec-run", "csv"):
        raise InputError(f"{run.location} only retrieves, and {name} needs answers. Try trec-run.")
    if kept and name != "trec-run":
        raise InputError("--kept is for the trec-run format.")
    if name == "xlsx":
        return export_workbook(
            run, to, questions, Columns(answer_column, evidence_column), overwrite
        )
    if answer_column or evidence_column or questions:
        raise InputError("--answer-column, --evidence-column and --questions are for xlsx.")
    for flag, value in (("--team-id", team_id), ("--run-id", run_id)):
        if value is not None and not re.fullmatch(r"\S+", value):
            raise InputError(f"{flag} must be one word, without spaces.")
    if run_id and fitted_run_id(run_id, name) != run_id:
        raise InputError(f"For {name}, --run-id must be {RUN_ID_RULE}.")

    writer = run.manifest.models.get("writer")
    submission = Submission(
        team_id or DEFAULT_TEAM,
        run_id
        or fitted_run_id("_".join(posixpath.basename(Folder(run.location).root).split()), name),
        (run_desc or "").strip()
        or f"RAGentA Batch, method {settings.get('method')}"
        + (f", {writer.name}" if writer else ""),
    )
    # Excel needs the byte order mark to read UTF-8.
    encoding = "utf-8-sig" if name == "csv" else "utf-8"
    inputs = [run.manifest.input_path]
    with writing(to, encoding, command="export", inputs=inputs, overwrite=overwrite) as stream:
        if name == "parquet":
            run.grid().write_parquet(stream.buffer)
        elif name == "csv" and settings.get("each"):
            frame = run.grid()
            csv.writer(stream).writerows(map(_cell, row) for row in [frame.columns, *frame.rows()])
        elif name == "csv":
            _write_csv(run, stream)
        elif name == "alce":
            _write_alce(run, stream, submission)
        else:
            _write_lines(run, stream, submission, name, kept)

    notes = []
    for change, ids in submission.changes.items():
        listed = ", ".join(map(str, ids[:_IDS_SHOWN])) + (", …" if ids[_IDS_SHOWN:] else "")
        notes.append(f"{len(ids)} {change}: {listed}")
    if team_id is None and name in ("trec-rag-2025", "trec-rag-2026"):
        notes.append(f"The team is given as {DEFAULT_TEAM!r}. Pass --team-id before you submit.")
    return notes


def _write_lines(run: Run, stream: TextIO, submission: Submission, name: str, kept: bool) -> None:
    retrieved, filtered = ranked_documents(read_candidates(run))
    for answer in run.records():
        shown = [doc_id for passage in answer.passages for doc_id in passage.doc_IDs]
        best_first = filtered.get(str(answer.id), shown)
        if name == "trec-run":
            # What a run that only retrieves ends with is its ranking, reranked if it reranks.
            final = kept or not run.manifest.settings.get("write", True)
            ranking = best_first if final else retrieved.get(str(answer.id), shown)
            stream.writelines(entries.run_lines(answer, ranking, submission))
        elif name == "liverag":
            print(json.dumps(entries.liverag_entry(answer, best_first, submission)), file=stream)
        else:
            print(json.dumps(entries.trec_entry(answer, best_first, submission, name)), file=stream)


def _write_alce(run: Run, stream: TextIO, submission: Submission) -> None:
    stream.write('{"data": [')
    for place, answer in enumerate(run.records()):
        stream.write(
            (",\n" if place else "\n") + json.dumps(entries.alce_entry(answer, submission))
        )
    stream.write("\n]}\n")


def _write_csv(run: Run, stream: TextIO) -> None:
    fields = [*dict.fromkeys(name for answer in run.records() for name in answer.input)]
    table = csv.writer(stream)
    own = ["id", "question", "status", "answer", "choice", "sources", "evidence", "error"]
    typed = ["value", "unit", "confidence", "reason", "working"]
    table.writerow(own + typed + [f"input.{name}" for name in fields])
    for answer in run.records():
        sources = (
            f"[{number}] {', '.join(each.doc_IDs)}" + (f", page {each.page}" if each.page else "")
            for number, each in enumerate(answer.passages, 1)
        )
        evidence = (claim.evidence for claim in answer.claims if claim.evidence)
        cells = [answer.id, answer.question, answer.status, answer.answer, answer.choice]
        cells += ["\n".join(sources), "\n".join(evidence), answer.error]
        cells += [getattr(answer, name) for name in typed]
        table.writerow(map(_cell, cells + [answer.input.get(name) for name in fields]))


def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula."""
    if value is None:
        return ""
    text = str(value) if isinstance(value, str | date) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
