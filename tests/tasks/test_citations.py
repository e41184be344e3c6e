import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.schemas.records import Claim
from ragenta.tasks.text.citations import (
    disarm_copied,
    disarm_marks,
    parse_claims,
    render_claims,
    strip_marks,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rains [1][2]. It snows.", [("It rains.", [1, 2]), ("It snows.", [])]),
        ("It rains [1, 2]. It snows [3].", [("It rains.", [1, 2]), ("It snows.", [3])]),
        ("It rains.[1] It snows. [2]", [("It rains.", [1]), ("It snows.", [2])]),
        ("It rains.[1]It snows.", [("It rains.", [1]), ("It snows.", [])]),
        ("It rains [1]. [2] It snows.", [("It rains.", [1, 2]), ("It snows.", [])]),
        ("It rains [1-3].", [("It rains.", [1, 2, 3])]),
        ("It rains [2], [1], [2].", [("It rains.", [2, 1])]),
        ("It rains ([Passage 2]).", [("It rains.", [2])]),
        ("It rains [0][4][99999999999].", [("It rains.", [])]),
        ("[2] It rains.\n[1]", [("It rains.", [2, 1])]),
        ("Dr. Hall left the U.S. in 1990 [1].", [("Dr. Hall left the U.S. in 1990.", [1])]),
        ("- **Rain** [1]\n- Snow [2]", [("Rain", [1]), ("Snow", [2])]),
        ("He said [sic] no.", [("He said [sic] no.", [])]),
        ("In [2019] it was in [0, 1] [1].", [("In [2019] it was in [0, 1].", [1])]),
        ("[1]", []),
    ],
)
def test_reads_marks(text, expected):
    assert [(claim.text, claim.citations) for claim in parse_claims(text, 3)] == expected


def test_paragraphs_survive():
    text = "It rains [1]. It pours.\n\nIt snows [2][3]."
    assert render_claims(parse_claims(text, 3)) == text


def test_a_passage_s_own_footnotes_are_no_marks():
    assert disarm_marks("Born in 1900.[1][2] Died.[3, 4]") == "Born in 1900.(1)(2) Died.(3, 4)"


pieces = st.sampled_from(
    ["Rain", "snow", " ", " ", ". ", "\n", "[", "]", "[1]", "[7]", "[2, 9]", "[0-5]", "4", ","]
)


@given(st.lists(pieces, max_size=30).map("".join), st.integers(0, 4))
def test_loses_no_word_and_lets_no_stray_number_through(text, count):
    claims = parse_claims(text, count)
    rendered = render_claims(claims)
    assert re.findall("Rain|snow", rendered) == re.findall("Rain|snow", text)
    assert all(1 <= int(number) <= count for number in re.findall(r"\[(\d+)\]", rendered))
    assert all(strip_marks(claim.text) == claim.text for claim in claims)


sentences = st.sampled_from(["It rains.", "Does it snow?", 'He said "go."', "It is 4.5 m long."])
cited = st.lists(st.integers(1, 5), unique=True, max_size=3)


@given(st.lists(st.builds(Claim, text=sentences, citations=cited), max_size=5))
def test_reads_back_what_it_wrote(claims):
    read = parse_claims(render_claims(claims), 5)
    assert [(c.text, c.citations) for c in read] == [(c.text, c.citations) for c in claims]


@given(st.text(max_size=80))
def test_any_text_can_be_read(text):
    assert all(claim.text for claim in parse_claims(text, 2))


def test_a_mark_inside_a_title_ends_no_sentence():
    claims = parse_claims('Ain\'t I a Woman? was written in 1981 [1]. "Help!" came first [2].', 2)
    assert [(claim.text, claim.citations) for claim in claims] == [
        ("Ain't I a Woman? was written in 1981.", [1]),
        ('"Help!" came first.', [2]),
    ]


@pytest.mark.parametrize(
    "mark", ["[^2]", "[[2]]", "【2】", "【2†source】", "(Source 2)", "[Doc 2]"]
)
def test_other_models_marks_are_read(mark):
    assert [(c.text, c.citations) for c in parse_claims(f"It rains {mark}.", 3)] == [
        ("It rains.", [2])
    ]


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Use x**2 + y**2 [2].", "Use x**2 + y**2."),
        ("Take items[0] first [2].", "Take `items[0]` first."),
        ("It is in sys.argv[1] [2].", "It is in `sys.argv[1]`."),
        ("Call `a.b[2]. C` now [2].", "Call `a.b[2]. C` now."),
        ("It lies in [1, 100] [2].", "It lies in `[1, 100]`."),
        ("It is a railway[2].", "It is a railway."),
        ("1. FC Köln won [2].", "1. FC Köln won."),
        ("## Result\nIt rains [2].", "It rains."),
        ("```\nimport os.path\n\nx = a[1]. B\n```\n[2]", "```\nimport os.path\n\nx = a[1]. B\n```"),
    ],
)
def test_code_and_brackets_stay_as_they_are(reply, text):
    claims = parse_claims(disarm_copied(reply, "The name is sys.argv[1].", 3), 3)
    assert [(claim.text, claim.citations) for claim in claims] == [(text, [2])]
    assert strip_marks(render_claims(claims)) == text


def test_an_index_in_a_passage_reaches_the_model():
    assert disarm_marks("Read argv[1] in Paris[2].") == "Read `argv[1]` in Paris(2)."
