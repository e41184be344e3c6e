"""The small profile's writer. The sources' own words stand unless there are instructions.

Asked to shorten a sentence, a small model recasts it in the question's words, and so turns a quote
that is plainly beside the point into a false statement.
"""

from dataclasses import replace

from ragenta.tasks.state import Context, DraftAnswer, Finding, QuestionState
from ragenta.tasks.steps import step
from ragenta.tasks.steps.judge import add_prediction, predict
from ragenta.tasks.steps.write import write
from ragenta.tasks.text.english import opens_with_pronoun
from ragenta.tasks.text.word_overlap import share_found


@step("write", lambda settings: settings.write, ["predictor", "writer"])
async def draft(state: QuestionState, context: Context) -> None:
    sub, finding = state.current, state.current.finding
    if not finding:
        return None if sub.reason else await write.run(state, context)
    sources = finding.draft.passages
    sub.keep([c for each in sources for c in sub.candidates if c.passage is each], "write")
    instructions = state.instructions(context.settings)
    if instructions and not finding.phrase and not finding.draft.typed:
        await write.run(state, context)
    elif finding.phrase and instructions:
        quoted = " ".join(claim.evidence or "" for claim in finding.draft.claims)
        text, prompt = await predict(sub, replace(sources[0], text=quoted), context, instructions)
        sub.draft = DraftAnswer([], list(sources), prompt, finding.draft.typed)
        add_prediction(sub.draft, text, sources[0], cite=True)
    else:
        sub.draft = finding.draft


@step("write", lambda settings: settings.write)
async def repair(state: QuestionState, context: Context) -> None:
    sub, finding = state.current, state.current.finding
    if finding and sub.draft is not finding.draft and not _states(sub.draft, finding):
        state.keep_claims([], "repair", "It does not state what the source gives as the answer.")
        sub.draft, sub.reason = finding.draft, None


def _states(draft: DraftAnswer, finding: Finding) -> bool:
    text = " ".join(claim.text for claim in draft.claims)
    holds_phrase = not finding.phrase or share_found(finding.phrase, text) == 1
    return bool(text) and holds_phrase and not opens_with_pronoun(text)
