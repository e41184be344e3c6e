"""The model-based metrics, on paper: the models' verdicts are given."""

import asyncio
import re

import pytest

from ragenta.evaluation import evaluate
from ragenta.evaluation.grading import citation_scores, grade, judged_scores
from ragenta.evaluation.judge import QUERIES, SUPPORTS, Judge
from ragenta.schemas.errors import FatalError, PromptTooLongError
from ragenta.schemas.records import Answer, ShownPassage
from ragenta.schemas.requests import Entail, YesNoScore


def names(text):
    return set(re.findall(r"\b[A-Z]\d\b", text))


class Literal:
    """A text says a statement if it holds all its names. D1 is direct, and X1 off the subject."""

    async def call(self, request):
        if isinstance(request, Entail):
            return [0.9 * (names(request.claim) <= names(each)) for each in request.premises]
        context, statement, query = request.messages[0].content.rsplit("\n\n", 2)
        if "directly" in query:
            yes = "D" in statement
        elif "subject" in query:
            yes = "X" not in statement
        else:
            yes = names(statement) <= names(context)
        return YesNoScore(1 if yes else -1)


def scores(grader, text, passages=(), status="answered", **gold):
    shown = [ShownPassage(passage=each, doc_IDs=["d"]) for each in passages]
    answer = Answer(id=0, question="Q?", status=status, answer=text, passages=shown, input=gold)
    return asyncio.run(grader(answer, Judge(Literal()) if grader is judged_scores else Literal()))


@pytest.mark.parametrize(
    ("text", "recall", "precision"),
    [
        ("See A1 here [1].", 1, 1),
        ("See A1 here [2].", 0, 0),
        ("See A1 here.", 0, 0),
        # Each is needed.
        ("See A1 and B1 here [1][2].", 1, 1),
        # Each is sufficient.
        ("See A1 here [1][3].", 1, 1),
        # The second is neither.
        ("See A1 here [1][2].", 1, 1 / 2),
        ("See A1 here [1][2]. See B1 here [3]. See B1 here.", 1 / 3, 1 / 3),
        ("", 0, 0),
    ],
)
def test_citation_recall_and_precision(text, recall, precision):
    found = scores(citation_scores, text, ["A1", "B1", "A1 C1"])
    assert found == pytest.approx({"citation_recall": recall, "citation_precision": precision})


def test_correctness_and_faithfulness():
    gold = "We have D1 here. We have D2 here. We have U1 here."
    text = "See D1 here. See U1 here. See X1 here. See Z1 here."
    found = scores(judged_scores, text, ["D1 X1", "U1"], answer=gold)
    coverage, relatedness = 0.7 * 1 / 2 + 0.3 * 1, 3 / 4
    harmonic = 2 * coverage * relatedness / (coverage + relatedness)
    assert found == pytest.approx({"correctness": 3 * harmonic - 1, "faithfulness": 2 * 3 / 4 - 1})


def test_the_ends_of_the_scales():
    assert scores(judged_scores, "See D1.", ["D1"], answers=["D1"]) == {
        "correctness": 2,
        "faithfulness": 1,
    }
    worst = {"correctness": -1, "faithfulness": -1}
    assert scores(judged_scores, "See D1.", ["D2"], answers=["D2"]) == worst
    assert scores(judged_scores, "See D1.", ["D1"], "abstained", answers=["D1"]) == worst
    assert scores(judged_scores, "See D1.", ["D1"]) == {"faithfulness": 1}


def test_only_300_words_and_10_passages_are_judged_but_all_of_a_long_passage():
    assert scores(judged_scores, "word " * 300 + "D1.", answers=["D1"])["correctness"] == -1
    assert scores(judged_scores, "See D1.", ["x"] * 10 + ["D1"])["faithfulness"] == -1
    for length in (499, 500, 899, 900, 2000):
        assert scores(judged_scores, "See D1.", ["word " * length + "D1"])["faithfulness"] == 1


@pytest.mark.parametrize(
    ("yes", "no", "threshold", "confused"), [(9, -1, 0, 0), (-1, -7, -4, 0), (2, 2, 0, 4)]
)
def test_a_judge_that_leans_to_no_is_calibrated_on_plain_cases(yes, no, threshold, confused):
    plain_yes = tuple(
        f"{context}\n\nStatement: {statement}\n\n{query.text}"
        for query in QUERIES
        for context, statement in query.yes
    )

    class Leaning:
        async def call(self, request):
            return YesNoScore(yes if request.messages[0].content.startswith(plain_yes) else no)

    judge = asyncio.run(Judge.calibrated(Leaning()))
    assert (judge.thresholds.get(SUPPORTS, 0), len(judge.confused)) == (threshold, confused)
    context, statement = SUPPORTS.yes[0]
    verdicts = asyncio.run(judge.ask(SUPPORTS, context, [statement, "Other."]))
    assert verdicts == [True, bool(confused)]


def test_a_question_that_cannot_be_graded_gives_no_number():
    async def refuse(answer):
        raise PromptTooLongError("Too long.")

    answers = [Answer(id="q7", question="Q?", status="answered", answer="Text.")]
    with pytest.raises(FatalError, match="tiny cannot grade question q7: Too long"):
        asyncio.run(grade(evaluate(answers), answers, refuse, "tiny"))
