"""What a question table's columns are for, judged by their headers and their first cells."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from ragenta.workers.io.inputs.fields import (
    GENERAL_TEXTS,
    KNOWN_NAMES,
    QUESTION_TEXTS,
    Row,
    RowError,
    find_field,
    is_blank,
    simple_name,
)
from ragenta.workers.io.inputs.tables import Cells, Header, filled, find_header


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)


_QUESTION = _any_of("questions?|query|fragen?|preguntas?|perguntas?|domand[ae]|vraag|質問|问题")
_DEMAND = _any_of(
    "requirements?|controls?|criteri(?:a|on)|description|statements?|items?|requests?|inquiry"
    "|anforderung(?:en)?|exigences?|requisitos?"
)
ANSWER = _any_of(
    r"answers?|responses?|reply|y(?:es)?\s*(?:/|or)\s*no?|complian(?:t|ce)|comply|antwort"
    "|r[ée]ponses?|respuestas?|respostas?|risposta|antwoord|回答"
)
COMMENT = _any_of(
    "comments?|evidence|notes?|remarks?|explanations?|justification|details?|additional"
    "|kommentare?|bemerkung(?:en)?|commentaires?|comentarios?|toelichting"
)
# A column about the questions or the answers, or one that is somebody else's to fill.
ABOUT = _any_of(
    "type|category|group|area|domain|family|title|owner|weight|score|format|options|answer.?as|guidance"
    "|help|instructions?|expected|required|example|sample|gold|previous|prior|last"
    "|reviewer|assessor|auditor|internal"
)
_ID = re.compile(r"(?:.*[\W_])?(?:id|ref|reference|no|nr|num|number|code|n[°º])\.?|.*#", re.I)
_ID_VALUE = re.compile(r"(?:[^\W\d]{1,8}[ .&_-]{0,2}){0,2}\d[\w.()-]*|\(?[^\W\d][.)]?|[IVX]+\.?")
_ASKS = re.compile(r"[?？؟](?:\s|$)|^(?:please )?(?:describe|explain|provide|list|confirm) ", re.I)
_SEVERAL_WORDS = re.compile(r"\S\s+\S+\s+\S|[\u3040-\u9fff]{5}")
_ASIDE = re.compile(r"\(.*|\n.*", re.DOTALL)


def asks(value: Any) -> bool:
    return bool(_ASKS.search(str(value)))


def is_id_like(value: Any) -> bool:
    """Such as 7, 1.10, A.1, AC-02, Q 3 or (b)."""
    return len(text := str(value)) <= 24 and bool(_ID_VALUE.fullmatch(text))


def is_id_name(name: str) -> bool:
    return bool(_ID.fullmatch(label(name)))


def label(name: str) -> str:
    """A header without the hint that follows it. Empty for a sentence, which is no header."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _ASIDE.sub("", name[:200])).strip()
    return text if len(text.split()) <= (3 if text.endswith((".", "?")) else 6) else ""


def mostly(test: Callable[[Any], bool], values: Iterable[Any]) -> bool:
    """Whether at least half of the filled cells pass, and there is one."""
    passed = [test(value) for value in values if not is_blank(value)]
    return any(passed) and 2 * sum(passed) >= len(passed)


def question_header(head: list[Cells], may_lack_header: bool, named: str | None) -> Header | None:
    """As `find_header`, but also under the names that people write, or the one that was given."""
    rows = {line: filled(cells) for line, cells in head}
    for line, names in rows.items():
        if named and simple_name(named) in map(simple_name, names):
            return Header(len(KNOWN_NAMES), -line, len(names))
    known = find_header(head, may_lack_header)
    if (
        known
        and known.known_names >= 1
        and find_field(dict.fromkeys(rows[known.line]), *QUESTION_TEXTS)
    ):
        return known

    first_question = next((line for line, cells in rows.items() if any(map(_is_asked, cells))), 0)
    found, widest_above = [], 1
    for line, names in rows.items():
        signs = _signs_of_a_header(names) + bool(known and line == known.line)
        is_data = is_id_like(names[0]) or any(map(_is_asked, names))
        # In plain text, most rows that look like a header are questions.
        stands_out = not may_lack_header or (signs > 0 and len(names) > widest_above)
        widest_above = max(widest_above, len(names))
        above = line < first_question and (signs or len(names) > 1)
        if stands_out and not is_data and (signs > 1 or above):
            # With little to go by, the last one above the questions: the others are titles.
            found.append((signs, len(names), -line if signs > 1 else line))
    signs, width, nearness = max(found, default=(0, 0, 0))
    if not found or (known and (signs <= known.known_names or abs(nearness) == known.line)):
        return known
    # Less than any known name is worth, where the separators of a text file are compared.
    return Header((signs + 10 * (width > 1)) / 100, -abs(nearness), width)


def find_question_column(head: list[Row], alone: bool = True) -> str | None:
    """The column that holds the questions, in a table that starts with these rows.

    A sheet that is not `alone` in its workbook may be a glossary or a cover, and needs better
    proof. Raises `RowError` if several columns could be meant.
    """
    columns = {name: [row.get(name) for row in head] for name in head[0]}
    open_names = [name for name in columns if _may_hold_questions(name)]
    prose = [name for name in open_names if mostly(_is_prose, columns[name])]
    asking = [name for name in prose if mostly(asks, columns[name])]
    is_form = len(columns) > 1 and any(ANSWER.search(label(name)) for name in columns)
    trusted = prose if alone or is_form else asking
    named = [name for name in (prose if len(columns) > 1 else trusted) if names_questions(name)]

    exact = find_field(columns, *QUESTION_TEXTS)
    # "Question" may head the questions' numbers, and "Questions" their counts on a summary sheet.
    if exact and (
        mostly(_is_prose, columns[exact])
        or (alone and not (prose and mostly(is_id_like, columns[exact])))
    ):
        return exact
    general = find_field(columns, *GENERAL_TEXTS)
    is_title = general and simple_name(general) == "title"
    if general and mostly(asks, columns[general]) and not (is_title and named):
        return general
    rivals = [name for name in columns if name in prose or mostly(asks, columns[name])]
    for names in (
        named,
        [general] if general and not is_title and (alone or is_form) else [],
        # Anything longer, or alone, may be the first question of a table with no header.
        [name for name in asking if len(columns) > 1 and len(name.split()) <= 3],
        [name for name in trusted if _DEMAND.search(label(name)) and (is_form or not general)],
        [general, *rivals] if general and alone else [],
    ):
        names = [name for name in names if name in asking] or names
        if len(names) > 1:
            raise RowError(
                f"the questions could be under {' or '.join(map(repr, names))}. "
                "Choose with --question-column."
            )
        if names:
            return names[0]
    return None


def find_id_column(head: list[Row], question: str) -> str | None:
    """A column of numbers or codes: under a name such as `Ref #`, or before the questions."""
    rows = [row for row in head if not is_blank(row.get(question))]
    names = list(head[0])
    found = []
    for at, name in enumerate(names):
        values = [str(row[name]) for row in rows if not is_blank(row.get(name))]
        distinct, is_before = len(set(values)), at < names.index(question)
        has_ids = mostly(is_id_like, values) and distinct == len(values)
        if distinct and name != question and is_before + is_id_name(name) + has_ids >= 2:
            found.append((is_before, distinct, is_id_name(name), name))
    return max(found)[-1] if found else None


def _signs_of_a_header(names: list[str]) -> int:
    labels = [*map(label, names)]
    kinds = sum(any(map(kind.search, labels)) for kind in (_QUESTION, _DEMAND, ANSWER, COMMENT))
    return min(kinds + any(map(is_id_name, names)), len(names))


def _is_asked(text: str) -> bool:
    """Unlike a header such as "Compliant?"."""
    return asks(_ASIDE.sub("", text)) and (len(text.split()) > 2 or not ANSWER.search(text))


def names_questions(name: str) -> bool:
    return bool(_QUESTION.search(label(name)))


def _may_hold_questions(name: str) -> bool:
    """Such as "Internal control question" and "Question details", but not "Question type"."""
    if names_questions(label(name).rpartition(" ")[2]):
        return True
    is_for_answers = not names_questions(name) and (ANSWER.search(name) or COMMENT.search(name))
    return not (is_for_answers or ABOUT.search(label(name)) or is_id_name(name))


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and (asks(value) or bool(_SEVERAL_WORDS.search(value[:200])))
