"""Finds the gold answers and documents among an input row's fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ragenta.schemas.inputs.choices import take_choices
from ragenta.schemas.inputs.fields import field_value, is_blank, simple_name, unpack_cell
from ragenta.schemas.questions import Choice

# Each in order of preference, and spelled as `simple_name` gives them.
_ANSWER_LISTS = ("answers", "goldenanswers", "goldanswers", "possibleanswers", "shortanswers")
_ANSWERS = ("answer", "goldanswer", "referenceanswer", "expectedanswer", "groundtruth")
_DOCUMENT_LISTS = (
    *("documentids", "docids", "golddocids", "golddocumentids"),
    *("relevantdocids", "supportingdocuments"),
)
_DOCUMENTS = ("documentid", "docid", "golddocid")
# Where an object holds them: SQuAD's {text: […]}, TriviaQA's {value, aliases}, LiveRAG's {doc_id}.
_ANSWER_KEYS = ("text", "value", "aliases")
_DOCUMENT_KEYS = ("docid", "id")
# What parts the items of a list in a table's cell. A comma belongs to too many answers.
_ANSWER_SEPARATORS = "[|;\n]"
_ID_SEPARATORS = "[|;,\n]"


@dataclass(frozen=True, slots=True)
class Gold:
    # Any one of these is right.
    answers: list[str] = field(default_factory=list)
    # The row has an empty list of answers: the right reply is to abstain.
    unanswerable: bool = False
    # For multiple choice: the options, and the right one's label.
    choices: tuple[Choice, ...] = ()
    choice: str | None = None
    # For each thing that the question asks, its accepted answers.
    parts: list[list[str]] = field(default_factory=list)
    long_answers: list[str] = field(default_factory=list)
    # Relevance by document id.
    documents: dict[str, int] = field(default_factory=dict)


def find_gold(row: Mapping[str, Any]) -> Gold:
    fields = {simple_name(name): value for name, value in row.items() if not is_blank(value)}
    listed = _first(fields, _ANSWER_LISTS)
    answers = _texts(_as_list(listed, _ANSWER_SEPARATORS)) or _texts(_first(fields, _ANSWERS))
    documents = _as_list(_first(fields, _DOCUMENT_LISTS), _ID_SEPARATORS)
    choices = take_choices(dict(fields)) if "choices" in fields else ()
    choice = _right_choice(fields, choices, answers)
    parts = [*filter(None, map(_texts, _inner(fields.get("qapairs"), "shortanswers")))]
    return Gold(
        answers=[] if choice else answers,
        unanswerable=listed is not None and not (answers or choice or parts),
        choices=choices,
        choice=choice,
        parts=parts,
        long_answers=_texts(_inner(fields.get("annotations"), "longanswer")),
        documents=dict.fromkeys(_texts(documents or _first(fields, _DOCUMENTS), _DOCUMENT_KEYS), 1),
    )


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((unpack_cell(fields[name]) for name in names if name in fields), None)


def _as_list(value: Any, separators: str) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith(("['", '["')):
        # NumPy prints a list without commas.
        return [text for _, text in re.findall(r"""(['"])(.*?)\1(?=[\s\]])""", value)]
    return re.split(separators, value.strip().removeprefix("[").removesuffix("]"))


def _inner(objects: Any, name: str) -> list[Any]:
    if not isinstance(objects, list):
        return []
    return [field_value(each, name) for each in objects if isinstance(each, dict)]


def _texts(value: Any, keys: tuple[str, ...] = _ANSWER_KEYS) -> list[str]:
    if isinstance(value, dict):
        value = [field_value(value, key) for key in keys]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item, keys)]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return [] if is_blank(value) else [str(value).strip()]


def _right_choice(
    fields: Mapping[str, Any], choices: tuple[Choice, ...], answers: list[str]
) -> str | None:
    keys = _texts(fields.get("answerkey")) or answers
    if not keys or not choices:
        return None
    by_label = {choice.label.casefold(): choice.label for choice in choices}
    if label := by_label.get(keys[0].strip("().").casefold()):
        return label
    # MMLU's `answer` is a position from 0.
    if type(position := fields.get("answer")) is int and 0 <= position < len(choices):
        return choices[position].label
    return {choice.text.casefold(): choice.label for choice in choices}.get(keys[0].casefold())
