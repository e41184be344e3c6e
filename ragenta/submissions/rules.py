"""The rules on one entry of a JSON format. Each check yields (rule, message)."""

import re
from collections import Counter
from collections.abc import Iterator

from ragenta.schemas.submissions import (
    DOCUMENT_IDS,
    LIMITS,
    RUN_ID_RULE,
    AlceEntry,
    LiveRagEntry,
    Trec2024Entry,
    Trec2026Entry,
    TrecEntry,
    fitted_run_id,
    is_document_id,
)

Faults = Iterator[tuple[str, str]]

# Of three digits at most, so that a year in brackets is no citation.
_MARK = re.compile(r"\[(\d{1,3}(?:, ?\d{1,3})*)\]")


def check_liverag(entry: LiveRagEntry) -> Faults:
    limits = LIMITS["liverag"]
    if not entry.answer.strip():
        yield "empty-answer", "the answer is empty"
    if (words := limits.count_words(entry.answer)) > limits.words:
        yield "word-limit", f"{words} words, and only the first {limits.words} are judged"
    if limits.sources and (count := len(entry.passages)) > limits.sources:
        yield "passage-limit", f"{count} passages, and only the first {limits.sources} are judged"
    for number, passage in enumerate(entry.passages, 1):
        if not any(map(str.strip, passage.doc_IDs)):
            yield "document-id", f"passage {number} names no document"
    yield from _check_marks(entry.answer, len(entry.passages))


def check_alce(entry: AlceEntry) -> Faults:
    if "\n" in entry.output.strip():
        yield "line-break", "ALCE reads an output only up to its first line break"
    yield from _check_marks(entry.output, len(entry.docs))


def check_trec(entry: TrecEntry, name: str) -> Faults:
    limits, references = LIMITS[name], Counter(entry.references)
    count = len(entry.references)
    if not entry.answer:
        yield "empty-answer", "the answer has no sentence"
    if (words := sum(limits.count_words(each.text) for each in entry.answer)) > limits.words:
        yield "word-limit", f"{words} words, and the most is {limits.words}"
    if isinstance(entry, Trec2024Entry) and entry.response_length != words:
        yield (
            "response-length",
            f"it says {entry.response_length}, and the answer has {words} words",
        )
    if limits.sources and count > limits.sources:
        yield "reference-limit", f"{count} references, and the most is {limits.sources}"
    for reference, times in references.items():
        if times > 1:
            yield "repeated-reference", f"{reference!r} is listed {times} times"
        if not is_document_id(reference, name):
            yield "document-id", f"{reference!r} is no id like {DOCUMENT_IDS[name][1]}"
    if isinstance(entry, Trec2026Entry):
        run_id = entry.metadata.run_id
        if fitted_run_id(run_id, name) != run_id:
            yield "run-id", f"{run_id!r} is not {RUN_ID_RULE}"

    for number, sentence in enumerate(entry.answer, 1):
        most = limits.citations_per_sentence
        if most and (cited := len(sentence.citations)) > most:
            yield "citation-limit", f"sentence {number} has {cited} citations; the most is {most}"
        if len({*map(type, sentence.citations)}) > 1:
            yield "citation", f"sentence {number} cites both by position and by id"
        for citation in sentence.citations:
            cites = f"sentence {number} cites {citation!r}"
            if isinstance(citation, int):
                if not 0 <= citation < count:
                    yield "citation", f"{cites}, but there are {count} references, counted from 0"
            elif name == "trec-rag-2024":
                yield "citation", f"{cites}, but a citation is a position in the references"
            elif citation not in references:
                yield "citation", f"{cites}, which is not among the references"


def _check_marks(text: str, count: int) -> Faults:
    cited = {int(number) for marks in _MARK.findall(text) for number in marks.split(",")}
    for number in sorted(cited):
        if not 1 <= number <= count:
            yield "citation", f"the answer cites [{number}], but there are {count} passages"
