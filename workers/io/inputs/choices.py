"""The options of a multiple-choice question."""

from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from ragenta.schemas.limits import MAX_CHOICES
from ragenta.schemas.questions import Choice
from ragenta.workers.io.inputs.fields import (
    Row,
    RowError,
    columns_to_rows,
    field_value,
    find_field,
    is_blank,
    unpack_cell,
)


def take_choices(row: Row) -> tuple[Choice, ...]:
    """Finds the choices, and leaves them in the row as `choices: {label: […], text: […]}`."""
    name = find_field(row, "choices")
    choices = _parse(row[name] if name else _options(row))
    if choices:
        row.pop(name or "choices", None)
        row["choices"] = {
            "label": [choice.label for choice in choices],
            "text": [choice.text for choice in choices],
        }
    return choices


def _options(row: Row) -> Any:
    """A list or lettered object under `options`, or a spreadsheet's columns A, B, C…"""
    options = unpack_cell(field_value(row, "options"))
    if isinstance(options, list):
        return options
    cells = options if isinstance(options, dict) else row
    values = (
        field_value(cells, letter, f"option {letter}", f"choice {letter}")
        for letter in ascii_uppercase
    )
    filled = list(takewhile(lambda value: not is_blank(value), values))
    return filled if len(filled) > 1 else None


def _parse(value: Any) -> tuple[Choice, ...]:
    value = unpack_cell(value)
    if is_blank(value):
        return ()
    if isinstance(value, dict):
        if isinstance(field_value(value, "text"), list):
            value = columns_to_rows(value)
        else:
            value = [{"label": label, "text": text} for label, text in value.items()]
    if not isinstance(value, list):
        raise RowError('choices must be a list, such as ["red", "green"].')
    if len(value) > MAX_CHOICES:
        raise RowError(f"{len(value):,} choices are over the limit of {MAX_CHOICES}.")

    choices = []
    for position, entry in enumerate(value):
        entry = entry if isinstance(entry, dict) else {"text": entry}
        label, text = field_value(entry, "label"), field_value(entry, "text")
        if is_blank(label):
            label = ascii_uppercase[position] if len(value) <= 26 else position + 1
        if is_blank(text) or isinstance(text, list | dict):
            raise RowError(f"choice {position + 1} has no text.")
        choices.append(Choice(str(label).strip(), str(text).strip()))
    if len({choice.label for choice in choices}) < len(choices):
        raise RowError("two choices have the same label.")
    return tuple(choices)
