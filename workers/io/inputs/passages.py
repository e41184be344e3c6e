"""The passages that a file gives with a question or a claim."""

import hashlib
from dataclasses import replace
from typing import Any

from ragenta.schemas.limits import MAX_PASSAGE_CHARACTERS, MAX_PASSAGES
from ragenta.schemas.questions import Passage
from ragenta.workers.io.inputs.fields import (
    DOCUMENT_IDS,
    PASSAGE_IDS,
    PASSAGE_TEXTS,
    RowError,
    as_id,
    columns_to_rows,
    field_value,
    find_field,
    is_blank,
    unpack_cell,
)


def parse_passages(value: Any) -> tuple[Passage, ...]:
    """In the file's order, each with an id of its own. Empty ones and exact repeats are dropped."""
    value = unpack_cell(value)
    if isinstance(value, dict) and isinstance(field_value(value, *PASSAGE_TEXTS), list):
        value = columns_to_rows(value)
    elif isinstance(value, str) and value.lstrip().startswith(("[{", '["', "['")):
        raise RowError("the passages look like a list, but are not valid JSON.")
    entries = value if isinstance(value, list) else [value]
    if len(entries) > MAX_PASSAGES:
        raise RowError(f"{len(entries):,} passages are over the limit of {MAX_PASSAGES:,}.")

    passages: dict[str, Passage] = {}
    for number, entry in enumerate(entries, 1):
        passage = _passage(entry, number)
        if passage is None:
            continue
        if passages.get(passage.id, passage) != passage:
            # Two pieces of one document.
            passage = replace(passage, id=f"{passage.id}#{_digest(passage.title, passage.text)}")
        passages.setdefault(passage.id, passage)
    return tuple(passages.values())


def _passage(entry: Any, number: int) -> Passage | None:
    if not isinstance(entry, dict):
        entry = {"text": entry}
    name = find_field(entry, *PASSAGE_TEXTS)
    if name is None or not isinstance(entry[name], str | None):
        raise RowError(f'passage {number} must be text, or an object with "text".')
    text = entry[name]
    if is_blank(text):
        return None
    title = field_value(entry, "title")
    title = "" if title is None else str(title)
    if len(title) + len(text) > MAX_PASSAGE_CHARACTERS:
        raise RowError(
            f"passage {number} is longer than the limit of {MAX_PASSAGE_CHARACTERS:,} characters. "
            "Give long documents with --corpus."
        )
    documents = field_value(entry, *DOCUMENT_IDS)
    document = as_id(next(iter(documents), None) if isinstance(documents, list) else documents)
    own = as_id(field_value(entry, *PASSAGE_IDS))
    ids = [str(each) for each in (own, document) if each is not None] or [_digest(title, text)]
    page = field_value(entry, "page")
    return Passage(ids[0], ids[-1], text, title, page if type(page) is int and page > 0 else None)


def _digest(title: str, text: str) -> str:
    return "p" + hashlib.sha256(f"{title}\0{text}".encode()).hexdigest()[:16]
