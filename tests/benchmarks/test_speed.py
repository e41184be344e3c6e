from benchmarks.speed import judge_aucs, paired
from ragenta.schemas.questions import Passage, Question


def question(*texts):
    passages = tuple(Passage(str(place), "doc", text) for place, text in enumerate(texts))
    return Question(0, "Where?", passages=passages, fields={"answers": ["Oslo"]})


def test_the_auc_counts_a_tie_as_half_and_needs_both_kinds_of_passage():
    questions = {"mixed": question("In Oslo.", "Rome", "Bern"), "none": question("Rome", "Bern")}
    scores = {"mixed": {"0": 1.0, "1": 1.0, "2": -1.0}, "none": {"0": 1.0, "1": 0.0}}
    assert judge_aucs(scores, questions) == {"mixed": 0.75}


def test_differences_are_paired_by_question():
    *_, change = paired("AUC", {"a": 0.0, "b": 0.5}, {"b": 0.75, "a": 0.25})
    assert change.startswith("+0.250")
