"""The Writer answers from the kept passages."""

import asyncio
import json
import random
import re
from typing import Any

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Passage
from ragenta.schemas.records import Claim
from ragenta.schemas.requests import Generate, Generation, Message, ScoreYesNo
from ragenta.schemas.settings import Settings
from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.prompts import as_text, chat
from ragenta.tasks.prompts.passages import show_passage, within_context
from ragenta.tasks.state import Context, DraftAnswer, QuestionState, SubQuestion
from ragenta.tasks.steps import step
from ragenta.tasks.steps.judge import add_prediction
from ragenta.tasks.text.citations import disarm_copied, ends_sentence, is_code, parse_claims

_TOKENS_A_WORD = 1.6
_SHORT_TOKENS, _CHOICE_TOKENS, _VALUE_TOKENS = 96, 32, 128
_DECLINED = re.compile(r"\W*not stated\b", re.IGNORECASE)


@step(when=lambda settings: settings.write, models=["writer"])
async def write(state: QuestionState, context: Context) -> None:
    """Sets the draft. It has no claims if there is nothing to say."""
    sub, settings = state.current, context.settings
    needs_passages = settings.retrieve and settings.abstain and not sub.answer_type.options
    if not sub.kept and (needs_passages or sub.depth):
        return
    writer = _Writer(sub, state.instructions(settings), context)
    reply, fitting = await within_context([each.passage for each in sub.kept], writer.ask)
    if reply.truncated and not sub.answer_type.options and not writer.claims(reply, fitting):
        writer.max_tokens *= 3  # The limit ended the very first sentence.
        reply, fitting = await within_context(fitting, writer.ask)
    shown = _in_order(fitting, sub, settings)
    draft = sub.draft = DraftAnswer([], shown, as_text(writer.chat(fitting)))
    if writer.declines(reply):
        sub.reason = "not_stated"
    elif sub.answer_type.options:
        draft.typed = sub.answer_type.parse(reply.text) or await _choose(sub, shown, context)
        cited = (k for claim in parse_claims(reply.text, len(shown)) for k in claim.citations)
        text = sub.answer_type.claim(draft.typed, [])
        draft.claims = [Claim(text=text, citations=list(dict.fromkeys(cited)))]
    elif sub.answer_type.schema:
        draft.claims = writer.claims(reply, fitting)
        value = _fields(reply).get("value", reply.text if sub.answer_type.is_its_value else None)
        draft.typed = None if value is None else sub.answer_type.parse(value)
        if not draft.claims:
            raise QuestionError("The writer's reply is not the JSON that it was asked for.")
    else:
        draft.claims = writer.claims(reply, fitting)
        if not draft.claims and sub.kept and sub.kept[0].draft:
            add_prediction(draft, sub.kept[0].draft, sub.kept[0].passage, settings.cite)


class _Writer:
    def __init__(self, sub: SubQuestion, instructions: str, context: Context) -> None:
        self._sub, self._instructions, self._context = sub, instructions, context
        settings, kind = context.settings, sub.answer_type
        is_trusted = context.is_large and settings.method == "verified"
        self._is_strict = is_trusted and not kind.options
        self.may_decline = bool((self._is_strict or kind.schema) and sub.kept and settings.abstain)
        most = int(settings.max_words * _TOKENS_A_WORD) + 16
        self.max_tokens = most if sub.explain or is_trusted else min(most, _SHORT_TOKENS)
        self._format, self._schema = kind.instruction, None
        if kind.options:
            self.max_tokens = _CHOICE_TOKENS
        elif kind.schema:
            self.max_tokens += _VALUE_TOKENS
            self._format = (
                'Reply with JSON. Its "answer" is a sentence or two that give the answer and the '
                f'facts behind it. Its "value" is {kind.instruction}.'
            )
            value = {"anyOf": [kind.schema, {"type": "null"}]} if self.may_decline else kind.schema
            self._schema = {
                "type": "object",
                "properties": {"answer": {"type": "string"}, "value": value},
                "required": ["answer", "value"],
                "additionalProperties": False,
            }

    def chat(self, passages: list[Passage]) -> tuple[Message, ...]:
        sub, settings = self._sub, self._context.settings
        return chat(
            "writer",
            settings,
            passages=[show_passage(each) for each in _in_order(passages, sub, settings)],
            question=sub.shown,
            answer_format=self._format,
            explain=sub.explain,
            max_words=sub.max_words if not sub.depth else settings.max_words,
            # Asked to cite, a small model pastes its passage. The check finds its citations.
            cite=passages and settings.cite and (self._context.is_large or not settings.verify),
            strict=self._is_strict,
            decline=self.may_decline
            and ('make "value" null' if self._schema else "reply NOT STATED"),
            instructions=self._instructions,
        )

    async def ask(self, passages: list[Passage]) -> Generation:
        request = Generate("writer", self.chat(passages), self.max_tokens, self._schema)
        return await self._context.models.call(request)

    def declines(self, reply: Generation) -> bool:
        fields = _fields(reply) if self._schema else {}
        # A type that was only guessed may not fit an answer that is there, and cited.
        is_cited = not self._sub.is_typed and re.search(r"\[\d", str(fields.get("answer")))
        has_no_value = self.may_decline and fields.get("value", "") is None
        needs_value = not is_cited or self._sub.answer_type.is_its_value
        return bool(_DECLINED.match(reply.text) and self._is_strict) or (
            has_no_value and needs_value
        )

    def claims(self, reply: Generation, passages: list[Passage]) -> list[Claim]:
        """The reply's whole sentences."""
        text = (
            str(_fields(reply).get("answer") or "")
            if self._schema and "{" in reply.text
            else reply.text
        )
        sources = "\n".join(passage.text for passage in passages)
        claims = parse_claims(disarm_copied(text, sources, len(passages)), len(passages))
        is_cut = (
            reply.truncated and claims and (is_code(claims[-1].text) or not ends_sentence(text))
        )
        return claims[:-1] if is_cut else claims


def _fields(reply: Generation) -> dict[str, Any]:
    try:
        return json.loads(reply.text[reply.text.index("{") : reply.text.rindex("}") + 1])
    except ValueError:
        return {}


def _in_order(passages: list[Passage], sub: SubQuestion, settings: Settings) -> list[Passage]:
    if settings.order == "random":
        return random.Random(sub.text).sample(passages, len(passages))
    return passages[::-1] if settings.order == "ascending" else list(passages)


async def _choose(sub: SubQuestion, shown: list[Passage], context: Context) -> TypedValue:
    """The reply names no choice, so each one is put to the model in turn."""
    values = {"passages": list(map(show_passage, shown)), "question": sub.shown}
    labels = [choice.label for choice in sub.answer_type.options]
    chats = [chat("choose", context.settings, label=label, **values) for label in labels]
    scores = await asyncio.gather(*(context.models.call(ScoreYesNo("writer", c)) for c in chats))
    return TypedValue(max(zip(labels, scores, strict=True), key=lambda pair: pair[1].value)[0])
