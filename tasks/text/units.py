"""A passage in the pieces that can be quoted: sentences, list items, table rows and code blocks."""

import functools
import re
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Literal

from ragenta.tasks.text.languages import language_of
from ragenta.tasks.text.sentences import sentence_spans
from ragenta.tasks.text.tables import TABLE, cells

FENCED = re.compile(r"^ *```.*\n(?s:.*?)(?:^ *``` *$|\Z)", re.MULTILINE)
_LIST_MARK = r" *(?:[-*•+]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]) +(?=\S)"
_BLOCK_START = re.compile(rf"\A|\n\s*\n|^(?={_LIST_MARK})|^ *#+ .*$", re.MULTILINE)

_LONG_CELL_WORDS = 45


@dataclass(frozen=True)
class Unit:
    kind: Literal["sentence", "item", "row", "code"]
    # In the passage's text.
    start: int
    end: int
    # As it reads alone: on one line, and a row with its headers. Code is as it stands.
    text: str
    # The sentence that introduces its list or its code.
    lead: "Unit | None" = None

    @property
    def with_lead(self) -> str:
        return f"{self.lead.text} {self.text}" if self.lead else self.text


@functools.lru_cache(maxsize=256)
def units(text: str) -> tuple[Unit, ...]:
    """In the order of the text. Headings and tables' header rows are left out."""
    found = [
        Unit("code", code.start(), code.end(), code[0].strip("\n"))
        for code in FENCED.finditer(text)
    ]
    rest = FENCED.sub(_blank, text)
    for (start, stop), group in groupby(cells(rest), key=lambda cell: cell.span):
        row = list(group)
        label = " ".join(filter(None, (row[0].group, row[0].row)))
        if len(row) == 1 and len(row[0].text.split()) > _LONG_CELL_WORDS:
            found += _cell_sentences(rest[start:stop], start, label)
            continue
        values = "; ".join(f"{cell.column} {cell.text}".strip().rstrip(".") for cell in row)
        found.append(Unit("row", start, stop, f"{label}: {values}." if label else f"{values}."))
    rest = TABLE.sub(_blank, rest)
    depths, language = {}, language_of(rest[:500]).code
    starts = list(_BLOCK_START.finditer(rest))
    for opening, end in zip(starts, [*(each.start() for each in starts[1:]), None], strict=True):
        block = rest[opening.end() : end]
        # "1. FC Köln" opens no list.
        mark = re.match(_LIST_MARK, block) if len(starts) > 1 else None
        offset = opening.end() + (mark.end() if mark else 0)
        for first, last in sentence_spans(rest[offset:end].replace("\n", " "), language):
            words = " ".join(rest[offset + first : offset + last].split())
            found.append(Unit("item" if mark else "sentence", offset + first, offset + last, words))
            depths[offset + first] = 1 + len(block) - len(block.lstrip(" ")) if mark else 0
    return tuple(_with_leads(sorted(found, key=lambda unit: unit.start), depths))


def _cell_sentences(line: str, offset: int, label: str) -> list[Unit]:
    """A paragraph beside its label. Together they cover the row's whole line."""
    first = len(line.rstrip("| ").rpartition(" | ")[0])
    ends = [first + end for _, end in sentence_spans(line[first:].rstrip("| "))]
    texts = [line[a:b].strip("| ") for a, b in pairwise([first, *ends])]
    spans = pairwise([0, *ends[:-1], len(line)])
    return [
        Unit("row", offset + a, offset + b, f"{label}: {text}" if label else text)
        for (a, b), text in zip(spans, texts, strict=True)
    ]


def _blank(found: re.Match[str]) -> str:
    return "\n" * len(found[0])


def _with_leads(found: list[Unit], depths: dict[int, int]) -> list[Unit]:
    leads: list[Unit] = []
    for position, unit in enumerate(found):
        if unit.kind == "code":
            before = found[position - 1] if position else None
            # One word alone is a heading.
            is_lead = before and before.kind != "code" and not before.text.isalpha()
            found[position] = replace(unit, lead=before if is_lead else None)
            continue
        depth = depths.get(unit.start, 0)
        leads = [lead for lead in leads if depths.get(lead.start, 0) < depth]
        found[position] = replace(unit, lead=leads[-1] if leads else None)
        if unit.text.endswith(":"):
            leads.append(found[position])
    return found
