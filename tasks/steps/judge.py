"""The Predictor drafts an answer from each passage, and the Judge scores the two together."""

import asyncio
import hashlib

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Generate, Generation, ScoreYesNo, YesNoScore
from ragenta.tasks.prompts import as_text, chat
from ragenta.tasks.prompts.passages import show_passage, within_context
from ragenta.tasks.state import Candidate, Context, DraftAnswer, QuestionState, SubQuestion
from ragenta.tasks.steps import step
from ragenta.tasks.text.citations import disarm_copied, ends_sentence, parse_claims, strip_marks

# What the writer gets when a deadline leaves no time to judge.
_UNJUDGED_PASSAGES = 3
_DRAFT_TOKENS = 48
# Tells a draft that was cut off from one that only lacks its full stop.
_CUT_OFF = " …"


@step(
    when=lambda settings: settings.retrieve and settings.judge,
    models=["predictor", "judge"],
    optional="judged_passages",
)
async def judge(state: QuestionState, context: Context) -> None:
    sub, allowed = state.current, state.effort.judged_passages
    if allowed is not None and allowed < len(sub.kept):
        state.gave_up.add("judged_passages")
        sub.keep(sub.kept[: allowed or _UNJUDGED_PASSAGES], "deadline")
        if not allowed:
            return
    await asyncio.gather(*(_assess(sub, each, context) for each in sub.kept))


async def _assess(sub: SubQuestion, candidate: Candidate, context: Context) -> None:
    # The published question says No to the first passage of a hop.
    name = "judge_part" if context.settings.method == "verified" else "judge"
    candidate.draft, _ = await predict(sub, candidate.passage, context)

    async def ask(shown: list[Passage]) -> YesNoScore:
        passage = show_passage(shown[0])
        values = {"passage": passage, "question": sub.shown, "draft": candidate.draft}
        messages = chat(name, context.settings, **values)
        return await context.models.call(ScoreYesNo("judge", messages, _prefix_key(passage, sub)))

    candidate.judge_score, _ = await within_context([candidate.passage], ask)
    candidate.add_score(candidate.judge_score.value)


async def predict(
    sub: SubQuestion, passage: Passage, context: Context, instructions: str = ""
) -> tuple[str, str]:
    """A sentence from this passage alone, and the prompt for it."""

    async def ask(shown: list[Passage]) -> tuple[Generation, str]:
        text = show_passage(shown[0])
        values = {"passage": text, "question": sub.shown, "instructions": instructions}
        messages = chat("predictor", context.settings, **values)
        request = Generate("predictor", messages, _DRAFT_TOKENS, prefix_key=_prefix_key(text, sub))
        return await context.models.call(request), as_text(messages)

    (reply, prompt), _ = await within_context([passage], ask)
    draft = " ".join(strip_marks(disarm_copied(reply.text, passage.text)).split())
    return draft + _CUT_OFF * (reply.truncated and not ends_sentence(draft)), prompt


def add_prediction(draft: DraftAnswer, prediction: str, passage: Passage, cite: bool) -> None:
    """Adds its whole sentences. Written from one passage, they cite it by construction."""
    claims = parse_claims(prediction.removesuffix(_CUT_OFF), 0)
    number = draft.number(passage)
    for claim in claims[:-1] if prediction.endswith(_CUT_OFF) else claims:
        draft.claims.append(claim.model_copy(update={"citations": [number] * cite}))


def _prefix_key(passage: str, sub: SubQuestion) -> str:
    """Both prompts start with the passage and the question, so an engine reads those once."""
    shared = f"Passage: {passage}\n\nQuestion: {sub.shown}\n\n"
    return hashlib.blake2b(shared.encode(), digest_size=8).hexdigest()
