"""Writes one round's answer, and keeps only the sentences that their sources support."""

import asyncio
import re
from dataclasses import replace

from ragenta.schemas.questions import Passage, Question
from ragenta.schemas.records import Claim, Coverage
from ragenta.schemas.requests import Extract
from ragenta.tasks.agents.claim_judge import judge_claims
from ragenta.tasks.agents.predictor import draft_answer, draft_claims, draft_prompt
from ragenta.tasks.agents.writer import DraftAnswer
from ragenta.tasks.reranking import asks_for_fact, read
from ragenta.tasks.rounds import write_round
from ragenta.tasks.state import Candidate, Context, Round
from ragenta.tasks.text.citations import ends_sentence
from ragenta.tasks.text.word_overlap import share_found, stems
from ragenta.tasks.verification.support import find_support

_PREAMBLE = re.compile(
    r"^(?:(?:the|this) (?:passage|text)s? (?:also )?\w+ (?:that|as follows:)"
    r"|(?:according to|based on) the (?:\w+ )?(?:passage|text)s?(?: provided)?,) +",
    re.IGNORECASE,
)
_ABOUT_THE_PROMPT = re.compile(
    r"\b(?:the|this|these) (?:given |provided )?passages?\b(?! of)", re.I
)
_LONGEST_QUOTE_WORDS = 60


async def write_checked(round_: Round, context: Context) -> tuple[DraftAnswer, Coverage]:
    """The answer has no claims where the passages do not answer the question."""
    question, settings = round_.question, context.settings
    is_fact = asks_for_fact(question, settings)
    if is_fact and len(round_.kept) == 1:
        # The writer would only read the same passage again.
        only = round_.kept[0]
        writing = DraftAnswer([], [only.passage], draft_prompt(question, only.passage))
        writing.claims = await _draft_claims(question, only, writing, context)
    else:
        writing = await write_round(round_, context)
    if writing.choice:
        writing.claims = [await _check_choice(question, writing, context)]
        return writing, "fully"
    if not writing.passages:
        return writing, "partially" if writing.claims else "not"

    attempts = await _check_all(writing.claims, writing, context)
    writing.claims = _new_and_supported(attempts, [], context)
    best = round_.kept[0]
    states_reading = bool(writing.claims) and _states_reading(writing.claims, best)
    # A true sentence may be about something else, unless writer and reader agree by themselves.
    is_vouched_for = states_reading and sure_reading(best)
    # Prose that has lost its opening sentence has usually lost the answer itself.
    lost_opening = not is_fact and writing.claims[:1] != attempts[:1]
    if lost_opening or not states_reading:
        attempts += await _repair(question, best, writing, context)
    coverage: Coverage = "fully"
    if not is_vouched_for:
        writing.claims, [coverage] = await judge_claims(
            [question.text], writing.claims, context.models
        )
    if coverage == "not" and settings.abstain:
        writing.claims = []
    elif not writing.claims and attempts:
        writing.claims = [max(attempts, key=lambda claim: claim.support or 0)]
    return writing, coverage


async def checked_draft(question: Question, candidate: Candidate, context: Context) -> DraftAnswer:
    """The sentence of the passage's draft that states what the reader found, if it holds up."""
    writing = DraftAnswer([], [candidate.passage], draft_prompt(question, candidate.passage))
    draft = await _draft_claims(question, candidate, writing, context)
    stating = [claim for claim in draft if _states_reading([claim], candidate)][:1]
    writing.claims = _new_and_supported(await _check_all(stating, writing, context), [], context)
    return writing


async def _repair(
    question: Question, best: Candidate, writing: DraftAnswer, context: Context
) -> list[Claim]:
    """Adds the first stand-in that holds up, and returns all that were tried.

    The best passage's draft comes first, then a rewrite from the one sentence in which the reader
    found the answer, then that sentence itself.
    """
    tried: list[Claim] = []
    if context.settings.read and not best.reading:
        await read(question.text, best, context.models)

    async def holds_up(claims: list[Claim]) -> bool:
        checked = await _check_all(claims, writing, context)
        tried.extend(checked)
        supported = _new_and_supported(checked, [], context)
        if not supported or not _states_reading(supported, best):
            return False
        writing.claims = supported + _new_and_supported(writing.claims, supported, context)
        return True

    if await holds_up(await _draft_claims(question, best, writing, context)) or not best.reading:
        return tried
    sentence = best.reading.sentence
    rewrite = await draft_answer(question, replace(best.passage, text=sentence), context.models)
    if not await holds_up(_cited(rewrite, best.passage, writing)) and _reads_alone(sentence):
        # A quotation is always supported, so it has to show by itself that it answers.
        [span] = await context.models.call(Extract(question.text, (sentence,)))
        if span.score > 0 or not context.settings.abstain:
            await holds_up(_cited(sentence, best.passage, writing))
    return tried


async def _draft_claims(
    question: Question, candidate: Candidate, writing: DraftAnswer, context: Context
) -> list[Claim]:
    if candidate.draft is None:
        candidate.draft = await draft_answer(question, candidate.passage, context.models)
    return _cited(candidate.draft, candidate.passage, writing)


def _cited(draft: str, source: Passage, writing: DraftAnswer) -> list[Claim]:
    return draft_claims(draft, [writing.number(source)])


async def _check_all(claims: list[Claim], writing: DraftAnswer, context: Context) -> list[Claim]:
    plain = [
        claim.model_copy(update={"text": _without_preamble(claim.text, writing.passages)})
        for claim in claims
    ]
    statements = [claim for claim in plain if _is_statement(claim.text, writing.passages)]
    return await asyncio.gather(*(_check(c, c.text, writing, context) for c in statements))


async def _check(claim: Claim, statement: str, writing: DraftAnswer, context: Context) -> Claim:
    enough = context.settings.min_support
    found = await find_support(statement, writing.passages, claim.citations, enough, context.models)
    update = {"citations": found.citations, "support": found.score, "evidence": found.evidence}
    return claim.model_copy(update=update)


async def _check_choice(question: Question, writing: DraftAnswer, context: Context) -> Claim:
    """The choice stands in any case, but cites only a passage that supports it."""
    [chosen] = [choice for choice in question.choices if choice.label == writing.choice]
    claim = await _check(writing.claims[0], f"{question.text} {chosen.text}", writing, context)
    if (claim.support or 0) < context.settings.min_support:
        claim.citations, claim.evidence = [], None
    return claim


def _new_and_supported(claims: list[Claim], said: list[Claim], context: Context) -> list[Claim]:
    kept: list[Claim] = []
    for claim in claims:
        repeats = any(stems(claim.text) <= stems(other.text) for other in said + kept)
        if (claim.support or 0) >= context.settings.min_support and not repeats:
            kept.append(claim)
    return kept


def sure_reading(candidate: Candidate) -> str | None:
    reading = candidate.reading
    return reading.answer if reading and reading.score > 0 and stems(reading.answer) else None


def _states_reading(claims: list[Claim], candidate: Candidate) -> bool:
    """True also where the reader found nothing to state."""
    answer = sure_reading(candidate)
    return not answer or share_found(answer, " ".join(claim.text for claim in claims)) == 1


def _without_preamble(text: str, sources: list[Passage]) -> str:
    rest = _PREAMBLE.sub("", text)
    for source in sources:
        rest = rest.removeprefix(f"{source.title}: ")
    return rest[:1].upper() + rest[1:] if rest != text else text


def _is_statement(text: str, sources: list[Passage]) -> bool:
    """Not a heading, a question, or a remark on the prompt that the user never sees."""
    is_remark = _ABOUT_THE_PROMPT.search(text) and not any(
        "passage" in f"{source.title} {source.text}".lower() for source in sources
    )
    return not text.endswith((":", "?")) and not is_remark


def _reads_alone(sentence: str) -> bool:
    """A chunk may start or end in the middle of a sentence."""
    is_whole = not sentence[:1].islower() and ends_sentence(sentence)
    return is_whole and len(sentence.split()) <= _LONGEST_QUOTE_WORDS
