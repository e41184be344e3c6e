"""Metrics that need a model: ALCE's for citations, and LiveRAG-style ones by a judge."""

import asyncio
import itertools
import statistics
from collections.abc import Awaitable, Callable, Container, Iterable, Sequence

from ragenta.evaluation.gold import Gold, find_gold
from ragenta.evaluation.judge import ANSWERS, COVERS, RELATES, SUPPORTS, Judge
from ragenta.evaluation.results import Evaluation, summarize
from ragenta.schemas.errors import FatalError, QuestionError
from ragenta.schemas.records import Answer, Claim, ShownPassage
from ragenta.schemas.requests import Entail, Models
from ragenta.schemas.submissions import LIMITS
from ragenta.tasks.text.citations import parse_claims
from ragenta.tasks.text.sentences import split_sentences

Grader = Callable[[Answer], Awaitable[dict[str, float]]]

_QUESTIONS_AT_ONCE = 32
_DIRECT_WEIGHT = 0.7
# A longer passage is judged in overlapping windows, to fit a small judge.
_WINDOW_WORDS, _WINDOW_STEP = 500, 400


async def grade(
    evaluation: Evaluation,
    answers: Iterable[Answer],
    grader: Grader,
    model_name: str,
    advance: Callable[[int], None] = lambda count: None,
    without: Container[str] = (),
) -> None:
    """Add a grader's metrics to the evaluation of these same answers, but none in `without`."""

    async def grade_one(answer: Answer) -> dict[str, float]:
        try:
            return await grader(answer)
        except QuestionError as error:
            # Neither a 0 nor a smaller denominator would be the run's true score.
            raise FatalError(f"{model_name} cannot grade question {answer.id}: {error}") from error

    graded: dict[str, str] = {}
    pending = zip(evaluation.questions, answers, strict=True)
    while batch := [*itertools.islice(pending, _QUESTIONS_AT_ONCE)]:
        results = await asyncio.gather(*(grade_one(answer) for _, answer in batch))
        for (question, _), scores in zip(batch, results, strict=True):
            wanted = {name: score for name, score in scores.items() if name not in without}
            question.scores |= wanted
            graded |= dict.fromkeys(wanted, model_name)
        advance(len(batch))
    evaluation.metrics |= summarize(evaluation.questions, only=graded)
    evaluation.graded_by |= graded


async def citation_scores(answer: Answer, models: Models) -> dict[str, float]:
    claims = _claims(answer)
    results = await asyncio.gather(*(_check_citations(each, answer, models) for each in claims))
    citations = sum(len(set(claim.citations)) for claim in claims)
    return {
        "citation_recall": sum(entailed for entailed, _ in results) / max(len(claims), 1),
        "citation_precision": sum(precise for _, precise in results) / max(citations, 1),
    }


async def _check_citations(claim: Claim, answer: Answer, models: Models) -> tuple[bool, int]:
    """Whether the citations together entail the claim, and how many are needed or sufficient."""

    async def entails(*groups: Sequence[int]) -> list[bool]:
        premises = tuple(
            "\n".join(_with_title(answer.passages[number - 1]) for number in group)
            for group in groups
        )
        return [chance >= 0.5 for chance in await models.call(Entail(claim.text, premises))]

    cited = [*dict.fromkeys(claim.citations)]
    if not cited or not (await entails(cited))[0]:
        return False, 0
    if len(cited) == 1:
        return True, 1
    alone = await entails(*([number] for number in cited))
    weak = [number for number, enough in zip(cited, alone, strict=True) if not enough]
    rests = [[other for other in cited if other != number] for number in weak]
    return True, len(cited) - (sum(await entails(*rests)) if weak else 0)


async def judged_scores(answer: Answer, judge: Judge) -> dict[str, float]:
    """Correctness from -1 to 2, where there is a gold answer, and faithfulness from -1 to 1."""
    limits = LIMITS["liverag"]
    claims, room = [], limits.words
    for claim in _claims(answer):
        if words := claim.text.split()[:room]:
            claims.append(claim.model_copy(update={"text": " ".join(words)}))
            room -= len(words)
    passages = answer.passages[: limits.sources]
    supported = await asyncio.gather(*(_is_supported(each, passages, judge) for each in claims))
    scores = {"faithfulness": 2 * _share(supported) - 1}
    if facts := _gold_facts(find_gold(answer.input)):
        said = [claim.text for claim in claims]
        quality = await _quality(answer.question, said, facts, judge) if said else 0
        scores["correctness"] = 3 * quality - 1
    return scores


async def _quality(question: str, said: list[str], facts: list[str], judge: Judge) -> float:
    """The harmonic mean of coverage and relatedness."""
    asked = f"Question: {question}"
    direct, covered, related = await asyncio.gather(
        judge.ask(ANSWERS, asked, facts if len(facts) > 1 else []),
        judge.ask(COVERS, f"{asked}\n\nReply: {' '.join(said)}", facts),
        judge.ask(RELATES, asked, said),
    )
    if any(direct) and not all(direct):
        coverage = _DIRECT_WEIGHT * _share([*itertools.compress(covered, direct)])
        useful = [hit for hit, is_direct in zip(covered, direct, strict=True) if not is_direct]
        coverage += (1 - _DIRECT_WEIGHT) * _share(useful)
    else:
        coverage = _share(covered)
    return statistics.harmonic_mean([coverage, _share(related)])


def _gold_facts(gold: Gold) -> list[str]:
    if gold.long_answers:
        return split_sentences(gold.long_answers[0])
    if gold.parts:
        return [f"An answer is: {aliases[0]}" for aliases in gold.parts]
    if gold.choices or not gold.answers:
        return []
    sentences = split_sentences(gold.answers[0])
    return sentences if len(sentences) > 1 else [f"The answer is: {gold.answers[0]}"]


async def _is_supported(claim: Claim, passages: Sequence[ShownPassage], judge: Judge) -> bool:
    # Cited passages first: they most often settle it, which spares reading the others.
    numbered = sorted(enumerate(passages, 1), key=lambda each: each[0] not in claim.citations)
    for _, passage in numbered:
        words = _with_title(passage).split()
        for start in range(0, max(len(words) - _WINDOW_WORDS + _WINDOW_STEP, 1), _WINDOW_STEP):
            context = "Passage: " + " ".join(words[start : start + _WINDOW_WORDS])
            if any(await judge.ask(SUPPORTS, context, [claim.text])):
                return True
    return False


def _claims(answer: Answer) -> list[Claim]:
    if answer.status != "answered":
        return []
    return answer.claims or parse_claims(answer.answer, len(answer.passages))


def _with_title(passage: ShownPassage) -> str:
    return f"{passage.title}\n{passage.passage}" if passage.title else passage.passage


def _share(verdicts: Sequence[bool]) -> float:
    return sum(verdicts) / max(len(verdicts), 1)
