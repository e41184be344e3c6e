"""The published methods ask and record exactly what release 0.1.0 did, on scripted models."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from ragenta.schemas.errors import PromptTooLongError
from ragenta.schemas.questions import Choice, Passage, Question
from ragenta.schemas.requests import Generation
from ragenta.tasks.state import Effort
from tests.tasks.scripted import CATS, GIVRON, LIBRARY, WHERE, says, solve

SNAPSHOTS = Path(__file__).with_name("snapshots")
METHODS = ("retrieve", "closed-book", "rag", "main-rag", "ragenta")
BOTH = "Where is Givron located, and who painted the Mona Lisa?"
FOUNDED = '{"questions": ["Who founded Givron?", "When was Givron founded?"]}'
CHOICES = (Choice("A", "Spain"), Choice("B", "France"))


def small_context(request):
    if "[3]" in "".join(message.content for message in getattr(request, "messages", ())):
        raise PromptTooLongError("too long", fits=0.9)


SCENARIOS = {
    "fact": {"question": WHERE},
    "prose": {"question": "Why do cats purr?", "max_words": 50, "order": "ascending"},
    "yes or no": {"question": "Is Givron located in France?", "order": "random"},
    "two parts": {"question": BOTH, "search": True, "top_k": 1},
    "split by the model": {
        "question": "Who founded Givron and when was it founded?",
        "script": says(claim_judge=FOUNDED),
    },
    "never answered": {
        "question": WHERE,
        "script": says(writer="Cats purr."),
        "search": True,
        "top_k": 1,
        "follow_up_rounds": 2,
    },
    "choice": {"question": Question(1, WHERE, CHOICES, LIBRARY)},
    "no choice named": {
        "question": Question(1, WHERE, CHOICES, LIBRARY),
        "script": says(writer="Hard to say."),
    },
    "no passages": {"question": WHERE, "passages": []},
    "footnotes": {
        "question": WHERE,
        "passages": [Passage("f", "f", "Givron is located in France.[2]\nIt is {small}."), CATS],
    },
    "small context": {"question": WHERE, "script": small_context, "n": 5},
    "cut off": {
        "question": WHERE,
        "script": says(writer=Generation("It is in France [1]. It also", truncated=True)),
    },
    "deadline": {
        "question": BOTH,
        "passages": [CATS, GIVRON],
        "effort": Effort(follow_ups=False, judged_passages=0),
    },
}


def observe(method, scenario):
    state, requests = solve(**SCENARIOS[scenario], method=method)
    seen = {
        "requests": [asdict(request) for request in requests],
        "answer": state.answer.model_dump(mode="json"),
        "judgments": [each.model_dump(mode="json") for each in state.judgments],
    }
    # The one change since: a passage keeps its line breaks, and its later lines are indented.
    return json.loads(json.dumps(seen).replace(r"\n  ", " "))


def known_part(now, then):
    """`now` without the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: known_part(now.get(name), then[name]) for name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


@pytest.mark.parametrize("method", METHODS)
def test_prompts_and_records_are_those_of_the_release(method):
    for line in (SNAPSHOTS / f"{method}.jsonl").read_text(encoding="utf-8").splitlines():
        scenario, then = json.loads(line)
        now = observe(method, scenario)
        for seen in (then, now):
            # Those that are made at the same time have no order.
            seen["requests"].sort(key=lambda request: json.dumps(request["messages"]))
            for request in seen["requests"]:
                request["prefix_key"] = bool(request["prefix_key"])
        assert known_part(now, then) == then, scenario
