import pytest

from ragenta.evaluation import compare, evaluate, headline_metric
from ragenta.evaluation.gold import Gold, find_gold, find_golds
from ragenta.evaluation.values import GoldNumber
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Judgment, ShownPassage
from ragenta.schemas.requests import Usage
from ragenta.workers.io.inputs import read_questions

WRONG = "wrong_answer_rate"
ARC = {"choices": {"label": ["A", "B"], "text": ["A cat", "A dog"]}, "answerKey": "A"}


def answer(id, text="", status="answered", docs="", more=None, **fields):
    passages = [ShownPassage(passage="", doc_IDs=[doc]) for doc in docs]
    own = {"question": f"q{id}", "answer": text, "passages": passages, "input": fields}
    return Answer(id=id, status=status, **own | (more or {}))


def values(evaluation):
    return {name: each.value for name, each in evaluation.metrics.items()}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"Answers": ["a", " ", 1984.0]}, Gold(["a", "1984"], numbers=[GoldNumber(1984, None)])),
        ({"ANSWER": "Paris, France; or so"}, Gold(["Paris, France; or so"])),
        ({"answer": 0}, Gold(["0"], numbers=[GoldNumber(0, None)])),
        ({"answers": "Paris | Lutetia"}, Gold(["Paris", "Lutetia"])),
        ({"possible_answers": '["a", "b"]'}, Gold(["a", "b"])),
        ({"answers": "['a b' \"it's\"]"}, Gold(["a b", "it's"])),
        ({"answers": {"text": ["a"], "answer_start": [4]}}, Gold(["a"])),
        ({"answer": {"value": "a", "aliases": ["b"]}}, Gold(["a", "b"])),
        ({"answers": []}, Gold(unanswerable=True)),
        ({"answers": "", "answer": None}, Gold()),
        ({"Document IDs": "d1, d2"}, Gold(documents={"d1": 1, "d2": 1})),
        ({"document_ids": "Report, 2023.pdf"}, Gold(documents={"Report, 2023.pdf": 1})),
        ({"document_ids": "a, 1.pdf, b.md"}, Gold(documents={"a, 1.pdf": 1, "b.md": 1})),
        ({"document_ids": "[draft] plan.pdf"}, Gold(documents={"[draft] plan.pdf": 1})),
        ({"document_ids": "[d1, d2]"}, Gold(documents={"d1": 1, "d2": 1})),
        ({"supporting_documents": [{"id": "c1", "doc_id": "d1"}]}, Gold(documents={"d1": 1})),
        ({"doc_id": 7}, Gold(documents={"7": 1})),
        ({"Supporting_Documents": [{"doc_id": "u", "content": "x"}]}, Gold(documents={"u": 1})),
        (
            {"qa_pairs": [{"short_answers": ["a"]}], "annotations": [{"long_answer": "L"}]},
            Gold(parts=[["a"]], long_answers=["L"]),
        ),
    ],
)
def test_gold_is_found_however_it_is_spelled(row, expected):
    assert find_gold(row) == expected


@pytest.mark.parametrize(
    "gold", [{"answerKey": "B"}, {"answer_key": "b"}, {"answer": 1}, {"answer": "a dog"}]
)
def test_the_right_choice_is_a_label_a_position_or_a_text(gold):
    assert find_golds([{"choices": ARC["choices"]} | gold])[0].choice == "B"


@pytest.mark.parametrize(
    ("name", "metrics"),
    [
        ("given/popqa", {"accuracy", "strict_accuracy", "exact_match", "token_f1", WRONG}),
        ("given/asqa", {"str_em", "rouge_l", WRONG}),
        ("layouts/arc_official", {"accuracy", WRONG}),
        ("layouts/datamorgana", {"token_f1", "rouge_l"}),
        ("wiki/unanswerable", {"correct_abstention", WRONG}),
        ("kinds/arithmetic", {"accuracy", WRONG}),
        ("kinds/lists", {"item_recall", WRONG}),
    ],
)
def test_each_public_layout_gives_its_metrics(shared_data, name, metrics):
    questions = read_questions(shared_data / f"{name}.jsonl", 5)
    found = evaluate(answer(each.id, "Text.", **each.fields) for each in questions).metrics
    assert set(found) == metrics | {"failure_rate", "abstention_rate", "words_per_answer"}
    assert {each.n for each in found.values()} == {5}


def test_failed_and_abstained_questions_are_wrong_and_counted():
    evaluation = evaluate(
        [
            answer(0, "Paris [1].", answers=["Paris"], more={"usage": Usage(2, 100, 40, 20)}),
            answer(1, "The documents do not say.", "abstained", answers=["documents"]),
            answer(2, status="failed", answers=["Rome"]),
            answer(3, "Nobody knows [12].", answers=["12"]),
        ]
    )
    assert values(evaluation) == {
        **dict.fromkeys(("accuracy", "strict_accuracy", "exact_match", "token_f1"), 0.25),
        **{"failure_rate": 0.25, "abstention_rate": 0.25, "words_per_answer": 0.75},
        **{"calls_per_question": 0.5, "tokens_per_question": 30},
        "computed_tokens_per_question": 20,
        WRONG: 0.25,
    }


def test_a_letter_in_the_text_is_no_choice():
    answers = [
        answer(0, "Whatever.", more={"choice": "A"}, **ARC),
        answer(1, "The answer is A.", **ARC),
        answer(2, "A bird, I think.", **ARC),
        answer(3, "B", **ARC),
        answer(4, "", "failed", **ARC),
    ]
    assert [each.scores["accuracy"] for each in evaluate(answers).questions] == [1, 1, 0, 0, 0]


def judgment(doc, rank, score, kept, round=0):
    names = {"id": "0", "passage_id": f"{doc}{rank}", "doc_id": doc}
    return Judgment(**names, round=round, rank=rank, judge_score=score, kept=kept)


def test_retrieval_is_scored_before_and_after_filtering():
    judgments = [
        judgment("x", 1, -3, False),
        judgment("y", 2, 1, True),
        judgment("a", 3, 5, True),
        judgment("b", 1, 9, True, round=1),
    ]
    answers = [
        answer(0, "Text.", docs="yab", document_ids=["a", "b"]),
        answer(1, status="failed", document_ids=["a"]),
        answer(2, "No gold."),
    ]
    evaluation = evaluate(answers, judgments, cutoffs=[3])
    found = values(evaluation)
    assert (found["mrr@3"], found["recall@3"]) == pytest.approx((1 / 6, 1 / 4))
    assert (found["kept_mrr@3"], found["kept_recall@3"]) == (1 / 2, 1 / 2)
    assert evaluation.metrics["mrr@3"].n == 2
    assert "1 of 3 questions have no gold documents" in evaluation.notes[0]


def test_without_gold_there_is_a_message_and_no_quality_metric():
    evaluation = evaluate([answer(0, "Paris.", topic="x")])
    assert headline_metric(evaluation.metrics) is None
    assert "No gold was found" in evaluation.notes[0]


def test_ranked_hits_are_not_scored_as_wrong_answers():
    evaluation = evaluate([answer(0, docs="a", answers=["x"], document_ids=["a"])])
    assert headline_metric(evaluation.metrics) == "ndcg@10"
    assert "accuracy" not in evaluation.metrics


def test_ids_that_do_not_match_give_no_number():
    with pytest.raises(InputError, match=r"qrels are for other questions.*'q0'.*'0'"):
        evaluate([answer(0, docs="a")], qrels={"q0": {"a": 1}})
    with pytest.raises(InputError, match=r"No gold document was retrieved"):
        evaluate([answer(0, docs="a")], qrels={"0": {"doc-a": 1}})
    evaluation = evaluate([answer(0, docs="a", document_ids=["doc-a"])])
    assert "mrr@5" not in evaluation.metrics
    assert "'doc-a'" in evaluation.notes[0]


def test_breakdown_by_a_field_a_list_or_a_path():
    evaluation = evaluate(
        [
            answer(0, "x", answers=["x"], Level="easy", tags=[{"name": "a"}, {"name": "b"}]),
            answer(1, "y", answers=["x"], Level="easy", tags=[{"name": "b"}]),
            answer(2, "y", answers=["x"]),
        ]
    )

    def accuracy(field):
        return {value: found["accuracy"].value for value, found in evaluation.by(field).items()}

    assert accuracy("level") == {"(none)": 0, "easy": 0.5}
    assert accuracy("tags.name") == accuracy("tags") == {"(none)": 0, "a": 1, "b": 0.5}
    with pytest.raises(InputError, match=r"Try: Level, answers, status, tags"):
        evaluation.by("lvl")


def run_of(pattern):
    return evaluate(answer(at, mark, answers=["y"]) for at, mark in enumerate(pattern))


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("n" * 10 + "y" * 30, "y" * 40, "better"),
        ("y" * 40, "n" * 10 + "y" * 30, "worse"),
        ("n" * 6 + "y" * 34, "y" * 36 + "n" * 4, "within noise"),
        ("nnn", "yyy", "within noise"),
        ("yn", "yn", "no change"),
    ],
)
def test_verdicts(before, after, verdict):
    assert compare(run_of(before), run_of(after)).differences["accuracy"].verdict == verdict


def test_runs_are_paired_by_id_not_by_place():
    after = run_of("ynyy")
    after.questions.reverse()
    difference = compare(run_of("nyyn"), after).differences["accuracy"]
    assert (difference.baseline, difference.other, difference.change.value) == (0.5, 0.75, 0.25)
    assert [before.id for before, _ in difference.won] == [0, 3]
    assert [before.id for before, _ in difference.lost] == [1]


def test_runs_on_other_questions_or_gold_are_refused():
    with pytest.raises(InputError, match=r"of 2 and 3, 2 have the same id and text. Pass --shared"):
        compare(run_of("yn"), run_of("yyy"))
    assert compare(run_of("yn"), run_of("yyn"), shared=True).differences["accuracy"].other == 1
    with pytest.raises(InputError, match=r"none have the same id and text"):
        compare(run_of("y"), evaluate([answer(0, more={"question": "other"})]), shared=True)
    with pytest.raises(InputError, match=r"different gold"):
        compare(run_of("y"), evaluate([answer(0, "y", answers=["n"])]))


NUMBERS, COLOURS = ["10", "2", "30", "40"], ["red", "green", "blue", "pink"]


@pytest.mark.parametrize(
    ("keys", "labels"),
    [((2, 2), "CC"), (("2", "2"), "CC"), ((2, "pink"), "BD"), ((30, "a"), "CA")],
)
def test_a_number_as_key_is_read_like_the_other_keys(keys, labels):
    rows = [{"choices": NUMBERS, "answer": keys[0]}, {"choices": COLOURS, "answer": keys[1]}]
    assert [gold.choice for gold in find_golds(rows)] == [*labels]


@pytest.mark.parametrize(
    ("key", "cause"),
    [(2, "may name C as a position from 0 or B as a text"), ("4", "is no option's label")],
)
def test_an_unclear_key_is_refused(key, cause):
    with pytest.raises(InputError, match=cause):
        find_golds([{"choices": NUMBERS, "answer": key}])


def test_a_retrieved_id_is_not_taken_for_a_list():
    found = answer(1, docs=["Paris, Texas"], document_ids="Paris, Texas")
    assert values(evaluate([found]))["recall@5"] == 1
