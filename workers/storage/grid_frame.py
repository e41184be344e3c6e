"""A grid's answers as one table."""

import datetime
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import polars as pl

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer
from ragenta.workers.storage.ownership import WHY_FAILED

_FIELDS = ("value", "answer", "status", "confidence", "reason", "error")


def grid_frame(answers: Iterable[Answer], each: str, field: str) -> pl.DataFrame:
    """Columns: `each`, every question's id, any units of its numbers, and why cells failed."""
    if field not in _FIELDS:
        raise InputError(f"A grid cannot hold {field!r}. Choose from: {', '.join(_FIELDS)}.")
    errors: dict[str, dict[str, None]] = {}
    cells, units = defaultdict(list), defaultdict(list)
    for answer in answers:
        causes = errors.setdefault(answer.within or "", {})
        if answer.error:
            causes[answer.error] = None
        name = str(answer.question_id)
        cells[name].append(_value(answer) if field == "value" else getattr(answer, field))
        units[name].append(answer.unit if field == "value" else None)
    taken = {each, WHY_FAILED, *(f"{name}.unit" for name in units)}
    columns = [pl.Series(each, [*errors], pl.String)]
    for name, values in cells.items():
        header = f"question {name}" if name in taken else name
        columns.append(_column(header, values))
        if any(units[name]):
            columns.append(pl.Series(f"{name}.unit", units[name], pl.String))
    causes_by_row = [" ".join(causes) or None for causes in errors.values()]
    return pl.DataFrame([*columns, pl.Series(WHY_FAILED, causes_by_row, pl.String)])


def _value(answer: Answer) -> Any:
    if answer.status != "answered":
        return None
    if answer.value is None:
        # Or else two sources that disagree would read as one statement.
        sentences = (
            f"Another source says: {claim.text}" if at and claim.from_other_source else claim.text
            for at, claim in enumerate(answer.claims)
        )
        return " ".join(sentences) or answer.answer
    if isinstance(answer.value, str) and not answer.choice:
        with suppress(ValueError):
            return datetime.date.fromisoformat(answer.value)
    return answer.value


def _column(name: str, values: list[Any]) -> pl.Series:
    """Of one type. Where the values are of several, it is text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds and kinds <= {int, float}:
        fits = kinds == {int} and all(abs(value or 0) < 2**63 for value in values)
        return pl.Series(name, values if fits else [*map(_float, values)])
    if len(kinds) == 1:
        return pl.Series(name, values, pl.List(pl.String) if list in kinds else None)
    return pl.Series(name, [*map(_text, values)], pl.String)


def _float(value: float | None) -> float | None:
    return None if value is None else float(value)


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "; ".join(value) if isinstance(value, list) else None if value is None else str(value)
