"""Finds the gold answers and documents among an input row's fields."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from ragenta.evaluation.values import SCALES, GoldNumber, gold_truth, read_gold_number
from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Choice
from ragenta.workers.io.inputs.choices import take_choices
from ragenta.workers.io.inputs.fields import field_value, is_blank, simple_name, unpack_cell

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
_DOCUMENT_KEYS = ("docid", "documentid", "id")
# What parts the items of a list in a table's cell. A comma belongs to too many answers.
_SEPARATORS = "[|;\n]"
# How a key names an option. MMLU's is a position.
_WAYS = ("label", "position from 0", "text")
_EXTENSION = r"\.[A-Za-z]\w{1,7}"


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
    # Any one of these is right. They are `number`, or those of `answers` that are one.
    numbers: list[GoldNumber] = field(default_factory=list)
    # The `scale` field, where it is that of `numbers`.
    scale: str | None = None
    # The answer is a list, and each of these belongs in it.
    items: list[str] = field(default_factory=list)
    # Relevance by document id.
    documents: dict[str, int] = field(default_factory=dict)

    @property
    def truth(self) -> bool | None:
        """Whether the answer is yes. None where it is neither yes nor no."""
        return gold_truth(self.answers)


def find_golds(rows: Sequence[Mapping[str, Any]], known: Container[str] = ()) -> list[Gold]:
    """A set's rows together, since one key such as `2` may be a position or an option's text."""
    golds, readings = [], {}
    for place, row in enumerate(rows):
        golds.append(gold := find_gold(row, known))
        named = _texts(field_value(row, "answerkey"))
        if gold.choices and (keys := named or gold.answers):
            readings[place] = keys[0], _read_key(keys[0], gold.choices, is_label=bool(named))
    always = [way for way in _WAYS if all(way in found for _, found in readings.values())]
    for place, (key, found) in readings.items():
        meant = {way: found[way] for way in always} or found
        if len(labels := set(meant.values())) != 1:
            raise _unclear_key(place, key, golds[place].choices, meant)
        golds[place] = replace(
            golds[place], answers=[], numbers=[], unanswerable=False, choice=labels.pop()
        )
    return golds


def find_gold(row: Mapping[str, Any], known: Container[str] = ()) -> Gold:
    """All but the right choice, which `find_golds` adds. An id in `known` is never a list."""
    fields = {simple_name(name): value for name, value in row.items() if not is_blank(value)}
    listed = _first(fields, _ANSWER_LISTS)
    answers = _texts(_as_list(listed)) or _texts(_first(fields, _ANSWERS))
    documents = _ids(_first(fields, _DOCUMENT_LISTS), known) or _first(fields, _DOCUMENTS)
    parts = [*filter(None, map(_texts, _inner(fields.get("qapairs"), "shortanswers")))]
    numbers, scale = _numbers(row, answers)
    items = [] if answers else _texts(_as_list(_first(fields, ("items",))))
    return Gold(
        answers=answers,
        numbers=numbers,
        scale=scale,
        items=items,
        unanswerable=listed is not None and not (answers or parts or numbers or items),
        choices=take_choices(dict(fields)) if "choices" in fields else (),
        parts=parts,
        long_answers=_texts(_inner(fields.get("annotations"), "longanswer")),
        documents=dict.fromkeys(_texts(documents, of_documents=True), 1),
    )


def _numbers(row: Mapping[str, Any], answers: list[str]) -> tuple[list[GoldNumber], str | None]:
    """The gold numbers, and the `scale` field if it applies to them."""
    fields = {simple_name(name): value for name, value in row.items()}
    scale = str(fields.get("scale") or "").strip().lower()
    if not answers:
        # With no scale beside it, not even an empty one, `number` may only count the questions.
        number = fields.get("number") if "scale" in fields and scale in SCALES else None
        text = f"{Decimal(str(number)):f}" if isinstance(number, float) else str(number)
        found = read_gold_number(text, scale, is_computed=True)
        return ([found], scale) if found else ([], None)
    # A scale is that of the first answer. Others may be its roundings in another scale.
    # A cell's `value` is in full.
    is_known = scale or "value" in fields
    if is_known and scale in SCALES and (found := read_gold_number(answers[0], scale)):
        return [found], scale
    return [*filter(None, map(read_gold_number, answers))], None


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((unpack_cell(fields[name]) for name in names if name in fields), None)


def _as_list(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith(("['", '["')):
        # NumPy prints a list without commas.
        return [text for _, text in re.findall(r"""(['"])(.*?)\1(?=[\s\]])""", value)]
    return re.split(_SEPARATORS, re.sub(r"^\[([^][]*)\]$", r"\1", value.strip()))


def _ids(value: Any, known: Container[str]) -> Any:
    """Commas part ids too, but a file's name runs on to its extension."""
    if not isinstance(value, str) or value.startswith(("['", '["')):
        return _as_list(value)
    ids = []
    for piece in [value.strip()] if value.strip() in known else map(str.strip, _as_list(value)):
        if piece in known:
            ids.append(piece)
        elif re.search(f"{_EXTENSION}$", piece):
            ids += re.sub(rf"({_EXTENSION}) *,", r"\1\n", piece).split("\n")
        else:
            ids += piece.split(",")
    return ids


def _inner(objects: Any, name: str) -> list[Any]:
    if not isinstance(objects, list):
        return []
    return [field_value(each, name) for each in objects if isinstance(each, dict)]


def _texts(value: Any, of_documents: bool = False) -> list[str]:
    if isinstance(value, dict):
        keys = _DOCUMENT_KEYS if of_documents else _ANSWER_KEYS
        held = [each for key in keys if not is_blank(each := field_value(value, key))]
        # Beside a `doc_id`, an `id` is the passage's.
        value = held[:1] if of_documents else held
    if isinstance(value, list):
        return [text for item in value for text in _texts(item, of_documents)]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return [] if is_blank(value) else [str(value).strip()]


def _read_key(key: str, choices: tuple[Choice, ...], is_label: bool) -> dict[str, str]:
    """The label that the key names, for each of `_WAYS` in which it names one."""
    label = {each.label.casefold(): each.label for each in choices}.get(key.strip("().").casefold())
    if label and is_label:
        return {"label": label}
    text = {each.text.casefold(): each.label for each in choices}.get(key.casefold())
    positions = {str(place): each.label for place, each in enumerate(choices)}
    position = None if label else positions.get(key.removesuffix(".0"))
    return {way: found for way, found in zip(_WAYS, (label, position, text), strict=True) if found}


def _unclear_key(
    place: int, key: str, choices: tuple[Choice, ...], meant: dict[str, str]
) -> InputError:
    ways = " or ".join(f"{label} as a {way}" for way, label in meant.items())
    return InputError(
        f"Question {place + 1} of the set has the gold answer {key[:80]!r}, which "
        + (f"may name {ways}" if meant else f"is no option's {', or '.join(_WAYS)}")
        + f". Give its label, one of {', '.join(each.label for each in choices)}, as `answerKey`;"
        " `eval --questions FILE` takes corrected gold."
    )
