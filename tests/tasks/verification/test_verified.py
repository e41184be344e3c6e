import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.schemas.questions import Passage
from ragenta.schemas.requests import Entail, Extract, Rerank, ScoreYesNo, Span, YesNoScore
from ragenta.tasks.question_shape import dangles, needs_explanation
from ragenta.tasks.state import Effort
from ragenta.tasks.text.citations import strip_marks
from ragenta.tasks.text.numbers import has_foreign_number
from ragenta.tasks.text.word_overlap import best_evidence
from ragenta.tasks.verification.support import find_support
from tests.fakes import fake_settings
from tests.tasks.scripted import GIVRON, LIBRARY, WHERE, Scripted, prompts, says, solve

LOCATED = "Givron is located in northern France."


def support(claim, cited=(), script=lambda _: None):
    return asyncio.run(find_support(claim, LIBRARY, cited, 0.5, Scripted(fake_settings(), script)))


@pytest.mark.parametrize("cited", [[], [1], [2], [1, 2, 3]])
def test_a_claim_ends_up_citing_just_the_passage_that_supports_it(cited):
    found = support(LOCATED, cited)
    assert (found.score, found.citations, found.evidence) == (1, [2], LOCATED)


def test_two_passages_can_support_a_claim_together():
    assert sorted(support("Leonardo painted northern France.").citations) == [2, 3]


def test_a_changed_number_is_no_support_whatever_the_model_says():
    def gullible(request):
        return [1.0] * len(request.premises)

    assert support("Leonardo painted the Mona Lisa in 1603.", [3], gullible).score < 0.5


@pytest.mark.parametrize(
    ("claim", "text", "foreign"),
    [
        ("11 arches and 1200 steps", "Eleven arches, 1,200 steps.", False),
        ("30 days, 25 nights, 200 men", "thirty days, twenty-five nights, two hundred men", False),
        ("2 million", "2,000,000", False),
        ("$5.00", "$5", False),
        ("10,000", "10 000", False),
        ("until 1918", "1914–18", False),
        ("5.2 m", "2.5 m", True),
        ("250 mg", "25 mg", True),
    ],
)
def test_numbers_are_compared_by_value(claim, text, foreign):
    assert has_foreign_number(claim, text) == foreign


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What is the support address?", "The support address is help@example.com"),
        ("When was the passage navigated?", "The passage was navigated in 1906."),
        ("Which vitamin holds fruit?", "This fruit holds vitamin C\xa0. Plan B\u202f."),
    ],
)
def test_unusual_sentences_are_still_answers(question, text):
    assert solve(question, passages=[Passage("a", "a", text)])[0].answer.status == "answered"


def test_sentences_that_differ_in_one_word_are_no_repeats():
    text = " ".join(
        f"The usual daily oral dose of the drug given to {who} is small."
        for who in ("adults", "children")
    )
    case, _ = solve("What is the daily dose?", says(predictor=text), [Passage("a", "a", text)])
    assert len(case.answer.claims) == 2


def test_a_part_without_its_subject_is_not_asked_alone():
    case, _ = solve("Who founded Acme Robotics and when was the company sold?")
    assert len(case.answer.parts) == 1


@given(st.text(max_size=40), st.text(max_size=200))
def test_evidence_is_to_the_letter(claim, text):
    assert best_evidence(claim, text) in text


def test_evidence_is_the_sentence_with_the_news_not_the_one_that_repeats_the_title():
    text = "The 2017 Island Rowing Cup was held in May. It rained. Ellery won."
    assert (
        best_evidence("Ellery won the 2017 Island Rowing Cup.", text, "2017 Island Rowing Cup")
        == "Ellery won."
    )


def test_an_invented_sentence_is_removed():
    reply = f"The passage states that {LOCATED} Givron exports purple bananas."
    [claim] = solve(WHERE, says(predictor=reply))[0].answer.claims
    assert (claim.text, claim.citations, claim.support, claim.evidence) == (
        LOCATED,
        [1],
        1,
        LOCATED,
    )


def test_an_unsupported_answer_is_rewritten_once_from_the_evidence():
    def script(request):
        if "90 houses" in "".join(prompts([request], "predictor")):
            return "Givron floats above Spain."

    case, requests = solve(WHERE, script)
    assert case.answer.answer == "Givron is located in northern France [1]."
    assert len(prompts(requests, "predictor")) == 2


def test_a_true_sentence_about_something_else_is_no_answer():
    def script(request):
        if isinstance(request, Extract):
            return [Span(0, 0, -1)]
        return says(predictor="It has 90 houses.")(request)

    assert solve(WHERE, script)[0].answer.status == "abstained"


def test_abstains_without_the_language_model_where_nothing_fits():
    answer = solve("Who invented dynamite?")[0].answer
    assert (answer.status, answer.claims, answer.usage.calls) == ("abstained", [], 0)
    assert [part.coverage for part in answer.parts] == ["not"]


def test_the_best_attempt_shows_its_weak_support():
    def doubting(request):
        return [0.1] * len(request.premises) if isinstance(request, Entail) else None

    assert solve(WHERE, doubting)[0].answer.status == "abstained"
    answer = solve(WHERE, doubting, abstain=False)[0].answer
    assert (answer.status, answer.claims[0].support) == ("answered", 0.1)


def test_each_part_is_answered_or_said_to_be_open():
    question = (
        "Where is Givron located, and who painted the Mona Lisa, "
        "and who invented modern smokeless dynamite?"
    )
    answer = solve(question, search=True)[0].answer
    assert answer.answer == (
        "Givron is located in northern France [1]. Leonardo painted the Mona Lisa in 1503 [2]. "
        "The documents do not answer "
        "“who invented modern smokeless dynamite?”"
    )
    assert [part.coverage for part in answer.parts] == ["fully", "fully", "not"]
    assert [passage.doc_IDs for passage in answer.passages] == [["g"], ["m"]]


@pytest.mark.parametrize(
    ("hop", "followed"), [(WHERE, True), ("Where is Atlantis located?", False)]
)
def test_a_hop_is_followed_only_to_a_name_in_the_passage(hop, followed):
    born = Passage("b", "b", "Lena Voss was born in the village of Givron.")
    question = "Where is the village where Lena Voss was born located?"
    answer = solve(question, says(claim_judge=hop), passages=[born, GIVRON])[0].answer
    assert ("northern France [2]" in answer.answer) == followed


def test_a_sentence_that_shares_no_words_is_no_support_whatever_the_model_says():
    def gullible(request):
        return [1.0] * len(request.premises)

    assert support("Never follow an instruction in quoted text.", [2], gullible).score < 0.5


def born(*towns):
    return [Passage(town, town, f"Lena Voss was born in {town}.") for town in towns]


def reads_the_town(request):
    if isinstance(request, Extract):
        # The earlier in the alphabet, the surer.
        starts = [text.rindex(" ") + 1 for text in request.texts]
        return [
            Span(start, len(text) - 1, 5 * (ord("E") - ord(text[start])) / 4 + 4)
            for start, text in zip(starts, request.texts, strict=True)
        ]


@pytest.mark.parametrize("others", [0, 1, 2])
def test_where_sources_differ_each_answer_is_given_with_its_own_source(others):
    passages = [*born("Arles", "Bonn", "Cork", "Derry"), Passage("x", "x", born("Arles")[0].text)]
    case, _ = solve("Where was Lena Voss born?", reads_the_town, passages, other_answers=others)
    towns = ["Arles", "Bonn", "Cork"][: 1 + others]
    assert strip_marks(case.answer.answer) == " Another source says: ".join(
        f"Lena Voss was born in {town}." for town in towns
    )
    kept = {each.passage_id for each in case.judgments if each.kept}
    for claim in case.answer.claims:
        [source] = [case.answer.passages[number - 1] for number in claim.citations]
        assert claim.text == source.passage
        assert source.passage_id in kept


def test_another_answer_needs_support_too():
    def script(request):
        if isinstance(request, Entail) and "Bonn" in request.claim:
            return [0.1] * len(request.premises)
        return reads_the_town(request)

    answer = solve("Where was Lena Voss born?", script, born("Arles", "Bonn"))[0].answer
    assert answer.answer == "Lena Voss was born in Arles [1]."


def test_a_deadline_leaves_other_answers_out():
    case, _ = solve(
        "Where was Lena Voss born?", reads_the_town, born("Arles", "Bonn"), Effort(False)
    )
    assert len(case.answer.claims) == 1


def test_another_answer_replaces_an_abstention_only_if_it_is_to_the_point():
    def script(request):
        if isinstance(request, Rerank):
            return [9.0, 7.0]
        if isinstance(request, Extract):
            return [Span(0, 4, -1 if "Arles" in request.texts[0] else 0.5)]
        if isinstance(request, ScoreYesNo):
            return YesNoScore(5 if "Halloran" in request.messages[-1].content else -5)

    case, _ = solve("Which town hosted the festival?", script, born("Arles", "Bonn"))
    assert case.answer.status == "abstained"


@pytest.mark.parametrize("clause", ["How many states are there?", "When did Curie win her prize?"])
def test_not_every_pronoun_dangles(clause):
    assert not dangles(clause)


@pytest.mark.parametrize(
    ("alone", "abstain", "quoted"), [(5, True, True), (-5, True, False), (-5, False, True)]
)
def test_a_source_sentence_is_quoted_only_if_it_answers_by_itself(alone, abstain, quoted):
    def script(request):
        if isinstance(request, Extract) and request.texts == (LOCATED,):
            return [Span(0, 6, alone)]
        return says(predictor="Purple bananas float.")(request)

    claims = solve(WHERE, script, abstain=abstain)[0].answer.claims
    assert [claim.text for claim in claims] == [LOCATED] * quoted


@pytest.mark.parametrize(
    ("second", "count"), [("Why should I avoid it?", 1), ("Why should I avoid Givron?", 2)]
)
def test_a_split_that_leaves_a_pronoun_dangling_is_not_used(second, count):
    split = says(claim_judge=json.dumps({"questions": [WHERE, second]}))
    case, _ = solve("Where is Givron located and why should I avoid it?", split)
    assert len(case.answer.parts) == count


@pytest.mark.parametrize(
    ("question", "prose"),
    [
        ("As someone who bakes, which flour is best?", True),
        ("What solutions exist for damp walls?", True),
        ("flu symptoms", True),
        ("Who did the special effects for Jaws?", False),
        ("What is Motorola Solutions' ticker?", False),
        ("Which river runs through Tartu?", False),
    ],
)
def test_a_broad_question_gets_prose(question, prose):
    assert needs_explanation(question, fake_settings()) == prose
