"""Each metric on cases worked out on paper, and the retrieval ones against other code."""

import math

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from ragenta import evaluation as public
from ragenta.evaluation import estimate
from ragenta.evaluation import text_metrics as text
from ragenta.evaluation.ranking_metrics import ranking_scores
from ragenta.schemas.errors import InputError


def test_normalising_is_squads():
    assert text.normalize("  The Quick, brown-fox’s  a pet.") == "quick brownfoxs pet"


@pytest.mark.parametrize(
    ("answer", "golds", "substring", "whole_words"),
    [
        ("It lies in the U.S.A.", ["usa"], True, True),
        ("It lies in Africa.", ["France", "fr"], True, False),
        ("It lies in Spain.", ["France"], False, False),
        ("Anything at all.", ["The"], False, False),
        ("The band is The The.", ["The The"], True, True),
        ("Ro\u0308ntgen won.", ["Röntgen"], True, True),
        ("", ["France", "?"], False, False),
    ],
)
def test_accuracy(answer, golds, substring, whole_words):
    assert text.contains(answer, golds) is substring
    assert text.contains(answer, golds, whole_words=True) is whole_words


def test_exact_match_and_token_f1():
    assert text.exact_match("The Eiffel Tower.", ["x", "eiffel tower"])
    assert not text.exact_match("Eiffel Tower, Paris", ["eiffel tower"])
    assert not text.exact_match("", ["A"])
    # Two shared words, of four said and three wanted. The other gold shares none.
    assert text.token_f1("the red red fox ran", ["blue", "a quick red fox"]) == pytest.approx(4 / 7)
    assert text.token_f1("", ["The"]) == 0


def test_str_em_is_the_share_of_parts_answered():
    parts = [["June 28, 2003"], ["9 July", "July 9"], ["August"]]
    assert text.str_em("On June 28 2003, and then July 9.", parts) == pytest.approx(2 / 3)


def test_rouge_is_stemmed_by_sentence_and_against_the_best_reference():
    # "cat sat mat" is common: 3 of the answer's 4 words and of the reference's 5.
    assert text.rouge_l("Cats sat by mats.", ["Dogs bark.", "One cat sat on mat."]) == (
        pytest.approx(2 * 0.75 * 0.6 / 1.35)
    )
    # Plain ROUGE-L would give 0.5.
    assert text.rouge_l("Dogs bark. Cats sleep.", ["Cats sleep. Dogs bark."]) == 1
    assert text.rouge_l("", ["Cats sleep."]) == 0


def test_ranking_metrics_on_paper():
    # Without the repeat the list is x a y b. There are three relevant documents.
    [scores] = ranking_scores([list("xxayb")], [{"a": 1, "b": 2, "c": 1, "x": 0}], [1, 3, 5])
    ideal = 2 + 1 / math.log2(3) + 1 / 2
    assert scores == pytest.approx(
        {
            **{f"{name}@1": 0 for name in ("mrr", "recall", "precision", "f1", "ndcg")},
            **{"mrr@3": 1 / 2, "recall@3": 1 / 3, "precision@3": 1 / 3, "f1@3": 1 / 3},
            **{"mrr@5": 1 / 2, "recall@5": 2 / 3, "precision@5": 2 / 5, "f1@5": 1 / 2},
            "ndcg@3": 1 / math.log2(3) / ideal,
            "ndcg@5": (1 / math.log2(3) + 2 / math.log2(5)) / ideal,
        }
    )


DOCUMENTS = st.sampled_from(["a", "b", "c", "d e", "é", "0", "unjudged0", "nul\0", "h", "i"])


@given(
    st.lists(DOCUMENTS),
    st.dictionaries(DOCUMENTS, st.integers(1, 3), min_size=1),
    st.integers(1, 9),
)
def test_ranking_metrics_agree_with_scikit_learn(ranking, relevance, k):
    from sklearn.metrics import ndcg_score, precision_recall_fscore_support

    [scores] = ranking_scores([ranking], [relevance], [k])
    top = [*[*dict.fromkeys(ranking)][:k], *range(k)][:k]
    everything = [*top, *(each for each in relevance if each not in top), "padding"]
    gains = [relevance.get(each, 0) for each in everything]
    precision, recall, f1, _ = precision_recall_fscore_support(
        [gain > 0 for gain in gains], [each in top for each in everything], average="binary"
    )
    assert scores == pytest.approx(
        {
            f"ndcg@{k}": ndcg_score([gains], [range(len(gains), 0, -1)], k=k),
            f"precision@{k}": precision,
            f"recall@{k}": recall,
            f"f1@{k}": f1,
            f"mrr@{k}": next((1 / rank for rank, gain in enumerate(gains[:k], 1) if gain), 0),
        }
    )


def test_the_four_corpus_functions():
    retrieved, golden = [["x", "a", "b"], [], [7]], [["a", "b", "c", "c"], ["a"], [7]]
    assert public.evaluate_corpus_rag_mrr(retrieved, golden, k=2) == pytest.approx(1.5 / 3)
    assert public.evaluate_corpus_rag_recall(retrieved, golden, k=2) == pytest.approx(4 / 9)
    assert public.evaluate_corpus_rag_precision(retrieved, golden, k=2) == pytest.approx(1 / 3)
    assert public.evaluate_corpus_rag_f1(retrieved, golden, k=2) == pytest.approx((0.4 + 2 / 3) / 3)
    assert public.evaluate_corpus_rag_mrr([[]], [[]]) == 0


@pytest.mark.parametrize(
    "arguments", [([["a"]], []), ([], []), (["ab"], ["ab"]), ([["a"]], [["a"]], 0)]
)
def test_the_corpus_functions_refuse_what_is_not_two_lists_of_lists(arguments):
    with pytest.raises(InputError):
        public.evaluate_corpus_rag_mrr(*arguments)


def test_the_interval_of_a_share_is_the_binomials():
    found = estimate([1] * 30 + [0] * 70)
    assert (found.value, found.n) == (0.3, 100)
    low, high = scipy.stats.binom.interval(0.95, 100, 0.3)
    assert (found.low, found.high) == pytest.approx((low / 100, high / 100), abs=0.011)


def test_the_interval_agrees_with_scipys_bootstrap_whatever_the_order():
    values = np.random.default_rng(1).exponential(size=200)
    expected = scipy.stats.bootstrap((values,), np.mean, method="percentile", rng=0)
    found = estimate(values)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.015)
    assert estimate(values[::-1]).low == found.low
