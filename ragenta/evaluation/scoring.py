"""Every metric that a run's gold allows and that needs no model."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ragenta.evaluation import text_metrics, values
from ragenta.evaluation.gold import Gold, find_golds
from ragenta.evaluation.intervals import Estimate
from ragenta.evaluation.ranking_metrics import CUTOFFS, ranking_scores
from ragenta.evaluation.results import VERDICTS, Evaluation, Scored, summarize
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Judgment, Manifest
from ragenta.schemas.submissions import spelled_as
from ragenta.tasks.answer_types.choice import parse_choice
from ragenta.tasks.text.citations import strip_marks

if TYPE_CHECKING:
    from ragenta.workers.storage.run import Run

Qrels = Mapping[str, Mapping[str, int]]

# Nobody repeats a longer gold answer to the letter, so looking for it would always score 0.
SHORT_ANSWER_WORDS = 10


class Candidate(NamedTuple):
    """The columns of a `Judgment` that place a document in the retrieved and kept lists."""

    id: str
    round: int
    doc_id: str
    rank: int
    judge_score: float | None
    fused_score: float | None
    rerank_score: float | None
    kept: bool


def evaluate_run(
    run: "Run",
    qrels: Qrels | None = None,
    cutoffs: Sequence[int] = CUTOFFS,
    answers: Iterable[Answer] | None = None,
) -> Evaluation:
    """`answers` stands in for the run's own records, to score them with other gold."""
    manifest = run.manifest
    evaluation = evaluate(
        run.records() if answers is None else answers,
        read_candidates(run),
        qrels=qrels,
        cutoffs=cutoffs,
        wrote=manifest.settings.get("write", True),
    )
    # Questions share the engine, so only the whole run has a time, and it has no interval.
    count = len(evaluation.questions)
    seconds = (manifest.seconds - manifest.startup_seconds) / count
    evaluation.metrics["seconds_per_question"] = Estimate(seconds, seconds, seconds, count)
    if hits := cached_replies(manifest):
        evaluation.notes.append(
            f"{hits} model replies came from the cache and add no calls, tokens or seconds. "
            "Run with --cache off to measure the cost."
        )
    return evaluation


def read_candidates(run: "Run") -> Iterator[Candidate]:
    return map(Candidate._make, run.judgments.select(Candidate._fields).collect().iter_rows())


def filter_score(candidate: Judgment | Candidate) -> float | None:
    """What the threshold was applied to. Runs without `fused_score` have it as `judge_score`."""
    return candidate.judge_score if candidate.fused_score is None else candidate.fused_score


def cached_replies(manifest: Manifest) -> int:
    """With the cache off, a hit is a request that shared the reply to an equal one in flight."""
    return 0 if manifest.settings.get("cache") == "off" else manifest.usage.cache_hits


def evaluate(
    answers: Iterable[Answer],
    judgments: Iterable[Judgment | Candidate] = (),
    *,
    qrels: Qrels | None = None,
    cutoffs: Sequence[int] = CUTOFFS,
    wrote: bool = True,
) -> Evaluation:
    """Without judgments, the retrieved list is an answer's `passages`, and there is no kept list.

    `wrote` is false for a run that only retrieves. `qrels` replaces the rows' gold documents.
    """
    questions, shown, given, costs = [], [], [], []
    for answer in answers:
        answered = answer.status == "answered"
        text = strip_marks(answer.answer) if answered else ""
        # So that the results can be broken down by them.
        place = answer.model_dump(include={"question_id", "within"}, exclude_none=True)
        fields = answer.input | place
        scored = Scored(answer.id, answer.question, answer.status, text, fields, Gold())
        scored.confidence = answer.confidence if answered else None
        questions.append(scored)
        shown.append([doc_id for passage in answer.passages for doc_id in passage.doc_IDs])
        given.append((answer.choice, answer.value) if answered else (None, None))
        costs.append(answer.usage)
    if not questions:
        raise InputError("There are no questions to score.")

    retrieved, kept = ranked_documents(judgments)
    for question, documents in zip(questions, shown, strict=True):
        retrieved.setdefault(str(question.id), documents)
    found = {doc_id for ranking in retrieved.values() for doc_id in ranking}
    if qrels is not None:
        topic = spelled_as(str(question.id) for question in questions)
        qrels = {topic(key): grades for key, grades in qrels.items()}
    questions = _with_gold(questions, qrels, found)

    # Only a run that retrieves and no more calls a question answered without any text.
    replies = [each.answer for each in questions if each.status == "answered"]
    wrote = wrote and (any(replies) or not replies)

    notes = _match_qrels(questions, qrels) if qrels is not None else []
    if wrote:
        notes += _score_answers(questions, given)
    notes += _score_retrieval(questions, retrieved, kept, cutoffs, strict=qrels is not None)
    if not any(question.scores for question in questions) and not notes:
        wanted = "answers, answer, answerKey, qa_pairs or " if wrote else ""
        notes.append(
            f"No gold was found, so quality is not scored. Give the questions a field such as "
            f"{wanted}document_ids, or pass --qrels."
        )

    used_model = any(usage.calls or usage.cache_hits for usage in costs)
    for question, usage in zip(questions, costs, strict=True):
        question.scores["failure_rate"] = float(question.status == "failed")
        if wrote:
            question.scores["abstention_rate"] = float(question.status == "abstained")
            question.scores["words_per_answer"] = len(question.answer.split())
        if used_model:
            question.scores["calls_per_question"] = usage.calls
            question.scores["tokens_per_question"] = usage.prompt_tokens + usage.completion_tokens
            question.scores["computed_tokens_per_question"] = usage.computed_tokens
    return Evaluation(questions, summarize(questions), notes)


def _with_gold(questions: list[Scored], qrels: Qrels | None, found: set[str]) -> list[Scored]:
    document = spelled_as(found)
    golds = find_golds([question.input for question in questions], found)
    scored = []
    for question, gold in zip(questions, golds, strict=True):
        grades = gold.documents if qrels is None else qrels.get(str(question.id), {})
        documents = {document(name): grade for name, grade in grades.items()}
        scored.append(replace(question, gold=replace(gold, documents=documents)))
    return scored


def has_long_gold(questions: Iterable[Scored]) -> bool:
    """Decided for the whole set, so that all its questions share one denominator."""
    golds = (question.gold.answers for question in questions)
    lengths = [min(len(text.split()) for text in answers) for answers in golds if answers]
    return bool(lengths) and statistics.median(lengths) > SHORT_ANSWER_WORDS


def _score_answers(
    questions: list[Scored], given: Sequence[tuple[str | None, object]]
) -> list[str]:
    """`given` has each question's choice and value."""
    long_gold = has_long_gold(questions)
    for question, (choice, value) in zip(questions, given, strict=True):
        gold, text, scores = question.gold, question.answer, question.scores
        if gold.choice:
            scores["accuracy"] = float((choice or parse_choice(text, gold.choices)) == gold.choice)
        if gold.answers and not long_gold:
            scores["accuracy"] = float(text_metrics.contains(text, gold.answers))
            scores["strict_accuracy"] = float(text_metrics.contains(text, gold.answers, True))
            scores["exact_match"] = float(text_metrics.exact_match(text, gold.answers))
        if (right := _has_right_value(gold, value, text)) is not None:
            scores["accuracy"] = float(right)
            if "strict_accuracy" in scores:
                scores["strict_accuracy"] = float(right)
        if gold.items:
            listed = "\n".join([text, *value]) if isinstance(value, list) else text
            scores["item_recall"] = text_metrics.str_em(listed, [[item] for item in gold.items])
        if gold.answers:
            scores["token_f1"] = text_metrics.token_f1(text, gold.answers)
        if gold.parts:
            scores["str_em"] = text_metrics.str_em(text, gold.parts)
        if references := gold.long_answers or (gold.answers if long_gold else []):
            scores["rouge_l"] = text_metrics.rouge_l(text, references)
        if gold.unanswerable:
            scores["correct_abstention"] = float(question.status == "abstained")

    kinds = {name for question in questions for name in VERDICTS if name in question.scores}
    for question in questions:
        if question.right is not None:
            if len(kinds) > 1 or {"question_id", "within"} <= question.input.keys():
                question.scores["overall_accuracy"] = float(question.right)
            is_wrong = question.status == "answered" and not question.right
            question.scores["wrong_answer_rate"] = float(is_wrong)

    notes = []
    if long_gold:
        notes.append(
            f"accuracy and exact_match are left out: most gold answers are over "
            f"{SHORT_ANSWER_WORDS} words long, and no right answer would repeat them."
        )
    without = sum(not question.scores for question in questions)
    if 0 < without < len(questions):
        notes.append(
            f"{without} of {len(questions)} questions have no gold answer, "
            "and are not in the answer metrics."
        )
    return notes


def _has_right_value(gold: Gold, value: object, text: str) -> bool | None:
    """None where the gold is not a yes, a no or a number, and so is looked for as text."""
    if gold.truth is not None:
        return values.said_truth(value, text) == gold.truth
    # Papers look for a figure among the accepted answers as text, and so do we without a value.
    if gold.numbers and (gold.scale is not None or values.is_number(value)):
        return values.gives_number(value, text, gold.numbers)
    # A date is in ISO form, however its text words it.
    if isinstance(value, str) and value in gold.answers:
        return True
    return None


def _match_qrels(questions: list[Scored], qrels: Qrels) -> list[str]:
    ids = {str(question.id) for question in questions}
    if ids.isdisjoint(qrels):
        raise InputError(
            f"The qrels are for other questions: their ids look like {next(iter(qrels), '')!r}, "
            f"the run's like {str(questions[0].id)!r}, and none is in both."
        )
    if absent := len(set(qrels) - ids):
        return [f"{absent} of the {len(qrels)} questions in the qrels are not in the run."]
    return []


def ranked_documents(
    judgments: Iterable[Judgment | Candidate],
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """By question id: what its own search found, and what was kept, each best first.

    The kept list goes by score, whatever order the writer saw it in.
    """
    rows = defaultdict(list)
    for judgment in judgments:
        rows[judgment.id].append(judgment)
    retrieved, kept = {}, {}
    for question_id, candidates in rows.items():
        candidates.sort(key=lambda each: each.rank)
        retrieved[question_id] = [each.doc_id for each in candidates if each.round == 0]
        candidates.sort(
            key=lambda each: (
                each.round,
                filter_score(each) is None,
                -(filter_score(each) or 0),
                -(each.rerank_score or 0),
            )
        )
        kept[question_id] = [each.doc_id for each in candidates if each.kept]
    return retrieved, kept


def _score_retrieval(
    questions: list[Scored],
    retrieved: dict[str, list[str]],
    kept: dict[str, list[str]],
    cutoffs: Sequence[int],
    strict: bool,
) -> list[str]:
    judged = [question for question in questions if question.gold.documents]
    if not judged:
        return []
    found = {doc_id for ranking in retrieved.values() for doc_id in ranking}
    wanted = {doc_id for question in judged for doc_id in question.gold.documents}
    if not found:
        return ["The run has no passages, so retrieval is not scored."]
    if found.isdisjoint(wanted):
        problem = (
            f"No gold document was retrieved for any question: gold ids look like "
            f"{min(wanted)!r}, the run's like {min(found)!r}. Retrieval is not scored, "
            "because they may not name the same corpus."
        )
        if strict:
            raise InputError(problem)
        return [problem]

    filtered = any(question.answer for question in questions) or kept != retrieved
    lists = {"": retrieved} | ({"kept_": kept} if kept and filtered else {})
    relevances = [question.gold.documents for question in judged]
    for prefix, by_question in lists.items():
        rankings = [by_question.get(str(question.id), []) for question in judged]
        all_scores = ranking_scores(rankings, relevances, cutoffs)
        for question, scores in zip(judged, all_scores, strict=True):
            question.scores |= {prefix + name: score for name, score in scores.items()}
    if without := len(questions) - len(judged):
        return [
            f"{without} of {len(questions)} questions have no gold documents, "
            "and are not in the retrieval metrics."
        ]
    return []
