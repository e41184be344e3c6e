"""Writes docs/settings.md and docs/output.md from the schemas: `python docs/generate.py`."""

import dataclasses
import json
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from ragenta.cli import options
from ragenta.schemas.records import Answer, Judgment, Manifest
from ragenta.schemas.requests import Usage
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.base import OPERATIONAL
from ragenta.schemas.settings.engine import EngineSettings
from ragenta.schemas.settings.method import PRESETS, MethodSettings
from ragenta.schemas.settings.operations import OperationSettings
from ragenta.schemas.settings.questions import QuestionSettings
from ragenta.schemas.settings.search import SearchSettings

NOTICE = "<!-- Written by docs/generate.py from the schemas. Change those, and run it again. -->"

SETTINGS_INTRO = """\
# Settings

A flag beats a `RAGENTA_*` variable, which beats the settings file, which beats the method's preset.

| Source | Example |
| --- | --- |
| Flag, for the settings shown with one | `--top-k 10` |
| Variable | `RAGENTA_TOP_K=10`; JSON for a list or a mapping |
| `--config FILE`, by default `config.yaml` if there is one | `top_k: 10` |
| Python | `RAGentA(top_k=10)` |

An unknown name is refused, with the nearest known one. A setting marked † cannot change an answer,
so a run may be resumed with another value of it."""

OUTPUT_INTRO = """\
# Output files

| File | Holds |
| --- | --- |
| [`answers.jsonl`](#answersjsonl) | A line for each question, in input order, failed ones too |
| `answers.parquet` | The same rows, with `id` and `input` as strings |
| [`judgments.parquet`](#judgmentsparquet) | One row for each question and candidate passage |
| [`run.json`](#runjson) | Settings, models and costs. Once it exists, the run is finished |
| `report.html` | Written by [`ragenta report`](report.md) |

Anything else in a run's folder is private and may change."""

SETTING_GROUPS = {
    "Questions": QuestionSettings,
    "Method": MethodSettings,
    "Search": SearchSettings,
    "Models": EngineSettings,
    "Operations": OperationSettings,
}
FILES = {"answers.jsonl": Answer, "judgments.parquet": Judgment, "run.json": Manifest}
USAGE_FIELDS = {
    "calls": "Requests that a language model answered.",
    "prompt_tokens": "Tokens in their prompts.",
    "cached_tokens": "The part of `prompt_tokens` that the engine's prefix cache spared.",
    "completion_tokens": "Tokens written.",
    "cache_hits": "Replies taken from the result cache. They add to no other count.",
    "cost": "What `calls` cost at the setting `prices`. 0 without it.",
}

_TYPE_NAMES = {
    **{str: "text", SecretStr: "secret", int: "integer", float: "number", bool: "boolean"},
    **{list: "list", tuple: "list", dict: "mapping", Usage: "[usage](#usage)", Any: "anything"},
}
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def settings_page() -> str:
    flags = {name: "--" + name.replace("_", "-") for name in options.ALL}

    def rows(model: type[BaseModel], flags: dict[str, str]) -> Iterator[list[str]]:
        for name, field in model.model_fields.items():
            label = f"`{name}`{' †' * (OPERATIONAL in field.metadata)}"
            label += f"<br>`{flags[name]}`" if name in flags else ""
            yield [label, _values(field), _default(field), field.description or ""]

    heads = ["Setting", "Values", "Default", "Meaning"]
    parts = [NOTICE, SETTINGS_INTRO]
    for title, group in SETTING_GROUPS.items():
        parts += [f"## {title}", _table(heads, rows(group, flags))]
        for path, model in _nested(group):
            parts += [f"### `{path}`", _table(heads, rows(model, {}))]
    parts += ["## Presets", "What each `method` sets, unless you do.", _presets()]
    return "\n\n".join(parts) + "\n"


def output_page() -> str:
    def table(model: type[BaseModel]) -> str:
        fields = model.model_fields.items()
        rows = (
            [f"`{name}`", _values(each, "null"), each.description or ""] for name, each in fields
        )
        return _table(heads, rows)

    heads = ["Field", "Type", "Meaning"]
    parts = [NOTICE, OUTPUT_INTRO]
    for name, record in FILES.items():
        parts += [f"## {name}", table(record)]
        for path, model in _nested(record):
            parts += [f"### `{path}`", table(model)]
    kinds: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(Usage)}
    usage = ([f"`{name}`", _TYPE_NAMES[kind], USAGE_FIELDS[name]] for name, kind in kinds.items())
    return "\n\n".join([*parts, "## Usage", _table(heads, usage)]) + "\n"


def _presets() -> str:
    names = [name for name in Settings.model_fields if any(name in p for p in PRESETS.values())]
    presets = [Settings.model_validate({"method": method}) for method in PRESETS]
    rows = ([f"`{name}`", *(_code(getattr(each, name)) for each in presets)] for name in names)
    return _table(["Setting", *(f"`{method}`" for method in PRESETS)], rows)


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in lines
    )


def _nested(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    """The records inside a record, each with its path."""
    for name, field in model.model_fields.items():
        path = prefix + name + {list: "[]", dict: ".NAME"}.get(get_origin(field.annotation), "")
        for inner in filter(_is_record, (field.annotation, *get_args(field.annotation))):
            yield path, inner
            yield from _nested(inner, f"{path}.")


def _is_record(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _values(field: FieldInfo, none: str = "") -> str:
    bounds = [
        f"{sign} {getattr(rule, name):,.10g}"
        for name, sign in _BOUNDS.items()
        for rule in field.metadata
        if hasattr(rule, name)
    ]
    return ", ".join([_type_name(field.annotation, none), *bounds])


def _type_name(annotation: Any, none: str) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(arguments[0], none)
    if origin is Literal:
        return ", ".join(map(_code, arguments))
    if origin in (Union, types.UnionType):
        return " or ".join(filter(None, (_type_name(each, none) for each in arguments)))
    if origin in (list, tuple) and not _is_record(arguments[0]):
        return f"list of {_type_name(arguments[0], none)}"
    if origin is dict and get_origin(arguments[0]) is Literal:
        return f"mapping from {_type_name(arguments[0], none)}"
    if annotation is types.NoneType:
        return none
    return "mapping" if _is_record(annotation) else _TYPE_NAMES[origin or annotation]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    value = value.get_secret_value() if isinstance(value, SecretStr) else value
    return "" if value in (None, "", [], (), {}) else _code(value)


def _code(value: Any) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


PAGES = {"settings.md": settings_page, "output.md": output_page}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        Path(__file__).with_name(file_name).write_text(page(), encoding="utf-8")
