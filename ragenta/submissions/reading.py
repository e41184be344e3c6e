"""Another system's LiveRAG, TREC or ALCE file, as answers that can be scored."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pydantic import ValidationError

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Claim, ShownPassage
from ragenta.schemas.submissions import NO_DOCUMENT, AlceEntry, TrecEntry
from ragenta.submissions.entries import NO_ANSWER
from ragenta.submissions.validation import Findings, identify, read_trec_run
from ragenta.tasks.text.citations import render_claims
from ragenta.workers.io.inputs import read_rows
from ragenta.workers.io.inputs.rows import refusal
from ragenta.workers.storage.files import numbered_lines

_FORMATS = "a LiveRAG, TREC RAG, TREC run or ALCE file"


def is_trec_run(path: str) -> bool:
    with closing(numbered_lines(path)) as lines:
        _, first = next(lines, (0, ""))
    return not first.startswith(("{", "["))


def read_submission(path: str) -> Iterator[Answer]:
    """A TREC run has no question texts, and no TREC file has the passages' text."""
    if is_trec_run(path):
        yield from _ranked_lists(path)
        return
    first_lines: dict[str, int] = {}
    for position, (line, row) in enumerate(read_rows(path)):
        try:
            answer = _answer(row, position)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise refusal(path, line, f"not {_FORMATS}. {where}: {fault['msg']}.") from None
        if str(answer.id) in first_lines:
            raise refusal(
                path, line, f"{answer.id!r} is on line {first_lines[str(answer.id)]} too."
            )
        first_lines[str(answer.id)] = line
        yield answer


def _ranked_lists(path: str) -> Iterator[Answer]:
    findings = Findings()
    topics = read_trec_run(path, findings)
    for problem in findings.problems:
        if problem.rule in ("columns", "one-run"):
            raise InputError(f"{path} is not {_FORMATS}. {problem}.")
    for topic, scores in topics.items():
        # The order of trec_eval, which ignores the ranks.
        ranking = sorted(scores, key=lambda document: (scores[document], document), reverse=True)
        passages = [_named(document) for document in ranking if document != NO_DOCUMENT]
        yield Answer(id=topic, question="", status="answered", passages=passages)


def _answer(row: dict[str, Any], position: int) -> Answer:
    question_id, question = identify(row)
    if "status" in row and "usage" in row:
        return Answer.model_validate(row)
    if isinstance(row.get("answer"), list):
        own = _from_trec(TrecEntry.model_validate({"references": []} | row))
    elif "output" in row:
        entry = AlceEntry.model_validate(row)
        passages = [
            ShownPassage(passage=doc["text"], title=doc["title"], doc_IDs=[str(doc.get("id", ""))])
            for doc in row["docs"]
        ]
        gold = {name: row[name] for name in row if name not in ("id", *AlceEntry.model_fields)}
        own = {"answer": entry.output, "passages": passages, "input": gold}
    else:
        own = {"answer": row.get("answer"), "passages": row.get("passages")}
    question_id = position if question_id is None else question_id
    answer = Answer(id=question_id, question=question or "", status="answered", **own)
    if answer.answer.strip() in ("", NO_ANSWER):
        answer.status = "abstained"
    return answer


def _from_trec(entry: TrecEntry) -> dict[str, Any]:
    named = (each for line in entry.answer for each in line.citations if isinstance(each, str))
    documents = dict.fromkeys([*entry.references, *named])
    claims = [Claim(text=sentence.text) for sentence in entry.answer]
    return {"answer": render_claims(claims), "passages": [*map(_named, documents)]}


def _named(document: str) -> ShownPassage:
    return ShownPassage(passage="", doc_IDs=[document])
