"""The structure that every format is read into."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

_BETWEEN_NUMBERS = re.compile(r"(?<=\d)\n(?=\d)")


class UnreadableError(Exception):
    """This document is left out of the index. The message is the reason."""


@dataclass(slots=True)
class Heading:
    text: str
    # From 1. A heading ends the sections of its own level and of deeper ones.
    level: int
    page: int | None = None


@dataclass(slots=True)
class Text:
    """A paragraph, a list item with its mark and indent, or code without its fences."""

    text: str
    kind: Literal["paragraph", "item", "code"] = "paragraph"
    page: int | None = None


@dataclass(slots=True)
class Table:
    # One name for each column. All are empty if the table has no header.
    header: Sequence[str]
    # As wide as the header. A row with only its first cell labels the rows under it.
    rows: list[Sequence[str]]
    # Its title and scale, a line each.
    caption: str = ""
    page: int | None = None


Block = Heading | Text | Table


@dataclass(slots=True)
class Document:
    blocks: list[Block] = field(default_factory=list)
    title: str = ""
    # Names a part that could not be read.
    omission: str | None = None


def as_cell(blocks: Sequence[Block]) -> str:
    """The blocks inside a table's cell, on one line."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            rows = (block.header, *block.rows)
            parts.append("; ".join(", ".join(filter(None, row)) for row in rows if any(row)))
        else:
            parts.append(block.text)
    return one_line("\n".join(parts))


def one_line(text: str) -> str:
    """Two lines must not read as one number, such as 10 200."""
    return " ".join((_BETWEEN_NUMBERS.sub("; ", text) if "\n" in text else text).split())
