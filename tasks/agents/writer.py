"""Agent 3 writes the answer from the kept passages."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import dataclass

from ragenta.schemas.questions import Choice, Passage, Question
from ragenta.schemas.records import Claim
from ragenta.schemas.requests import Generate, Generation, Message, Models, ScoreYesNo
from ragenta.schemas.settings import Settings
from ragenta.tasks.agents.choices import parse_choice
from ragenta.tasks.agents.prompting import (
    SOURCE_SYSTEM,
    as_text,
    show_passage,
    show_question,
    within_context,
)
from ragenta.tasks.question_shape import needs_explanation
from ragenta.tasks.text.citations import ends_sentence, parse_claims

_TOKENS_A_WORD = 1.6
_SHORT_TOKENS = 96
_CHOICE_TOKENS = 32
_CITE = " After each sentence, put the number of the passage that supports it, like [1]."


@dataclass
class DraftAnswer:
    """An answer in the making. Citations count `passages` from 1."""

    claims: list[Claim]
    passages: list[Passage]
    prompt: str = ""
    choice: str | None = None

    def number(self, passage: Passage) -> int:
        """The passage's number. A new passage gets the next one."""
        for number, shown in enumerate(self.passages, 1):
            if shown.id == passage.id:
                return number
        self.passages.append(passage)
        return len(self.passages)

    def merge(self, other: "DraftAnswer") -> list[Claim]:
        """Take over the other's passages and new claims, renumbered. Returns those claims."""
        numbers = [self.number(passage) for passage in other.passages]
        said = {claim.text for claim in self.claims}
        added = [
            claim.model_copy(update={"citations": [numbers[k - 1] for k in claim.citations]})
            for claim in other.claims
            if claim.text not in said
        ]
        self.claims += added
        return added


async def write_answer(
    question: Question, passages: Sequence[Passage], settings: Settings, models: Models
) -> DraftAnswer:
    """`passages` come best first. The result holds the ones that fitted, in the prompt's order."""
    task, max_tokens = _task(question, bool(passages), settings)

    async def ask(fitting: list[Passage]) -> Generation:
        messages = _chat(question, _in_order(fitting, question, settings), task)
        return await models.call(Generate("writer", messages, max_tokens))

    reply, fitting = await within_context(passages, ask)
    if not question.choices and reply.truncated and not _whole_claims(reply, 0):
        max_tokens *= 3  # The limit ended the very first sentence.
        reply, fitting = await within_context(fitting, ask)
    shown = _in_order(fitting, question, settings)
    prompt = as_text(_chat(question, shown, task))
    if question.choices:
        claims = parse_claims(reply.text, len(shown))
        choice = await _choose(question, reply.text, shown, models)
        cited = list(dict.fromkeys(number for claim in claims for number in claim.citations))
        claim = Claim(text=f"The answer is {choice.label}: {choice.text}", citations=cited)
        return DraftAnswer([claim], shown, prompt, choice.label)
    return DraftAnswer(_whole_claims(reply, len(shown)), shown, prompt)


def _whole_claims(reply: Generation, passage_count: int) -> list[Claim]:
    claims = parse_claims(reply.text, passage_count)
    return claims[:-1] if reply.truncated and not ends_sentence(reply.text) else claims


def _task(question: Question, has_passages: bool, settings: Settings) -> tuple[str, int]:
    source = " from the passages" if has_passages else ""
    # The support check finds the citations. Asked for them, a small model pastes its passage.
    cite = _CITE if has_passages and settings.cite and not settings.verify else ""
    if question.choices:
        return f"Reply with the label of the correct choice.{cite}", _CHOICE_TOKENS
    most_tokens = int(settings.max_words * _TOKENS_A_WORD) + 16
    if needs_explanation(question.text, settings):
        task = (
            f"Answer the question{source} in your own words, as prose of up to "
            f"{settings.max_words} words. Start with the direct answer."
        )
        return task + cite, most_tokens
    task = f"Answer the question{source} in one or two full sentences."
    return task + cite, min(most_tokens, _SHORT_TOKENS)


def _chat(question: Question, passages: Sequence[Passage], task: str) -> tuple[Message, ...]:
    context = "".join(f"[{k}] {show_passage(each)}\n\n" for k, each in enumerate(passages, 1))
    user = Message("user", f"{context}{show_question(question)}\n\n{task}")
    return (SOURCE_SYSTEM, user) if passages else (user,)


def _in_order(passages: list[Passage], question: Question, settings: Settings) -> list[Passage]:
    if settings.order == "random":
        return random.Random(question.text).sample(passages, len(passages))
    return passages[::-1] if settings.order == "ascending" else list(passages)


async def _choose(question: Question, reply: str, shown: list[Passage], models: Models) -> Choice:
    label = parse_choice(reply, question.choices)
    for choice in question.choices:
        if choice.label == label:
            return choice
    # The reply names no choice, so each one is put to the model in turn.
    tasks = [
        f"Is {choice.label} the correct choice? Reply Yes or No." for choice in question.choices
    ]
    scores = await asyncio.gather(
        *(models.call(ScoreYesNo("writer", _chat(question, shown, task))) for task in tasks)
    )
    return max(zip(question.choices, scores, strict=True), key=lambda pair: pair[1].value)[0]
