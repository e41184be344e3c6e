"""JSON Lines, a JSON list, or an object that wraps one, read a record at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from ragenta.schemas.limits import MAX_LINE_CHARACTERS
from ragenta.workers.io.inputs.fields import (
    TEXTS,
    TOO_DEEP,
    TOO_LONG,
    Row,
    RowError,
    field_value,
    simple_name,
)

_WRAPPERS = (
    *("questions", "queries", "topics", "claims", "documents"),
    *("data", "rows", "records", "items", "examples"),
)
_CHUNK = 1 << 16
# Files that were joined with `cat` keep their byte order marks.
_SPACE = re.compile(r"[\s\ufeff]*")
_OPENS_INDENTED_OBJECT = re.compile(r"\{\s*\n")
_DECODER = json.JSONDecoder()


def json_rows(text: TextIO, start: str = "") -> Iterator[tuple[int, Row]]:
    """`start` is what was already read from `text`."""
    scanner = _Scanner(text, start)
    while first := scanner.peek():
        for line, value in scanner.elements() if first == "[" else _unwrap(*scanner.value()):
            if isinstance(value, str):
                value = {"text": value}
            if not isinstance(value, dict):
                raise RowError('expected an object, such as {"id": 1, "text": "…"}.', line)
            yield line, value


def _unwrap(line: int, value: Any) -> Iterator[tuple[int, Any]]:
    is_wrapper = isinstance(value, dict) and not any(
        isinstance(each, str) and simple_name(name) in TEXTS - {"title"}
        for name, each in value.items()
    )
    rows = field_value(value, *_WRAPPERS) if is_wrapper else None
    if not isinstance(rows, list) or "question" in value:
        rows = [value]
    return ((line, row) for row in rows)


class _Scanner:
    def __init__(self, text: TextIO, start: str) -> None:
        self._text = text
        self._buffer = start
        self._position = 0
        self._line = 1

    def peek(self) -> str:
        """The next character that is not a space. Empty at the end of the file."""
        while True:
            space = _SPACE.match(self._buffer, self._position)
            assert space
            self._advance(space.end())
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def elements(self) -> Iterator[tuple[int, Any]]:
        self._advance(self._position + 1)
        while self.peek() != "]":
            yield self.value()
            if self.peek() == ",":
                self._advance(self._position + 1)
            elif self.peek() != "]":
                raise RowError("not valid JSON: expected ',' or ']'.", self._line)
        self._advance(self._position + 1)

    def value(self) -> tuple[int, Any]:
        line = self._line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
                break
            except json.JSONDecodeError as error:
                # The longest token that the buffer's end can cut is an escaped pair, of 12.
                cut = error.msg.startswith("Unterminated") or len(self._buffer) - error.pos <= 12
                broken = self._explain(error)
                if not (cut and self._read_more()):
                    raise broken from None
            except RecursionError:
                raise RowError(TOO_DEEP, line) from None
            except ValueError:
                raise RowError("a number has too many digits.", line) from None
        if end - self._position > MAX_LINE_CHARACTERS:
            raise RowError(TOO_LONG, line)
        self._advance(end)
        return line, value

    def _explain(self, error: json.JSONDecodeError) -> RowError:
        line = self._line
        # A line that breaks off is noticed only on the next one, which is not the one to mend.
        if _OPENS_INDENTED_OBJECT.match(self._buffer, self._position):
            line += self._buffer.count("\n", self._position, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return RowError(f"not valid JSON: {cause[0].lower()}{cause[1:]}.", line)

    def _advance(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._position
        if held > MAX_LINE_CHARACTERS:
            raise RowError(TOO_LONG, self._line)
        # Doubling keeps the time for a long record linear.
        more = self._text.read(max(_CHUNK, min(held, MAX_LINE_CHARACTERS + 1 - held)))
        self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)
