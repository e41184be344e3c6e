"""The example questions, with the default method and profile, through each provider's stand-in."""

import json
import re
from pathlib import Path

import pytest

from ragenta import RAGentA
from ragenta.tasks.profiles import _PROBE
from ragenta.tasks.text.sentences import split_sentences
from tests.fakes import fake_settings
from tests.model_server import completion
from tests.workers.engines import test_providers
from tests.workers.engines.test_providers import PROVIDERS, answer

EXAMPLES = Path(__file__).parents[3] / "examples"
ROWS = [*map(json.loads, (EXAMPLES / "questions.jsonl").read_text("utf-8").splitlines())]
# The stand-in model only quotes, so the sum, the cell and the yes or no are left out.
ROWS = [row for row in ROWS if row.get("answers") not in (None, ["no"])]
EXPECTED = {row["question"]: row["answers"] for row in ROWS}


def after(label, prompt):
    return "".join(re.findall(rf"^{label}: (.*)", prompt, re.MULTILINE))


def able_model(body, schemas=True):
    """A model that passes the probe, and quotes a passage's answer if it is shown one."""
    prompt = body["messages"][-1]["content"]
    question, statement = after("Question", prompt), after("Statement", prompt)
    if not question and not statement:
        return answer(body, schemas)
    if "Plan how" in prompt:
        return json.dumps({"parts": [{"question": question, "answer_as": "text"}]})
    if "Yes or No" in prompt:
        holds = _PROBE.get(statement, EXPECTED.get(question) != [])
        return ("Yes" if holds else "No") + (", 95" if "percent" in prompt else "")
    _, *pieces = re.split(r"^(?:Passage:|\[\d+\]) ", prompt.partition("Question:")[0], flags=re.M)
    quotes = (
        f"{text.rstrip('.')} [{number}]."
        for number, passage in enumerate(pieces, 1)
        for text in split_sentences(passage.split(": ", 1)[-1].strip())
        if any(each in text for each in EXPECTED.get(question, ()))
    )
    return next(quotes, "The passages do not say.")


def with_matching_odds(text, top, *more, **options):
    if top and text.startswith(("Yes", "No")):
        top = {"Yes": -6.0, "No": -6.0, text.partition(",")[0]: -0.01}
    return completion(text, top, *more, **options)


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_examples_are_answered(model_server, monkeypatch, name):
    monkeypatch.setattr(test_providers, "answer", able_model)
    monkeypatch.setattr(test_providers, "completion", with_matching_odds)
    model_server.script(PROVIDERS[name][0])
    served = {"engine": "openai", "base_url": model_server.url, "model": "house-model"}
    settings = fake_settings().model_dump(exclude_unset=True) | served
    with RAGentA(**settings, corpus=str(EXAMPLES / "docs"), top_k=2, cache="off") as agent:
        answers = [(expected, agent.answer(question)) for question, expected in EXPECTED.items()]
    for expected, found in answers:
        assert found.status == ("answered" if expected else "abstained"), found
        assert found.usage.calls
        assert not expected or any(each in found.answer for each in expected), found.answer
