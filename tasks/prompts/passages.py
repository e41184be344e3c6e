"""How passages are shown to a model, and cut to fit it."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ragenta.schemas.errors import PromptTooLongError
from ragenta.schemas.questions import Passage
from ragenta.tasks.text.citations import disarm_marks
from ragenta.tasks.text.sentences import sentence_spans
from ragenta.tasks.text.units import Unit, units
from ragenta.tasks.text.word_overlap import stems

ReplyT = TypeVar("ReplyT")

_SHORTEST_PASSAGE = 200


def heading(passage: Passage) -> str:
    """Its title and its section."""
    own = passage.section.removeprefix(passage.title).lstrip(" >")
    return " ".join(" > ".join(filter(None, (passage.title, own))).split())


def last_heading(passage: Passage) -> str:
    return passage.section.rpartition(" > ")[2]


def show_passage(passage: Passage) -> str:
    """For a language model. Lines are indented, so none poses as a passage or as the question."""
    title = f"{heading(passage)}: " if heading(passage) else ""
    lines = [
        re.sub(r"(?<=\S)\s+", " ", line).rstrip() for line in passage.text.strip().splitlines()
    ]
    opens_block = title and passage.text.lstrip().startswith(("|", "```"))
    return disarm_marks(title + "\n  ".join([""] * bool(opens_block) + list(filter(None, lines))))


def narrowed(passage: Passage, worth: Callable[[str], float], most_words: int) -> str:
    """For an encoder: a long passage's worthiest sentences and rows that fit, in their order."""
    if len(passage.text.split()) <= most_words or not (own := units(passage.text)):
        return plain_passage(passage)
    kept: list[Unit] = []
    words = 0
    for unit in sorted(own, key=lambda unit: -worth(unit.text)):
        words += len(unit.text.split())
        if kept and words > most_words:
            break
        kept.append(unit)
    return with_heading(passage, " ".join(each.text for each in own if each in kept))


def plain_passage(passage: Passage) -> str:
    """For an encoder: on one line, with each row of a table under its headers."""
    text = passage.text
    for row in reversed([unit for unit in units(text) if unit.kind == "row"]):
        text = f"{text[: row.start]}\n{row.text}{text[row.end :]}"
    return with_heading(passage, " ".join(re.sub(r"(?m)^ *\|.*", "", text).split()))


def with_heading(passage: Passage, text: str) -> str:
    return f"{heading(passage)}: {text}" if heading(passage) else text


def with_source(passage: Passage, text: str, question: str) -> str:
    """After its heading, and after its file's name if the question uses a word of that."""
    return file_name_for(passage, question) + with_heading(passage, text)


def file_name_for(passage: Passage, question: str) -> str:
    """A manual's page seldom names its product, and an encoder favours any text that does."""
    name = " ".join(re.findall(r"[^\W_]+", re.sub(r"\.\w{1,8}$", "", passage.doc_id)))
    words = stems(name) & stems(question) - stems(heading(passage))
    return f"{name} > " if any(word.isalpha() for word in words) else ""


async def within_context(
    passages: Sequence[Passage], ask: Callable[[list[Passage]], Awaitable[ReplyT]]
) -> tuple[ReplyT, list[Passage]]:
    """Ask with as many of the passages, given best first, as fit. Returns those too."""
    shown = list(passages)
    while True:
        try:
            return await ask(shown), shown
        except PromptTooLongError as error:
            share = min(error.fits or 0.7, 0.95)
            if len(shown) > 1:
                shown = _strongest(shown, share)
            elif shown and len(shown[0].text) > _SHORTEST_PASSAGE:
                shown = [_shortened(shown[0], share)]
            else:
                raise


def _strongest(passages: list[Passage], share: float) -> list[Passage]:
    size = sum(len(passage.text) for passage in passages)
    budget = size * share
    count = len(passages)
    while count == len(passages) or (count > 1 and size > budget):
        count -= 1
        size -= len(passages[count].text)
    return passages[:count]


def _shortened(passage: Passage, share: float) -> Passage:
    head = passage.text[: int(len(passage.text) * share)]
    whole_sentences = sentence_spans(head)[:-1]
    return replace(passage, text=head[: whole_sentences[-1][1]] if whole_sentences else head)
