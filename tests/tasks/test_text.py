"""Rules on wording, tables and the pieces of a passage."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.tasks.text import english
from ragenta.tasks.text.dates import dates
from ragenta.tasks.text.languages import language_of
from ragenta.tasks.text.tables import cells
from ragenta.tasks.text.units import units


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("As someone who bakes, which flour is best?", "explanation"),
        ("What solutions exist for damp walls?", "explanation"),
        ("flu symptoms", "explanation"),
        ("Who did the special effects for Jaws?", "text"),
        ("What is Motorola Solutions' ticker?", "text"),
        ("Is Oslo or Bergen the capital?", "text"),
        ("Can you tell me who built it?", "text"),
        ("Do you log access? If so, describe how.", "yes_no"),
        ("Night clinics: do they work?", "yes_no"),
        ("Maximum upload size?", "text"),
        ("Is billing monthly or yearly?", "text"),
        ("Can you provide the address of the office?", "text"),
        ("How many arches are there?", "number"),
        ("When did it open?", "date"),
        ("Which countries are members?", "list"),
    ],
)
def test_the_wording_gives_the_answer_type(question, kind):
    assert english.answer_type(question) == kind


@pytest.mark.parametrize("clause", ["How many states are there?", "When did Curie win her prize?"])
def test_not_every_pronoun_is_unresolved(clause):
    assert not english.has_unresolved_pronoun(clause)


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ("who won in los angeles", "en"),
        ("las vegas population", "en"),
        ("Who wrote Der Ring des Nibelungen?", "en"),
        ("Wie alt war Peyton Manning, als er im Finale spielte?", "de"),
        ("Describe working hours, workload and workplace.", "en"),
        ("Wer war Goethe?", "de"),
        ("¿Qué dijo el IPCC?", "es"),
        ("Quelle est la capitale de la Suisse ?", "fr"),
        ("IPCC 说错了什么？", "zh"),
        ("東京の人口は何人ですか", "ja"),
    ],
)
def test_languages(question, code):
    assert language_of(question).code == code


def test_dates_are_read_whole_or_in_part():
    text = "From August 28 to 3 May 2022, in FY19, March 2020 and 1896, for $2019 or 1,999."
    assert [each[:3] for each in dates(text)] == [
        (0, 8, 28),
        (2022, 5, 3),
        (2019, 0, 0),
        (2020, 3, 0),
        (1896, 0, 0),
    ]


def test_a_cell_has_every_row_of_its_header_and_its_group():
    table = (
        "| | Year ended | |\n| --- | --- | --- |\n| | 2019 £m | 2018 £m |\n"
        "| Europe: | | |\n| Sales | (1,200) | 900 |\n| Margin | 5% | — |"
    )
    found = [(c.group, c.row, c.column, c.date.year, str(c.quantity)) for c in cells(table)]
    assert found == [
        ("Europe:", "Sales", "Year ended 2019 £m", 2019, "-£1,200 million"),
        ("Europe:", "Sales", "Year ended 2018 £m", 2018, "£900 million"),
        ("Europe:", "Margin", "Year ended 2019 £m", 2019, "5%"),
        ("Europe:", "Margin", "Year ended 2018 £m", 2018, "None"),
    ]


pieces = st.sampled_from(
    ["Rain", " ", ". ", ":", "\n", "\n\n", "- ", "| a | 1 |", "| --- |", "```", "# "]
)


@given(st.lists(pieces, max_size=30).map("".join))
def test_units_lie_in_order_within_their_text(text):
    spans = [(unit.start, unit.end) for unit in units(text)]
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)


def test_a_long_enumeration_without_an_end_is_passed_over():
    sentence = "France" + ", the Netherlands" * 60 + " among many other states today."
    assert english.whole_enumeration("France", sentence) == "France"
