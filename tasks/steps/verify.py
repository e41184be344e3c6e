"""Checks each sentence against its sources. One that they do not support goes."""

import asyncio

from ragenta.schemas.questions import Passage
from ragenta.schemas.records import Claim
from ragenta.schemas.settings import Settings
from ragenta.tasks.prompts.passages import heading
from ragenta.tasks.state import Context, QuestionState
from ragenta.tasks.steps import step
from ragenta.tasks.text import english
from ragenta.tasks.text.citations import is_code
from ragenta.tasks.text.figures import derived_figures
from ragenta.tasks.verification.support import Checker, find_support


def _models(settings: Settings) -> list[str]:
    return ["judge" if settings.profile == "large" else "verifier"]


@step("write", lambda settings: settings.write and settings.verify, _models)
async def verify(state: QuestionState, context: Context) -> None:
    sub, settings = state.current, context.settings
    draft = sub.draft
    if not (draft.passages and any(claim.support is None for claim in draft.claims)):
        return
    sources = "\n\n".join(f"{heading(each)}\n\n{each.text}" for each in draft.passages)
    answer = " ".join(claim.text for claim in draft.claims)
    checker = Checker(context, derived_figures(answer, f"{sources}\n\n{sub.text}"), sub.text)
    if sub.answer_type.options:
        # The choice stands in any case, but cites only a passage that supports it.
        [claim] = draft.claims
        await _check(claim, f"{sub.text} {claim.text}", draft.passages, checker)
        if (claim.support or 0) < settings.min_support:
            claim.citations, claim.evidence = [], None
        return

    for claim in draft.claims:
        claim.text = _without_preamble(claim.text, draft.passages)
    statements = [claim for claim in draft.claims if _is_statement(claim.text, sources, context)]
    state.keep_claims(statements or draft.claims[:1], "verify", "It states nothing.")
    await asyncio.gather(*(_check(c, c.text, draft.passages, checker) for c in draft.claims))
    supported = [claim for claim in statements if (claim.support or 0) >= settings.min_support]
    if not supported and not settings.abstain:
        supported = [max(draft.claims, key=lambda claim: claim.support or 0)]
    state.keep_claims(supported, "verify", "Its sources do not support it.")
    # A short one may be a step that a procedure has twice.
    texts = [claim.text if len(claim.text.split()) > 3 else k for k, claim in enumerate(supported)]
    new = [claim for k, claim in enumerate(supported) if texts[k] not in texts[:k]]
    state.keep_claims(new, "verify", "It repeats an earlier sentence.")
    if draft.typed:
        said = " ".join(claim.text for claim in new)
        draft.typed = sub.answer_type.checked(draft.typed, said, f"{sources}\n\n{sub.text}")
    if not new:
        sub.reason = "unsupported"


async def _check(claim: Claim, statement: str, passages: list[Passage], checker: Checker) -> None:
    found = await find_support(statement, passages, claim.citations, checker)
    claim.citations, claim.support, claim.evidence = found.citations, found.score, found.evidence


def _without_preamble(text: str, sources: list[Passage]) -> str:
    rest = english.without_preamble(text)
    for source in sources:
        rest = rest.removeprefix(f"{heading(source)}: ")
    return rest[:1].upper() + rest[1:] if rest != text else text


def _is_statement(text: str, sources: str, context: Context) -> bool:
    """Not a heading, a question, or a small model's remark on a prompt that the user never sees."""
    is_remark = english.ABOUT_THE_PROMPT.search(text) and "passage" not in sources.lower()
    return is_code(text) or not (text.endswith((":", "?")) or (is_remark and not context.is_large))
