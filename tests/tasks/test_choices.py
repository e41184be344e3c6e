import pytest

from ragenta.schemas.questions import Choice
from ragenta.tasks.answer_types.choice import parse_choice

TEXTS = ["heat", "light", "heat and light", "a dog barking"]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("B", "B"),
        ("B. light [1]", "B"),
        ("(C)", "C"),
        ("**D**", "D"),
        ("The answer is A: heat", "A"),
        ("The correct answer is B because it shines.", "B"),
        ("Option C is correct.", "C"),
        ("Answer: D", "D"),
        ("A. heat is wrong. The answer is B.", "B"),
        ("It gives heat and light.", "C"),
        ("A dog barking", "D"),
        ("A candle burns.", None),
        ("Vitamin A matters.", None),
        ("Either light or a dog barking.", None),
        ("", None),
    ],
)
def test_letters(reply, label):
    assert parse_choice(reply, list(map(Choice, "ABCD", TEXTS))) == label


def test_digits():
    choices = list(map(Choice, "123", ["2 m", "1.5 m", "9 m"]))
    assert [parse_choice(reply, choices) for reply in ("3", "2 m", "1.5 m")] == ["3", "1", "2"]


@pytest.mark.parametrize(
    ("texts", "reply", "label"),
    [(["O", "AB", "B"], "B.", "B"), (["C#", "C++", "Go"], "C++", "B"), (["<", ">", "="], ">", "B")],
)
def test_options_that_look_like_labels_or_hold_no_word(texts, reply, label):
    assert parse_choice(reply, list(map(Choice, "ABC", texts))) == label
