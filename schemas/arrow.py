"""Explicit Arrow schemas. An inferred one differs between shards once a column is all null."""

import json
import types
import typing
from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from ragenta.schemas.records import Answer, Judgment

_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def _arrow_type(annotation: Any) -> pa.DataType:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is list:
        return pa.list_(_arrow_type(arguments[0]))
    if origin in (typing.Literal, dict):
        return pa.string()
    if origin in (types.UnionType, typing.Union):
        return pa.string() if str in arguments else _arrow_type(arguments[0])
    if is_dataclass(annotation):
        hints = typing.get_type_hints(annotation)
    elif issubclass(annotation, BaseModel):
        hints = {name: field.annotation for name, field in annotation.model_fields.items()}
    else:
        return _SCALARS[annotation]
    return pa.struct({name: _arrow_type(hint) for name, hint in hints.items()})


ANSWERS = pa.schema(_arrow_type(Answer))
JUDGMENTS = pa.schema(_arrow_type(Judgment))


def answers_table(answers: Iterable[Answer]) -> pa.Table:
    rows = [answer.model_dump(mode="json") for answer in answers]
    for row in rows:
        row.update(id=str(row["id"]), input=json.dumps(row["input"], ensure_ascii=False))
        if row["question_id"] is not None:
            row["question_id"] = str(row["question_id"])
        if row["value"] is not None:
            row["value"] = json.dumps(row["value"], ensure_ascii=False)
    return pa.Table.from_pylist(rows, ANSWERS)


def judgments_table(judgments: Iterable[Judgment]) -> pa.Table:
    return pa.Table.from_pylist([vars(judgment) for judgment in judgments], JUDGMENTS)
