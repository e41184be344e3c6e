import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Passage
from ragenta.tasks.retrieval import HybridRetriever
from ragenta.tasks.retrieval.fusion import fuse
from tests.search.library import FakeModels, Library


def side(scores):
    return [(Passage(name, name, name), score) for name, score in scores.items()]


def test_a_case_worked_by_hand():
    dense, keyword = side({"a": 0.9, "b": 0.85, "c": 0.7}), side({"b": 12, "d": 7, "a": 2})
    hits = fuse({"dense": dense, "keyword": keyword}, alpha=0.6, top_k=3)
    assert [hit.passage.id for hit in hits] == ["b", "a", "d"]
    assert [(hit.score, hit.dense_score, hit.keyword_score) for hit in hits] == [
        pytest.approx(row) for row in [(0.85, 0.75, 1), (0.6, 1, 0), (0.2, 0, 0.5)]
    ]


def test_equal_scores_are_one_and_a_side_alone_has_all_the_weight():
    hits = fuse({"keyword": side({"a": 3, "b": 3})}, alpha=0.65, top_k=5)
    assert [(hit.score, hit.dense_score) for hit in hits] == [(1, None), (1, None)]


def test_sides_that_name_a_passage_differently_still_agree():
    found = {"dense": [(Passage("1", "doc", "x"), 1)], "keyword": [(Passage("z", "doc", "x"), 5)]}
    assert [hit.score for hit in fuse(found, 0.5, 5)] == [1]


scores = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(-50, 50))


@given(scores, scores, st.floats(0, 1), st.integers(1, 9))
def test_only_the_relative_scores_matter(dense, keyword, alpha, top_k):
    hits = fuse({"dense": side(dense), "keyword": side(keyword)}, alpha, top_k)
    mixed = [hit.score for hit in hits]
    assert len(hits) == min(top_k, len(dense | keyword))
    assert mixed == sorted(mixed, reverse=True) and all(0 <= each <= 1 + 1e-9 for each in mixed)
    stretched = side({name: 4 * score + 3 for name, score in keyword.items()})
    assert fuse({"dense": side(dense)[::-1], "keyword": stretched}, alpha, top_k) == hits


def test_searches_at_once_share_a_batch_and_a_failed_one_fails_alone(tmp_path):
    library = Library(tmp_path, embedded=str(tmp_path / "index"))
    library.index()
    batches = []

    class Picky(FakeModels):
        async def call(self, request):
            batches.append(len(request.texts))
            if "poison" in request.texts:
                raise QuestionError("cannot embed this")
            return await super().call(request)

    async def search(*queries):
        retriever = HybridRetriever(library.settings(), Picky())
        searches = (retriever.search(query, 1) for query in queries)
        return await asyncio.gather(*searches, return_exceptions=True)

    bees, poison, tides = asyncio.run(search("honey bees", "poison", "spring tides"))
    assert batches[0] == 3 and isinstance(poison, QuestionError)
    assert [bees[0].passage.doc_id, tides[0].passage.doc_id] == ["bees", "tides"]
