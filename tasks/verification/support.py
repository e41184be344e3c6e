"""How well passages support one claim, and which of them it should cite."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Entail, Models
from ragenta.tasks.agents.prompting import show_passage
from ragenta.tasks.text.numbers import has_foreign_number
from ragenta.tasks.text.word_overlap import best_evidence, share_found, stems

# Of the passages that a claim does not cite, only the closest in wording are tried.
_OTHERS_TRIED = 3
# A verifier can pass a changed number, or a sentence that has nothing to do with the passage.
_DOUBT = 0.4
_FEWEST_SHARED_WORDS = 0.2
# So few can all be synonyms.
_PARAPHRASED_WORDS = 2


@dataclass(frozen=True)
class Support:
    score: float
    # Positions from 1, the strongest first. No passage is named that adds nothing.
    citations: list[int]
    evidence: str | None


async def find_support(
    claim: str, passages: Sequence[Passage], cited: Sequence[int], enough: float, models: Models
) -> Support:
    """Tries the cited passages, then others, then two together, until one try is `enough`."""
    texts = {number: show_passage(passage) for number, passage in enumerate(passages, 1)}
    closest = sorted(texts, key=lambda number: -share_found(claim, texts[number]))
    others = [number for number in closest if number not in cited][:_OTHERS_TRIED]
    tries = [[[number] for number in cited], *([[number]] for number in others)]
    tries.append(_best_pair(claim, closest, texts))

    is_long = len(stems(claim)) > _PARAPHRASED_WORDS
    score, citations = 0.0, closest[:1]
    for groups in filter(None, tries):
        premises = tuple("\n".join(texts[number] for number in group) for group in groups)
        probabilities = await models.call(Entail(claim, premises))
        for group, premise, probability in zip(groups, premises, probabilities, strict=True):
            is_unrelated = is_long and share_found(claim, premise) < _FEWEST_SHARED_WORDS
            if is_unrelated or has_foreign_number(claim, premise):
                probability *= _DOUBT
            if probability > score:
                score, citations = probability, group
        if score >= enough:
            break
    if not citations:
        return Support(score, [], None)
    source = passages[citations[0] - 1]
    return Support(score, citations, best_evidence(claim, source.text, source.title))


def _best_pair(claim: str, closest: list[int], texts: dict[int, str]) -> list[list[int]]:
    """The closest passage, and the one that holds most of what it lacks."""
    if len(closest) < 2:
        return []
    missing = stems(claim) - stems(texts[closest[0]])
    gains = {number: len(missing & stems(texts[number])) for number in closest[1:]}
    second = max(gains, key=gains.__getitem__)
    return [[closest[0], second]] if gains[second] else []
