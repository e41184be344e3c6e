"""MAUVE as ALCE computes it: how alike the answers and the gold answers read, as two samples."""

import importlib.util
import os
import string
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ragenta.evaluation.intervals import Estimate
from ragenta.evaluation.results import Evaluation, Scored
from ragenta.schemas.errors import InputError

FEATURIZER = "gpt2-large"
# It sorts the texts into one cluster for every ten questions, and with few clusters any two
# samples look alike.
MIN_QUESTIONS = 100
# Each clusters the texts again.
_RESAMPLES = 50
_WORDS = 100


def require_mauve() -> None:
    if importlib.util.find_spec("mauve") is None:
        raise InputError("MAUVE needs an extra: pip install 'ragenta-batch[mauve]'.")


def has_long_answer(question: Scored) -> bool:
    return "rouge_l" in question.scores


def add_mauve(evaluation: Evaluation, featurizer: str = FEATURIZER) -> None:
    require_mauve()
    human, written = [], []
    for each in evaluation.questions:
        if has_long_answer(each):
            # ALCE's files name one of the long answers as `answer`.
            references = each.gold.long_answers or each.gold.answers
            named = (text for text in each.gold.answers if text in references)
            human.append(_opening(each.question, next(named, references[0])))
            written.append(_opening(each.question, each.answer))
    count = len(human)
    if count < MIN_QUESTIONS:
        evaluation.notes.append(
            f"mauve needs {MIN_QUESTIONS} questions with a long gold answer, and there are {count}."
        )
        return

    import mauve

    features = _featurize(human + written, featurizer)

    def score(rows: np.ndarray) -> float:
        return mauve.compute_mauve(
            p_features=features[rows], q_features=features[count + rows]
        ).mauve

    resamples = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))
    with _quiet_faiss():
        value = float(score(np.arange(count)))
        low, middle, high = np.percentile([*map(score, resamples)], [2.5, 50, 97.5])
    # Repeated texts lower MAUVE, so the resamples give the interval's width and not its place.
    low, high = np.clip([value + low - middle, value + high - middle], 0, 1)
    evaluation.metrics["mauve"] = Estimate(value, float(low), float(high), count)
    evaluation.graded_by["mauve"] = featurizer


@contextmanager
def _quiet_faiss() -> Iterator[None]:
    """Its C code warns on every call that MAUVE's clusters are small, which they are by design."""
    errors, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)
        os.close(nowhere)


def _opening(question: str, answer: str) -> str:
    return " ".join(f"{question} {answer}".split()[:_WORDS]).rstrip(string.punctuation) or question


def _featurize(texts: list[str], featurizer: str) -> np.ndarray:
    from mauve.compute_mauve import get_features_from_input

    try:
        return get_features_from_input(
            None, None, texts, featurizer, max_len=512, device_id=0, name="texts", batch_size=8
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load {featurizer} for MAUVE: {error}") from None
