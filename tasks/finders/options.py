"""A question with choices."""

from difflib import SequenceMatcher

from ragenta.schemas.records import Claim
from ragenta.schemas.requests import Complete
from ragenta.tasks.answer_types import TypedValue
from ragenta.tasks.prompts import render
from ragenta.tasks.prompts.passages import plain_passage
from ragenta.tasks.state import Context, DraftAnswer, Finding, SubQuestion

_REASONER_WORDS = 220


async def find_option(sub: SubQuestion, context: Context) -> Finding | None:
    """The reasoner sees the options without their labels, so it can favour none."""
    if not sub.is_english:
        return None
    passages = [each.passage for each in sub.kept[:2]]
    text = " ".join(" ".join(map(plain_passage, passages)).split()[:_REASONER_WORDS])
    options = sorted(sub.answer_type.options, key=lambda choice: choice.text)
    values = {"passage": text, "question": sub.text, "options": [each.text for each in options]}
    reply = await context.models.call(
        Complete(render("reasoner_option", context.settings, **values))
    )
    chosen = max(options, key=lambda each: SequenceMatcher(None, each.text, reply.text).ratio())
    draft = DraftAnswer([Claim(text=chosen.text)], passages, typed=TypedValue(chosen.label))
    return Finding("option", draft, {"likelihood": max(-4, reply.log_probability)})
