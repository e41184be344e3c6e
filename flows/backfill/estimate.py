"""The language-model tokens that a backfill has yet to spend."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragenta.flows.backfill import FileJob
from ragenta.schemas.questions import Question
from ragenta.schemas.settings import Settings
from ragenta.workers.io.inputs import read_questions
from ragenta.workers.storage.shards import Tally

_SAMPLE = 200
_CHARACTERS_A_TOKEN = 4.2
# In tokens. The instructions include a chat template.
_INSTRUCTIONS, _RETRIEVED_PASSAGE, _DRAFT, _ANSWER = 60, 300, 25, 60
# Of normally spread scores, this share is above the default threshold.
_KEPT_SHARE = 0.7


@dataclass(frozen=True)
class Estimate:
    prompt_tokens: int
    completion_tokens: int
    # The questions, answered with these settings, that it rests on. 0: on the settings alone.
    measured_on: int

    def __str__(self) -> str:
        basis = (
            f"going by the {self.measured_on:,} questions done so far"
            if self.measured_on
            else "a rough guess from the settings"
        )
        return (
            f"about {self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion "
            f"tokens, {basis}"
        )


def estimate_tokens(jobs: Sequence[FileJob], settings: Settings) -> Estimate:
    waiting = [job for job in jobs if job.state == "to do"]
    alike = sum(
        (job.progress.tally for job in jobs if job.progress and _is_alike(job, settings)), Tally()
    )
    usage, measured = alike.usage, alike.answered + alike.abstained
    if usage.calls and measured:
        # Replies from the result cache counted no tokens, and new questions will not be in it.
        scale = sum(job.left for job in waiting) / measured * (1 + usage.cache_hits / usage.calls)
        return Estimate(
            _rounded(scale * usage.prompt_tokens),
            _rounded(scale * usage.completion_tokens),
            measured,
        )
    prompt = completion = 0.0
    for job in waiting:
        costs = [
            _cost(each, settings) for each in read_questions(job.file.location, _SAMPLE, settings)
        ]
        prompt += job.left * sum(cost for cost, _ in costs) / len(costs)
        completion += job.left * sum(cost for _, cost in costs) / len(costs)
    return Estimate(_rounded(prompt), _rounded(completion), 0)


def _is_alike(job: FileJob, settings: Settings) -> bool:
    assert job.progress and job.questions
    differs = job.progress.plan.differences(job.questions.hash, settings)
    return not differs and not job.progress.tally.gave_up


def _cost(question: Question, settings: Settings) -> tuple[float, float]:
    """Prompt and completion tokens, without follow-ups."""
    asking = _INSTRUCTIONS + _tokens(question.text, *(choice.text for choice in question.choices))
    if not settings.retrieve:
        sizes: list[float] = []
    elif settings.corpus or settings.index:
        sizes = [min(settings.chunk_tokens or 8192, _RETRIEVED_PASSAGE)] * settings.top_k
    else:
        given = (question.passages or ())[: settings.top_k]
        sizes = [_tokens(passage.title, passage.text) for passage in given]
    if settings.rerank:
        # Most questions have one clear leader, and the rest a few.
        sizes = sizes[: min(settings.shortlist, 2)]
    count, passages = len(sizes), float(sum(sizes))

    prompt = completion = 0.0
    if settings.judge:
        prompt += 2 * passages + count * (2 * asking + _DRAFT)
        completion += count * (_DRAFT + 1)
        passages *= _KEPT_SHARE
    if settings.write:
        prompt += asking + min(passages, settings.context_tokens)
        completion += _ANSWER
        if settings.check_claims:
            prompt += 2 * (asking + _ANSWER)
    return prompt, completion


def _tokens(*texts: str) -> float:
    return sum(map(len, texts)) / _CHARACTERS_A_TOKEN


def _rounded(tokens: float) -> int:
    return int(float(f"{tokens:.2g}"))
