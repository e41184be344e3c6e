"""`verified` under the large profile: our own machinery must throw no right answer away."""

import asyncio
import json
import re

import pytest

from ragenta.schemas.questions import Passage
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Generate, Identify, Rerank, ScoreYesNo, YesNoScore
from ragenta.tasks.profiles import _PROBE, prepare_models, with_preload
from tests.fakes import fake_settings
from tests.tasks.scripted import ACCOUNTS, GIVRON, LIBRARY, WHERE, Scripted, prompts, solve

LOCATED = "Givron is located in northern France"


def model(reply, kind="text", denies="never", **by_words):
    """Plans one part, writes the reply, and says Yes unless the prompt matches `denies`."""

    def script(request):
        if isinstance(request, Rerank):
            return [-11.0] * len(request.texts)
        prompt = request.messages[-1].content
        if isinstance(request, ScoreYesNo):
            is_plain_no = "The harbour is small" in prompt
            return YesNoScore(-9 if is_plain_no or re.search(denies, prompt, re.S) else 9)
        if "Plan how" in prompt:
            return json.dumps({"parts": [{"question": "?", "answer_as": kind}]})
        if request.agent == "writer":
            text = reply(prompt) if callable(reply) else reply
            return text if isinstance(text, str) else json.dumps(text)
        return next((text for word, text in by_words.items() if word in prompt), None)

    return script


def ask(question, script, passages=LIBRARY, **settings):
    return solve(question, script, passages, profile="large", **settings)


def test_the_language_model_does_all_and_no_small_one_can_veto():
    state, requests = ask(WHERE, model(f"{LOCATED} [2]."))
    assert state.answer.answer == f"{LOCATED} [2]." and state.answer.confidence > 0.99
    assert {type(request) for request in requests} == {Rerank, Generate, ScoreYesNo}
    assert "like [1]" in prompts(requests, "writer")[0]
    assert all(row.judge_score == row.fused_score == 9 for row in state.judgments)


def test_each_sentence_has_evidence_or_goes():
    script = model(
        f"{LOCATED} [2]. It floats [2]. It has 95 houses [2].", denies="Statement: It fl"
    )
    answer = ask(WHERE, script)[0].answer
    assert [(claim.text, claim.evidence) for claim in answer.claims] == [(f"{LOCATED}.",) * 2]
    assert [(each.step, each.text) for each in answer.dropped] == [
        ("verify", "It floats."),
        ("verify", "It has 95 houses."),
    ]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (model("NOT STATED"), "not_stated"),
        (model({"answer": "They do not say.", "value": None}, "yes_no"), "not_stated"),
        (model(f"{LOCATED} [2].", denies="this very question"), "not_stated"),
        (model(f"{LOCATED} [2].", denies="Statement:"), "unsupported"),
    ],
)
def test_abstentions(script, reason):
    answer = ask(WHERE, script)[0].answer
    assert (answer.status, answer.reason, answer.value) == ("abstained", reason, None)
    assert answer.passages


@pytest.mark.parametrize(
    ("figures", "value"),
    [(["$4,000 thousand", "$4,800 thousand"], 20), (["$4,000 million", "$4,800 million"], None)],
)
def test_code_does_the_arithmetic_on_operands_that_stand_in_the_source(figures, value):
    reply = {
        "answer": "Revenue was $4,000 thousand and then $4,800 thousand [1]. That is 35% more [1].",
        "value": {"figures": figures, "operation": "percent_change", "unit": ""},
    }
    answer = ask("By how much did revenue grow?", model(reply, "number"), [ACCOUNTS])[0].answer
    assert answer.value == value and "35%" not in answer.answer


def test_an_answer_of_yes_or_no_starts_with_it_in_the_question_s_language():
    reply = {"answer": "Givron liegt in Nordfrankreich [1].", "value": False}
    answer = ask("Liegt das Dorf im Süden von Spanien?", model(reply, "yes_no"), [GIVRON])[0].answer
    assert (answer.answer, answer.value) == ("Nein: Givron liegt in Nordfrankreich [1].", False)


def test_a_gap_gets_a_new_search_that_keeps_the_passages_so_far():
    def reply(prompt):
        return f"{LOCATED} [2]." if GIVRON.text in prompt else "NOT STATED"

    script = model(reply, search=WHERE)
    state, _ = ask("Where did the painter of the Mona Lisa die?", script, search=True, top_k=1)
    assert [passage.doc_IDs[0] for passage in state.answer.passages] == ["m", "g"]
    assert state.answer.answer == f"{LOCATED} [2]."
    assert [each.question for each in state.answer.follow_ups] == [WHERE]


@pytest.mark.parametrize(
    ("size", "passes_probe", "profile"),
    [(350e6, True, "small"), (8e9, False, "large"), (None, True, "large"), (None, False, "small")],
)
def test_auto_goes_by_size_or_else_by_a_probe(size, passes_probe, profile):
    def script(request):
        if isinstance(request, Identify):
            return ModelIdentity(name="m", engine="fake", parameters=size)
        claim = re.search("Statement: (.*)", request.messages[-1].content)[1]
        return YesNoScore(1 if _PROBE[claim] or not passes_probe else -1)

    settings, loaded = asyncio.run(
        prepare_models(fake_settings(), Scripted(fake_settings(), script))
    )
    assert settings.profile == profile
    helpers = {"reader", "reasoner", "classifier", "verifier"}
    assert helpers & set(loaded) == (helpers if profile == "small" else set())
    assert not helpers & set(with_preload(fake_settings()).preload)


@pytest.mark.parametrize(
    ("kind", "text", "value", "expected"),
    [
        ("date", "It ends on 15 March 2024", "2024-03-15", "2024-03-15"),
        ("date", "It ends on 15 March 2024", "2025-05-13", None),
        ("date", "It is due on the first day of each month", None, None),
        ("list", "We use AWS and Stripe", ["AWS", "Stripe", "Oracle"], ["AWS", "Stripe"]),
        ("number", "It is $2.1 trillion", "$2.1 trillion", 2.1e12),
        ("number", "It takes 3-5 days", "3-5 days", None),
        ("number", "Shipping is free", "$0", None),
    ],
)
def test_a_value_that_is_not_borne_out_goes_and_its_sentence_stays(kind, text, value, expected):
    script = model({"answer": f"{text} [1].", "value": value}, kind)
    answer = ask("What is it?", script, [Passage("a", "a", f"{text}.")])[0].answer
    assert (answer.answer, answer.value) == (f"{text} [1].", expected)


def test_items_that_begin_alike_are_no_repeats():
    source = Passage("a", "a", "We support C++, C#, PostgreSQL and PostGIS.")
    script = model("- C++ [1]\n- C# [1]\n- PostgreSQL [1]\n- PostGIS [1]")
    assert len(ask("What do you support?", script, [source])[0].answer.claims) == 4


@pytest.mark.parametrize(("second", "count"), [("Who founded Givron?", 2), ("Is tea tasty?", 1)])
def test_a_plan_may_ask_only_what_the_user_did(second, count):
    def script(request):
        if "Plan how" in "".join(prompts([request], "claim_judge")):
            parts = [{"question": each, "answer_as": "text"} for each in (WHERE, second)]
            return json.dumps({"parts": parts})
        return model(f"{LOCATED} [2].")(request)

    answer = ask("Where is Givron located, and who founded it?", script)[0].answer
    assert len(answer.parts) == count


def test_a_model_that_says_no_to_everything_only_less_firmly_can_still_verify():
    def script(request):
        if isinstance(request, ScoreYesNo) and "Statement:" in request.messages[-1].content:
            return YesNoScore(
                -6 if re.search("no boats|floats", request.messages[-1].content) else -1
            )
        return model(f"{LOCATED} [2]. It floats [2].")(request)

    assert ask(WHERE, script)[0].answer.answer == f"{LOCATED} [2]."
