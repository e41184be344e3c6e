"""Instructions, prompts, steps and a retriever of the user's own, from an outside package."""

import shutil
import sys
from pathlib import Path

import pytest

from ragenta import RAGentA
from ragenta.flows.run import run_questions
from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Question
from ragenta.tasks.methods import check_method
from ragenta.tasks.prompts import BUILT_IN
from ragenta.workers.storage.plan import Plan, deciding_settings
from tests.fakes import fake_settings
from tests.tasks.scripted import LIBRARY, WHERE, prompts, solve

FERRY = "When does the ferry leave Port Ellery?"
OWN = {
    "retriever": "house_style:Notes",
    "steps": [
        "retrieve",
        "house_style:skip_drafts",
        "judge",
        "threshold",
        "write",
        "house_style:shout",
    ],
    "method": "rag",
}
WRITER = "{{ answer_format }}{% for p in passages %}[{{ loop.index }}] {{ p }}\n{% endfor %}"
WRITER += "Question: {{ question }}"


@pytest.fixture
def package(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "outside", tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield tmp_path / "site" / "house_style" / "__init__.py"
    sys.modules.pop("house_style", None)


def agent(**settings):
    return RAGentA(**fake_settings(**settings).model_dump(exclude_unset=True))


def test_steps_and_a_retriever(package):
    with agent(**OWN) as own:
        assert own.answer(FERRY).answer == "THE FERRY LEAVES PORT ELLERY AT NINE [1]."


@pytest.mark.cluster
def test_they_run_in_a_batch_as_stages(package, tmp_path, shared_session):
    (tmp_path / "q.txt").write_text(FERRY + "\n")
    run = run_questions(
        tmp_path / "q.txt", tmp_path / "run", fake_settings(**OWN, cache="off"), shared_session
    )
    assert list(run.manifest.stages) == ["retrieve", "judge", "threshold", "write", "shout"]
    assert [row["dropped_by"] for row in run.judgment_rows()] == ["skip_drafts", None]


def test_instructions_reach_the_writer_as_text():
    question = Question(1, WHERE, passages=LIBRARY, answer_instructions="Say {{ 6 * 7 }}.")
    _, requests = solve(question, method="ragenta", instructions="Be formal.")
    assert prompts(requests, "writer")[0].endswith("\n\nBe formal. Say {{ 6 * 7 }}.")
    assert not any("formal" in prompt for prompt in prompts(requests, "judge"))


def test_a_prompt_is_replaced_and_the_cache_knows():
    with agent(method="rag") as plain, agent(method="rag", prompts={"writer": WRITER}) as own:
        first, second = (
            each.answer(WHERE, ["Givron is located in France."]) for each in (plain, own)
        )
    assert second.final_prompt.endswith(f"[1] Givron is located in France.\nQuestion: {WHERE}")
    assert (first.usage.calls, second.usage.calls) == (1, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prompts": {"author": "x"}}, "No prompt is called author"),
        ({"prompts": {"judge": "{{ pasage }}"}}, "no variable pasage. It has: draft, passage"),
        ({"prompts": {"judge": "{passage} {question}"}}, "has to use {{ passage }}"),
        ({"prompts": {"judge": "{{ passage"}}, "judge, line 1"),
        ({"prompts": {"writer": WRITER}, "instructions": "x"}, "has to use {{ instructions }}"),
        ({"steps": ["retreive"]}, "No step is called retreive"),
        ({"steps": ["os:getcwd"]}, "async def"),
        ({"steps": ["nowhere:step"]}, "Cannot load nowhere:step"),
        ({"retriever": "pathlib:Path"}, "no method `search`"),
    ],
)
def test_a_part_that_cannot_work_is_refused_at_the_start(settings, message):
    with pytest.raises(InputError) as refusal:
        check_method(fake_settings(**settings))
    assert message in str(refusal.value)


def test_every_prompt_of_ours_passes_its_own_check():
    assert check_method(fake_settings(prompts=BUILT_IN, instructions="x")) is None


def test_each_part_enters_the_resume_fingerprint(package):
    stored = deciding_settings(fake_settings(**OWN))
    plan = Plan(input_path="q", input_hash="h", questions=1, shard_size=1, settings=stored)

    def changed(**settings):
        return [each.split()[0] for each in plan.differences("h", fake_settings(**OWN | settings))]

    assert changed() == []
    for name, value in {"instructions": "x", "prompts": {"system": "x"}, "retriever": None}.items():
        assert changed(**{name: value}) == [name]
    package.write_text(package.read_text().replace("upper", "lower"))
    assert changed() == ["steps", "retriever"]
