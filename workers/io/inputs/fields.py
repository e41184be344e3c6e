"""The names that files give to their fields, and the values in them."""

import ast
import base64
import datetime
import json
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ragenta.schemas.limits import (
    MAX_ID_CHARACTERS,
    MAX_LINE_CHARACTERS,
    MAX_NESTING,
    MAX_PASSAGE_CHARACTERS,
)

Row = dict[str, Any]

# Each in order of preference, and spelled as `simple_name` gives them.
QUESTION_IDS = ("id", "qid", "questionid", "queryid", "topicid", "narrativeid", "index")
QUESTION_TEXTS = ("question", "questiontext", "query", "querytext", "questions", "queries")
# These hold the question only in a file that has none of the above.
GENERAL_TEXTS = ("text", "prompt", "narrative", "title")
PASSAGE_LISTS = ("ctxs", "docs", "passages")
PASSAGE_TEXTS = ("text", "contents", "content", "passage", "passagetext", "pagecontent", "segment")
PASSAGE_IDS = ("passageid", "id", "pid")
DOCUMENT_IDS = ("docid", "docids", "documentid")
TEXTS = frozenset((*QUESTION_TEXTS, *GENERAL_TEXTS, *PASSAGE_TEXTS, "claim"))
KNOWN_NAMES = TEXTS.union(QUESTION_IDS, PASSAGE_LISTS, DOCUMENT_IDS, ("answer", "answers"))

TOO_DEEP = f"lists and objects are nested more than {MAX_NESTING} deep, which is the limit."
TOO_LONG = f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters."

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class RowError(Exception):
    """What is wrong in a file. The caller adds the file's name, and the line if it is not here."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@lru_cache(maxsize=1024)
def simple_name(name: str) -> str:
    """`Question ID`, `question_id` and `questionId` are one name."""
    return re.sub(r"[\s_:\-\ufeff]", "", name).casefold()


def find_field(row: Mapping[str, Any], *names: str) -> str | None:
    """The row's own spelling of the first of these names that it has."""
    spellings = {simple_name(key): key for key in reversed(list(row))}
    for name in names:
        if name in row:
            return name
        if simple_name(name) in spellings:
            return spellings[simple_name(name)]
    return None


def field_value(row: Mapping[str, Any], *names: str) -> Any:
    name = find_field(row, *names)
    return None if name is None else row[name]


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_id(value: Any) -> int | str | None:
    if is_blank(value):
        return None
    # Spreadsheets and pandas turn whole numbers into floats.
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.15g}"  # A clause's number, such as 1.1.
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise RowError(f"an id must be text or a number, not {str(value)[:40]}.")
    if len(str(value)) > MAX_ID_CHARACTERS:
        raise RowError(f"an id is longer than the limit of {MAX_ID_CHARACTERS:,} characters.")
    return value


def as_json(value: Any, depth: int = 0) -> Any:
    """The same value, in types that JSON and Parquet can hold."""
    match value:
        case str():
            if len(value) > MAX_LINE_CHARACTERS:
                raise RowError(TOO_LONG)
            # JSON can spell half of an emoji, which UTF-8 cannot.
            return value if value.isascii() else _HALF_CHARACTER.sub("\ufffd", value)
        case None | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case dict() | list() | tuple() if depth >= MAX_NESTING:
            raise RowError(TOO_DEEP)
        case dict():
            return {as_json(str(key)): as_json(each, depth + 1) for key, each in value.items()}
        case list() | tuple():
            return [as_json(each, depth + 1) for each in value]
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
        case _:
            return str(value)


def plain_row(line: int, row: Row) -> Row:
    """`as_json`, with the line in its refusals."""
    try:
        return as_json(row)
    except RowError as error:
        raise RowError(str(error), line) from None


def unpack_cell(value: Any) -> Any:
    """The list or object that a table's cell spells out, as JSON or as pandas writes it."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return as_json(json.loads(value), depth=1)
    except RecursionError:
        raise RowError(TOO_DEEP) from None
    except ValueError:
        pass
    # Python's parser needs hundreds of bytes a token. It also joins NumPy's ['a' 'b'] into 'ab'.
    if len(value) > MAX_PASSAGE_CHARACTERS or re.search(r"""['"]\s+['"]""", value):
        return value
    try:
        return as_json(ast.literal_eval(value.strip()), depth=1)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return value


def columns_to_rows(columns: Row) -> list[Row]:
    """Hugging Face data sets keep a list of objects as an object of lists."""
    lists = {name: values for name, values in columns.items() if isinstance(values, list)}
    if len({len(values) for values in lists.values()}) > 1:
        raise RowError(f"the lists {', '.join(lists)} differ in length.")
    return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]
