"""The steps that only `steps` brings in."""

import pytest

from ragenta.schemas.errors import PromptTooLongError
from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Generation
from tests.tasks.scripted import prompts, says, solve

VAGUE = "Who made that famous portrait?"


def search(step, script, search=True):
    steps = [step, "retrieve"]
    return solve(VAGUE, script, search=search, method="retrieve", steps=steps, top_k=2)


def found(state):
    return [each.passage.doc_id for each in state.current.candidates]


def test_rewritten_queries_are_searched_and_fused():
    assert "m" not in found(search("rewrite_queries", says(writer=""))[0])
    reply = 'Queries:\n1. "Mona Lisa"\n\n- Leonardo painted\n1503 Lisa\nfourth query'
    state, requests = search("rewrite_queries", says(writer=reply))
    assert state.current.more_queries == ["Mona Lisa", "Leonardo painted", "1503 Lisa"]
    assert set(found(state)) == {"m", "c"}
    assert state.current.candidates[0].hit.score == 1
    assert VAGUE in prompts(requests, "writer")[0]


def test_a_query_that_was_cut_off_is_left_out():
    state, _ = search("rewrite_queries", says(writer=Generation("Mona Lisa\nLeon", truncated=True)))
    assert state.current.more_queries == ["Mona Lisa"]


def test_a_hypothetical_answer_is_searched_and_never_shown():
    state, _ = search("hypothetical_answer", says(writer="Raphael painted\nthe Mona Lisa."))
    assert "m" in found(state)
    assert "Raphael" not in state.answer.model_dump_json()


@pytest.mark.parametrize("step", ["rewrite_queries", "hypothetical_answer"])
def test_they_ask_nothing_for_given_passages_and_survive_a_long_question(step):
    def too_long(_):
        raise PromptTooLongError("Too long.")

    assert search(step, too_long, search=False)[1] == []
    assert found(search(step, too_long)[0]) == ["c", "g"]


@pytest.mark.parametrize("profile", ["small", "large"])
def test_a_passage_with_another_fact_replaces_a_repeat(profile):
    texts = [
        "The ferry leaves Port Ellery at nine.",
        "At nine the ferry leaves Port Ellery.",
        "A ticket will cost four pounds.",
    ]
    passages = [Passage(str(at), str(at), text) for at, text in enumerate(texts)]
    question = "When does the ferry leave Port Ellery, and what does it cost?"

    def chosen(*more):
        settings = {"method": "retrieve", "profile": profile, "shortlist": 2}
        state, _ = solve(
            question, passages=passages, steps=["retrieve", "rerank", *more], **settings
        )
        return [each.passage.id for each in state.current.kept[:2]], state

    assert chosen()[0] == ["0", "1"]
    kept, state = chosen("diversify")
    assert kept == ["0", "2"]
    assert [each.dropped_by for each in state.judgments] == [None, "diversify", None]
