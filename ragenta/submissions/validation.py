"""Checks anyone's file against its format's rules."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from ragenta.schemas import submissions
from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.submissions import rules
from ragenta.workers.io.inputs import read_questions
from ragenta.workers.storage.files import numbered_lines, reading

_ENTRIES: dict[str, type[BaseModel]] = {
    "liverag": submissions.LiveRagEntry,
    "trec-rag-2024": submissions.Trec2024Entry,
    "trec-rag-2025": submissions.Trec2025Entry,
    "trec-rag-2026": submissions.Trec2026Entry,
    "alce": submissions.AlceEntry,
}


@dataclass(frozen=True, slots=True)
class Problem:
    # Such as "line 7". Empty for the file as a whole.
    place: str
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.place or 'file'}: {self.rule}: {self.message}"


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    # For each question's id, where it first stands, and its text if the format has one.
    questions: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    _tags: dict[str, Any] = field(default_factory=dict)

    def add(self, place: str, rule: str, message: str) -> None:
        self.problems.append(Problem(place, rule, message))

    def see_question(self, place: str, question_id: Any, text: Any) -> None:
        if first := self.questions.get(str(question_id)):
            self.add(place, "repeated-id", f"{question_id!r} is on {first[0]} too")
        else:
            self.questions[str(question_id)] = place, text if isinstance(text, str) else None

    def see_tag(self, place: str, name: str, value: Any) -> None:
        if (first := self._tags.setdefault(name, value)) != value:
            self.add(place, "one-run", f"{name} is {value!r} here and {first!r} above")


def validate_file(
    path: str,
    format_name: str,
    questions: str | None = None,
    layout: QuestionSettings | None = None,
) -> Findings:
    name, findings = submissions.check_format(format_name), Findings()
    if name == "trec-run":
        read_trec_run(path, findings)
    elif name == "csv":
        _check_csv(path, findings)
    else:
        entries = _alce_entries if name == "alce" else _json_lines
        for place, entry in entries(path, findings):
            _check_entry(place, entry, name, findings)
    if not findings.questions and not findings.problems:
        findings.add("", "empty-file", "there is no entry")
    if questions:
        _check_coverage(questions, layout, name, findings)
    return findings


def identify(entry: dict[str, Any]) -> tuple[Any, Any]:
    """The question's id and text, wherever the entry's format has them."""
    if isinstance(metadata := entry.get("metadata"), dict) and "narrative_id" in metadata:
        return metadata["narrative_id"], metadata.get("narrative")
    if "topic_id" in entry:
        return entry["topic_id"], entry.get("topic")
    return entry.get("id"), entry.get("question")


def read_trec_run(path: str, findings: Findings) -> dict[str, dict[str, float]]:
    """Each topic's documents with their scores. Broken rules go to `findings`."""
    topics: dict[str, dict[str, float]] = defaultdict(dict)
    previous: dict[str, tuple[int, float]] = {}
    for number, line in numbered_lines(path):
        place, columns = f"line {number}", line.split()
        try:
            topic, fixed, document, rank_text, score_text, tag = columns
            rank, score = int(rank_text), float(score_text)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            findings.add(place, "columns", "expected topic, Q0, document, rank, score and run id")
            continue
        if fixed != "Q0":
            findings.add(place, "q0", f"the second column is {fixed!r}, not Q0")
        last_rank, last_score = previous.get(topic, (0, math.inf))
        if rank <= last_rank or (topic not in previous and rank != 1):
            findings.add(place, "rank", f"rank {rank}: a topic's ranks start at 1 and rise")
        if score > last_score:
            findings.add(place, "score", f"{score_text} is higher than the score ranked above it")
        if document == submissions.NO_DOCUMENT:
            findings.add(place, "document-id", f"{document} is a placeholder, not a document")
        if document in topics[topic]:
            findings.add(place, "repeated-document", f"{document!r} is listed for {topic} already")
        findings.see_tag(place, "run_id", tag)
        findings.questions.setdefault(topic, (place, None))
        topics[topic].setdefault(document, score)
        previous[topic] = rank, score
    return topics


def _json_lines(path: str, findings: Findings) -> Iterator[tuple[str, Any]]:
    # A byte order mark stays, because the organisers' JSON parser would refuse it too.
    for number, line in numbered_lines(path, "utf-8"):
        try:
            yield f"line {number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            findings.add(f"line {number}", "json", getattr(error, "msg", "not readable"))


def _alce_entries(path: str, findings: Findings) -> Iterator[tuple[str, Any]]:
    with reading(path, "utf-8") as stream:
        text = stream.read()
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = f"line {getattr(error, 'lineno', 1)}"
        findings.add(place, "json", getattr(error, "msg", "not readable"))
        return
    if not isinstance(whole, dict) or not isinstance(whole.get("data"), list):
        findings.add("", "field", "expected one object, with the entries in `data`")
        return
    for position, entry in enumerate(whole["data"]):
        # As in a question file, an entry without an id is known by its position.
        yield (
            f"entry {position + 1}",
            {"id": position} | entry if isinstance(entry, dict) else entry,
        )


def _check_entry(place: str, raw: Any, name: str, findings: Findings) -> None:
    if not isinstance(raw, dict):
        findings.add(place, "json", "expected one JSON object")
        return
    question_id, text = identify(raw)
    if question_id is not None:
        findings.see_question(place, question_id, text)
    try:
        entry = _ENTRIES[name].model_validate(raw)
    except ValidationError as error:
        for fault in error.errors():
            blank = fault["type"] == "string_pattern_mismatch"
            message = "is empty" if blank else fault["msg"].lower()
            findings.add(place, "field", f"{'.'.join(map(str, fault['loc']))}: {message}")
        return
    if isinstance(entry, submissions.TrecEntry):
        faults = rules.check_trec(entry, name)
        tags = raw if name == "trec-rag-2024" else raw["metadata"]
        for tag in ("run_id", "team_id"):
            findings.see_tag(place, tag, tags.get(tag))
    elif isinstance(entry, submissions.LiveRagEntry):
        faults = rules.check_liverag(entry)
    elif isinstance(entry, submissions.AlceEntry):
        faults = rules.check_alce(entry)
    for rule, message in faults:
        findings.add(place, rule, message)


def _check_csv(path: str, findings: Findings) -> None:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    with reading(path) as stream:
        table = csv.DictReader(stream, strict=True)
        try:
            if missing := {"id", "question", "answer"}.difference(table.fieldnames or ()):
                findings.add("line 1", "field", f"no column named {', '.join(sorted(missing))}")
                return
            for row in table:
                place = f"line {table.line_num}"
                if None in row or None in row.values():
                    findings.add(place, "columns", "the row and the header differ in length")
                # The apostrophe that keeps a cell from being a formula is no part of the id.
                findings.see_question(place, (row["id"] or "").removeprefix("'"), None)
        except csv.Error as error:
            findings.add(f"line {table.reader.line_num}", "columns", str(error))


def _check_coverage(
    questions: str, layout: QuestionSettings | None, name: str, findings: Findings
) -> None:
    unmatched = dict(findings.questions)
    for question in read_questions(questions, None, layout):
        key = submissions.run_column(str(question.id)) if name == "trec-run" else str(question.id)
        if key not in unmatched:
            findings.add("", "missing-question", f"there is no entry for {question.id!r}")
            continue
        place, text = unmatched.pop(key)
        # TREC's checker takes only an exact copy.
        if (
            text is not None
            and (text if name.startswith("trec") else text.strip()) != question.text
        ):
            findings.add(
                place, "question-text", f"it is not that of {question.id!r} in {questions}"
            )
    for key, (place, _) in unmatched.items():
        findings.add(place, "unknown-question", f"{key!r} is not in {questions}")
