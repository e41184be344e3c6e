"""Chooses and loads the models that grade a run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ragenta.evaluation.grading import Grader, citation_scores, grade, judged_scores
from ragenta.evaluation.judge import Judge
from ragenta.evaluation.mauve import FEATURIZER, add_mauve, has_long_answer, require_mauve
from ragenta.evaluation.results import Evaluation
from ragenta.evaluation.subjects import Subject
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.method import model_names
from ragenta.workers.host import ModelHost

# The first that no run under test was verified with: a model would pass its own choices.
ENTAILMENT_MODELS = ("facebook/bart-large-mnli", "google/flan-t5-large", "google/flan-t5-base")

# Starts a piece of work of so many questions, and returns what to call as they are done.
Progress = Callable[[str, int], Callable[[int], None]]


@dataclass(frozen=True)
class Graders:
    """The model for each model-based metric that is wanted."""

    entailment: str | None = None
    judge: str | None = None
    mauve: str | None = None

    @classmethod
    def choose(
        cls,
        subjects: list[Subject],
        *,
        citations: bool = False,
        entailment_model: str | None = None,
        judge_model: str | None = None,
        mauve: bool = False,
        mauve_model: str | None = None,
    ) -> "Graders":
        if citations and not entailment_model:
            used = {name for subject in subjects for name in _models_of(subject, "verifier")}
            unused = (name for name in ENTAILMENT_MODELS if name not in used)
            entailment_model = next(unused, ENTAILMENT_MODELS[0])
        if mauve or mauve_model:
            require_mauve()
        return cls(entailment_model, judge_model, mauve_model or (FEATURIZER if mauve else None))


def add_model_metrics(
    scored: list[tuple[Subject, Evaluation]],
    graders: Graders,
    settings: Callable[[], Settings],
    progress: Progress,
) -> None:
    """Each model loads once for all the runs."""
    written = [(subject, evaluation) for subject, evaluation in scored if subject.wrote]
    if graders.entailment or graders.judge:
        asyncio.run(_grade_all(written, graders, settings(), progress))
    for _, evaluation in written:
        if graders.mauve:
            add_mauve(evaluation, graders.mauve)
    for subject, evaluation in scored:
        if not subject.wrote and graders != Graders():
            evaluation.notes.append("The run has no answers for a model to grade.")


def further_metrics(evaluation: Evaluation, graders: Graders) -> list[str]:
    """The flags that would add metrics to this evaluation."""
    if not any(question.answer for question in evaluation.questions):
        return []
    offers = {
        "--citations for citation_recall and citation_precision": not graders.entailment,
        "--judge-model MODEL for correctness and faithfulness": not graders.judge,
        "--mauve for mauve": not graders.mauve and any(map(has_long_answer, evaluation.questions)),
    }
    return [offer for offer, open_ in offers.items() if open_]


async def _grade_all(
    scored: list[tuple[Subject, Evaluation]],
    graders: Graders,
    settings: Settings,
    progress: Progress,
) -> None:
    models = {"verifier": graders.entailment, "model": graders.judge}
    host = await ModelHost.start(settings.model_copy(update=models | {"agent_models": {}}))
    try:
        jobs: list[tuple[str, Grader, str]] = []
        if graders.entailment:
            jobs.append((graders.entailment, partial(citation_scores, models=host), "verifier"))
        if graders.judge:
            judge = await Judge.calibrated(host)
            jobs.append((graders.judge, partial(judged_scores, judge=judge), "writer"))
            for _, evaluation in scored if judge.confused else ():
                evaluation.notes.append(
                    f"Do not trust correctness or faithfulness: {graders.judge} could not tell "
                    f"plain cases apart when asked {judge.confused[0].text!r}"
                )
        for subject, evaluation in scored:
            has_text = any(each.passage for one in subject.records() for each in one.passages)
            if not has_text:
                evaluation.notes.append(
                    "There is no passage text, so citations and faithfulness are not scored."
                )
            for model, grader, role in jobs:
                if role == "verifier" and not has_text:
                    continue
                if model in _models_of(subject, role):
                    evaluation.notes.append(f"{model} was the run's {role}, and grades itself.")
                advance = progress(f"{model} grades {subject.location}", len(evaluation.questions))
                without = () if has_text else ("faithfulness",)
                await grade(evaluation, subject.records(), grader, model, advance, without)
    finally:
        await host.close()


def _models_of(subject: Subject, role: str) -> list[str]:
    identity = subject.run.manifest.models.get(role) if subject.run else None
    return [identity.name, *model_names(identity.name)] if identity else []
