"""A server gives the gold replies to public questions, and the large profile has to keep them."""

import json
import re
from dataclasses import asdict

import pytest

from ragenta import RAGentA
from ragenta.evaluation import evaluate
from ragenta.tasks.text.sentences import split_sentences
from ragenta.workers.io.inputs import read_questions
from tests.fakes import FAKE_FLAGS, overlap
from tests.model_server import completion


class Oracle:
    """Knows the gold of the one question that is being asked, and sees only its prompts."""

    question = gold = ""

    def __call__(self, body):
        prompt = body["messages"][-1]["content"]
        is_yes_no = self.gold in (["yes"], ["no"])
        if self.question not in prompt and "Statement:" not in prompt and "harbour" not in prompt:
            return completion()
        if "Plan how" in prompt:
            part = {"question": self.question, "answer_as": "yes_no" if is_yes_no else "text"}
            return completion(json.dumps({"parts": [part]}))
        if prompt.endswith("Reply Yes or No."):
            passage = prompt.partition("\n\nQuestion:")[0]
            helps = self._holds(passage) or overlap(self.question, passage) > 0.4
            is_no = "harbour is small" in prompt or ("Draft:" in prompt and not helps)
            return completion(top={"Yes": -8, "No": 0} if is_no else {"Yes": 0, "No": -8})
        if "like [1]" not in prompt:
            return completion("A draft.")
        shown = re.findall(r"(?m)^\[(\d+)\] (.*(?:\n  .*)*)", prompt)
        sentences = [
            (sentence, number)
            for number, text in shown
            for line in text.split("\n  ")
            for sentence in split_sentences(line)
            if (is_yes_no and sentence.endswith(".")) or self._holds(sentence)
        ]
        if not sentences:
            return completion("NOT STATED")
        text = "{} [{}]".format(*max(sentences, key=lambda each: overlap(self.question, each[0])))
        value = self.gold == ["yes"]
        # The gold may stand in the passage's title alone.
        text = text if is_yes_no else f"As for {text}"
        return completion(json.dumps({"answer": text, "value": value}) if is_yes_no else text)

    def _holds(self, text):
        return any(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text, re.I) for each in self.gold)


@pytest.mark.parametrize(
    ("file", "corpus", "every"),
    [("questionnaire/gold.jsonl", "questionnaire/policies", 1), ("kinds/two_hops.jsonl", None, 3)],
)
def test_95_percent_of_gold_replies_are_kept(file, corpus, every, shared_data, model_server):
    model_server.script(oracle := Oracle())
    agent = RAGentA(
        engine="openai",
        base_url=model_server.url,
        profile="large",
        corpus=corpus and shared_data / corpus,
        cache="off",
        embedder=FAKE_FLAGS["RAGENTA_EMBEDDER"],
        reranker=FAKE_FLAGS["RAGENTA_RERANKER"],
    )
    answers = []
    with agent:
        for row in list(read_questions(shared_data / file))[::every]:
            if row.fields["answers"]:
                oracle.question, oracle.gold = row.text, row.fields["answers"]
                answer = agent.answer(row.text, row.passages and list(map(asdict, row.passages)))
                answers.append(answer.model_copy(update={"id": row.id, "input": row.fields}))
    scored = zip(answers, evaluate(answers).questions, strict=True)
    lost = [
        (answer.input["answers"], answer.answer, answer.error, answer.dropped)
        for answer, each in scored
        if not each.right
    ]
    print(f"{file}: kept {len(answers) - len(lost)} of {len(answers)}")
    assert len(lost) <= 0.05 * len(answers), lost
