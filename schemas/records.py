"""What a run writes: an answer for each question, a judgment for each candidate, a manifest."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ragenta.schemas.questions import QuestionId
from ragenta.schemas.requests import Usage

RUN_FORMAT_VERSION = 1

Status = Literal["answered", "abstained", "failed"]
Coverage = Literal["fully", "partially", "not"]
Reason = Literal["nothing_found", "not_stated", "unsupported"]
Profile = Literal["small", "large"]
Value = bool | int | float | str | list[str]
OptionalWork = Literal["follow_ups", "judged_passages"]


class ShownPassage(BaseModel):
    passage: str = Field(description="The text, as the writer saw it.")
    doc_IDs: list[str] = Field(description="The id of the user's document, never of a chunk.")
    title: str = Field("", description="The document's title.")
    page: int | None = Field(None, description="The page, from 1, where the document has pages.")
    section: str = Field("", description="The headings above it, such as `Fares > Children`.")
    passage_id: str = Field("", description="Joins to `judgments.parquet`.")


class Claim(BaseModel):
    text: str = Field(description="One sentence of the answer, without citation marks.")
    citations: list[int] = Field([], description="Positions in `passages`, from 1.")
    support: float | None = Field(None, description="0 to 1. Null where nothing was verified.")
    evidence: str | None = Field(None, description="A span of a cited passage, to the letter.")
    starts_paragraph: bool = Field(False, description="A blank line comes before it.")
    from_other_source: bool = Field(False, description="Another passage's answer to the same.")


class Part(BaseModel):
    question: str = Field(description="One thing that the question asks.")
    coverage: Coverage = Field(description="How far the answer covers it.")


class FollowUp(BaseModel):
    question: str = Field(description="The standalone question asked for a gap.")
    round: int = Field(description="From 1. Joins to `judgments.parquet`.")
    answer: str = Field(description="What it added to the answer. Empty if nothing.")


class Dropped(BaseModel):
    step: str = Field(description="The step that removed it.")
    reason: str = Field(description="Why.")
    text: str = Field(description="The sentence.")


class Answer(BaseModel):
    """A line of `answers.jsonl`. Prints as its answer."""

    id: QuestionId = Field(description="As in the input, or else the position from 0.")
    question: str = Field(description="The question's text.")
    question_id: QuestionId | None = Field(
        None, description="With `--each`, the question's own id. `id` is `QUESTION_ID@WITHIN`."
    )
    within: str | None = Field(None, description="With `--each`, the document or the folder.")
    status: Status = Field(description="Only a failed question has an `error`.")
    answer: str = Field("", description="`[k]` cites the k-th of `passages`, from 1.")
    choice: str | None = Field(None, description="The chosen label, for multiple choice.")
    value: Value | None = Field(
        None,
        description="True or false, a number in full, an ISO date, a list of texts or a choice's "
        "label. Null for text and for an abstention. In Parquet, a JSON string.",
    )
    unit: str | None = Field(None, description="Of a number, such as `USD`, `days` or `%`.")
    working: str | None = Field(None, description="The arithmetic behind a computed number.")
    confidence: float | None = Field(
        None, description="The chance that the whole answer is right. Null with no check."
    )
    reason: Reason | None = Field(None, description="Why it abstained.")
    passages: list[ShownPassage] = Field(
        [],
        description="What the writer was shown, in order. With `retrieve`, the ranked hits, and "
        "for an abstention, the nearest passages.",
    )
    final_prompt: str = Field("", description="The writer's prompt.")
    claims: list[Claim] = Field([], description="The answer, a sentence at a time.")
    parts: list[Part] = Field([], description="The question's parts and their coverage.")
    follow_ups: list[FollowUp] = Field([], description="Questions asked for uncovered parts.")
    dropped: list[Dropped] = Field([], description="Sentences that were written and removed.")
    gave_up: list[OptionalWork] = Field([], description="Work left out to meet a deadline.")
    error: str | None = Field(None, description="Why the question failed.")
    usage: Usage = Field(Usage(), description="Language-model calls and tokens.")
    input: dict[str, Any] = Field(
        {}, description="The input row's other fields. In Parquet, a JSON string."
    )

    def __str__(self) -> str:
        return self.answer


class Judgment(BaseModel):
    """A row of `judgments.parquet`: one candidate passage of one question."""

    id: str = Field(description="The question's id.")
    round: int = Field(description="0 for the question, then its follow-ups.")
    passage_id: str = Field(description="The passage or chunk.")
    doc_id: str = Field(description="The user's document.")
    title: str = Field("", description="The document's title.")
    page: int | None = Field(None, description="The page, from 1, where the document has pages.")
    section: str | None = Field(None, description="The headings above the passage.")
    text: str | None = Field(
        None, description="Of passages not in the answer's own, up to 64,000 characters a round."
    )
    rank: int = Field(description="Place in retrieval order, from 1.")
    dense_score: float | None = Field(None, description="Scaled to 0..1 for this question.")
    keyword_score: float | None = Field(None, description="Scaled to 0..1 for this question.")
    retrieval_score: float | None = Field(None, description="The two, mixed by `alpha`.")
    rerank_score: float | None = Field(None, description="The cross-encoder's logit.")
    draft: str | None = Field(None, description="The answer from this passage alone.")
    reader_score: float | None = Field(None, description="The reader's log odds of an answer.")
    judge_score: float | None = Field(None, description="The Judge's log P(Yes) - log P(No).")
    judge_score_is_bound: bool = Field(False, description="The server gave only a bound.")
    fused_score: float | None = Field(None, description="What the threshold was applied to.")
    threshold: float | None = Field(None, description="Mean - n standard deviations.")
    kept: bool = Field(description="The passage was shown to the writer.")
    dropped_by: str | None = Field(None, description="The step that dropped it.")


class ModelIdentity(BaseModel):
    """All that decides a model's output, besides the request."""

    name: str = Field(description="Hub name, folder, or a server's name for the model.")
    revision: str | None = Field(None, description="The hub's commit, or a fingerprint.")
    engine: str = Field(description="What ran it.")
    dtype: str | None = Field(None, description="The numeric format.")
    parameters: int | None = Field(None, description="A language model's size, where known.")
    context_tokens: int | None = Field(None, description="On vLLM, the context that fitted.")
    scoring: Literal["logprobs", "graded"] | None = Field(
        None, description="A server's. `graded`: with no log probabilities, the model gave grades."
    )


class StageCost(BaseModel):
    seconds: float = Field(0.0, description="Summed over shards, which overlap.")
    usage: Usage = Field(Usage(), description="The stage's calls and tokens.")


class Manifest(BaseModel):
    """`run.json`, written last."""

    format_version: int = Field(RUN_FORMAT_VERSION, description="Of all the run's files.")
    ragenta_version: str = Field(description="The release that wrote the run.")
    input_path: str = Field(description="The question file.")
    input_hash: str = Field(description="SHA-256 of the questions as read.")
    settings: dict[str, Any] = Field(description="Resolved, without secrets.")
    models: dict[str, ModelIdentity] = Field({}, description="By role.")
    profile: Profile | None = Field(None, description="The one that `verified` ran with.")
    index: str | None = Field(None, description="The state of the index that was searched.")
    counts: dict[str, int] = Field(description="`questions`, and the number with each status.")
    usage: Usage = Field(description="Totals over all questions.")
    stages: dict[str, StageCost] = Field({}, description="Time and tokens by stage.")
    seconds: float = Field(description="Wall time, start-up included, over all attempts.")
    startup_seconds: float = Field(0.0, description="The part of that before the first shard.")
    engine_busy: float | None = Field(None, description="Share of the rest with a model at work.")
    finished_at: str = Field(description="UTC, in ISO 8601.")
