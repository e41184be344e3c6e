"""The three fields of a question that affect its answer."""

import re
from typing import Any

from ragenta.schemas.limits import MAX_QUESTION_CHARACTERS
from ragenta.schemas.questions import ANSWER_TYPES
from ragenta.workers.io.inputs.fields import (
    Row,
    RowError,
    as_id,
    field_value,
    is_blank,
    unpack_cell,
)

# By their letters alone, so that "Yes/No", "yes-no" and "yes_no" are one.
_SPELLINGS = {
    **dict.fromkeys(("yesno", "yesorno", "yn", "yesnona", "truefalse", "boolean"), "yes_no"),
    **dict.fromkeys(("number", "numeric", "integer", "amount"), "number"),
    **dict.fromkeys(("text", "freetext", "string"), "text"),
    **{"date": "date", "list": "list", "auto": None},
}


def answer_fields(row: Row) -> dict[str, Any]:
    """Those of `answer_as`, `within` and `answer_instructions` that the row sets, checked."""
    readers = {"answer_as": _answer_as, "within": _within, "answer_instructions": _instructions}
    values = {name: field_value(row, name) for name in readers}
    return {name: readers[name](value) for name, value in values.items() if not is_blank(value)}


def _answer_as(value: Any) -> str | None:
    letters = re.sub(r"[\W_]", "", str(value)).casefold()
    if letters not in _SPELLINGS:
        raise RowError(f"answer_as must be one of {', '.join(ANSWER_TYPES)}, not {value!r:.40}.")
    return _SPELLINGS[letters]


def _within(value: Any) -> tuple[str, ...]:
    value = unpack_cell(value)
    # File names hold commas more often than semicolons.
    entries = re.split("[;\n]", value) if isinstance(value, str) else value
    try:
        ids = [as_id(each) for each in (entries if isinstance(entries, list) else [entries])]
    except RowError:
        raise RowError("within must be an id, a folder or a glob, or a list of them.") from None
    return tuple(str(each).strip() for each in ids if each is not None)


def _instructions(value: Any) -> str:
    if not isinstance(value, str) or len(value) > MAX_QUESTION_CHARACTERS:
        raise RowError(
            f"answer_instructions must be text of at most {MAX_QUESTION_CHARACTERS:,} characters."
        )
    return value.strip()
