from ragenta.schemas.questions import Passage
from ragenta.tasks import compose
from tests.tasks.scripted import CATS, GIVRON, MONA, WHERE, solve


def test_dropped_passages_are_stored_whole_until_their_room_is_used(monkeypatch):
    monkeypatch.setattr(compose, "STORED_CHARACTERS", len(CATS.text) + len(MONA.text) - 1)
    long = Passage("l#0", "l", "Owls hoot. " * 20, page=3, section="Birds")
    state, _ = solve(WHERE, passages=[long, CATS, GIVRON, MONA], method="main-rag")
    assert [(row.kept, row.text) for row in state.judgments] == [
        (False, None),
        (False, CATS.text),
        (True, None),
        (False, None),
    ]
    assert (state.judgments[0].page, state.judgments[0].section) == (3, "Birds")
