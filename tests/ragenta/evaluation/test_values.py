"""Typed gold, and how far confidence can be trusted."""

import csv
import json

import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.evaluation import accuracy_by_coverage, evaluate, summarize
from ragenta.schemas.records import Answer
from tests.ragenta.report.runs import filing, save_run

GROWTH = {"number": -596.0, "scale": "thousand"}
ASSETS = {"answers": ["54,437", "54.4"], "scale": "million"}


def said(gold, text="It is so.", value=None, id=0, **fields):
    fields = {"status": "answered", "answer": text, "value": value} | fields
    return Answer(id=id, question="?", input=gold, **fields)


@pytest.mark.parametrize(
    ("gold", "text", "value", "right"),
    [
        (GROWTH, "Less.", -596_000, True),
        (GROWTH, "Less.", -601_900.0, True),
        (GROWTH, "Less.", -602_100, False),
        (GROWTH, "It was -596 thousand.", -596, False),
        (GROWTH, "Less.", 596_000, False),
        (GROWTH, "It changed by −$0.6 million in 2018 [1].", None, True),
        (GROWTH, "It changed by $(596) thousand.", None, True),
        (GROWTH, "It changed by -596.", None, False),
        ({"number": 2019, "scale": ""}, "In 2018-2019.", None, True),
        ({"number": "6.67", "scale": "percent"}, "It rose (by 6.7%).", None, True),
        ({"number": 6.67, "scale": "Percent"}, "It rose.", 0.0667, False),
        ({"number": 0, "scale": None}, "None.", 0, True),
        ({"number": 1e-05, "scale": ""}, "Little.", 0.00001, True),
        ({"number": 1, "scale": ""}, "Yes.", True, False),
        (ASSETS, "Much.", 54_437_000_000, True),
        (ASSETS, "It was $54.4 billion.", None, True),
        (ASSETS, "It was $54.4 million.", 54_400_000, False),
        (ASSETS, "It was $54,437.", None, False),
        (ASSETS, "It was last year's.", 54_437_000_000 - 2e8, False),
        ({"answers": ["$67,510"]}, "It was $67.51 million.", 67_510_000, True),
        ({"answers": ["$(9.8) million"]}, "It was $9.8 million.", 9_800_000, False),
        ({"answers": ["2019"]}, "In 2020, not 2019.", 2020, False),
        ({"answers": ["2019"]}, "In 2019.", None, True),
        ({"answers": ["7 days"]}, "Within 7 days.", 7, True),
        ({"answers": ["Costco"], "scale": ""}, "Costco had more.", None, True),
        ({"answers": ["no"]}, "Nein.", False, True),
        ({"answers": ["no"]}, "Yes, and no doubt.", True, False),
        ({"answers": ["no"]}, "It is not known, and no study says.", None, False),
        ({"answers": ["no"]}, "No, it is not.", None, True),
        ({"answers": [True]}, "The answer is yes.", None, True),
        ({"answers": ["yes"]}, "It is in the eyes.", None, False),
    ],
)
def test_a_value_is_scored_as_its_type(gold, text, value, right):
    [question] = evaluate([said(gold, text, value)]).questions
    assert (question.right, question.scores["wrong_answer_rate"]) == (right, not right)


@pytest.mark.parametrize("fields", [{"number": 3}, {"number": 3, "scale": "1 to 5"}])
def test_a_column_that_numbers_the_questions_is_no_gold(fields):
    assert "accuracy" not in evaluate([said(fields, "3", 3)]).metrics


def test_a_list_scores_the_share_of_its_items():
    gold = {"items": ["the Speaker", "Vice President", "President pro tempore", "Cabinet"]}
    [question] = evaluate([said(gold, "The Speaker.", ["Speaker", "cabinet"])]).questions
    assert (question.scores["item_recall"], question.right) == (0.5, False)


def test_an_abstention_is_not_a_wrong_answer_and_may_be_right():
    answers = [
        said(GROWTH, value=-596_000),
        said(GROWTH, value=1, id=1),
        said(GROWTH, value=-596_000, id=2, status="abstained", confidence=0.9),
        said({"answers": []}, id=3, status="abstained"),
        said({"answers": []}, id=4),
        said({}, id=5),
    ]
    metrics = evaluate(answers).metrics
    assert (metrics["overall_accuracy"].value, metrics["overall_accuracy"].n) == (0.4, 5)
    assert metrics["wrong_answer_rate"].value == 0.4
    assert "calibration_error" not in metrics


def rated(confidences, rights):
    return [
        said({"answers": ["yes"]}, value=bool(right), id=at, confidence=confidence)
        for at, (confidence, right) in enumerate(zip(confidences, rights, strict=True))
    ]


def test_auc_agrees_with_scipy_and_sets_can_be_pooled():
    random = np.random.default_rng(1)
    confidence = random.random(300).round(2)
    right = random.random(300) < confidence
    answers = rated(confidence, right)
    pooled = summarize([*evaluate(answers[:99]).questions, *evaluate(answers[99:]).questions])
    wins = mannwhitneyu(confidence[right], confidence[~right]).statistic
    auc = pooled["confidence_auc"]
    assert auc.value == pytest.approx(wins / right.sum() / (~right).sum())
    assert auc.value - 0.08 < auc.low < auc.value < auc.high < auc.value + 0.08


def test_calibration_and_accuracy_against_coverage():
    answers = rated([1, 0.9, 0.3, 0.3], [True, False, True, False])
    evaluation = evaluate([*answers, said({"answers": ["yes"]}, id=9, status="abstained")])
    assert evaluation.metrics["calibration_error"].value == pytest.approx((0.9 + 0.4) / 4)
    points = accuracy_by_coverage(evaluation.questions)
    assert [(each.min_confidence, each.coverage, each.accuracy.n) for each in points] == [
        (0.3, 0.8, 4),
        (0.9, 0.4, 2),
    ]
    assert "confidence_auc" not in evaluate(rated([0.9, 0.8], [True, True])).metrics


def test_eval_and_the_csv_export_show_values_and_confidence(tmp_path):
    run, table = save_run(tmp_path / "run", *filing()), tmp_path / "answers.csv"
    printed = " ".join(CliRunner().invoke(app, ["eval", run]).stdout.split())
    assert "confidence_auc 1.000" in printed and "0.9 0.250 1.000 [1.000, 1.000] 1" in printed
    found = json.loads(CliRunner().invoke(app, ["eval", run, "--json"]).stdout)
    assert found["accuracy_from_confidence_0.3"]["coverage"] == 0.5

    CliRunner().invoke(app, ["export", run, "--format", "csv", "--to", str(table)])
    with table.open(encoding="utf-8-sig", newline="") as lines:
        total, _, audit, fees, _ = csv.DictReader(lines)
    assert [total[name] for name in ("value", "unit", "confidence", "working")] == [
        *("1861000000", "USD", "0.91", "66,027 − 64,166 = 1,861")
    ]
    assert (audit["value"], fees["value"], fees["reason"]) == ("false", "", "not_stated")
