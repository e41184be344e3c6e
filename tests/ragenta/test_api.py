import asyncio
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ragenta import RAGentA
from ragenta.cli import app
from ragenta.schemas.errors import InputError
from tests.fakes import FAKE_FLAGS

EXAMPLES = Path(__file__).parents[2] / "examples"
ARCHES = "How many arches does the Gannet Viaduct have?"


@pytest.fixture(autouse=True)
def fake_models(monkeypatch):
    for name, value in FAKE_FLAGS.items():
        monkeypatch.setenv(name, value)


def test_an_answer_prints_as_its_text_even_inside_a_running_loop():
    async def notebook_cell():
        with RAGentA(corpus=EXAMPLES / "docs", n=0.5, alpha=0.65, top_k=20) as agent:
            return agent.answer(ARCHES)

    answer = asyncio.run(notebook_cell())
    assert "eleven granite arches [1]." in str(answer)
    assert answer.passages[0].doc_IDs == ["route.md"]


def test_passages_can_be_given_and_must_come_from_somewhere():
    agent = RAGentA()
    assert "[1]" in agent.answer(ARCHES, ["The Gannet Viaduct has eleven arches."]).answer
    with pytest.raises(InputError, match="no passages"):
        agent.answer(ARCHES)
    with pytest.raises(InputError, match="empty"):
        agent.answer("  ", ["Text."])


def test_ask_shows_the_source_and_its_evidence():
    output = CliRunner().invoke(app, ["ask", ARCHES, "--corpus", str(EXAMPLES / "docs")]).stdout
    assert '  [1] route.md\n      "The largest structure' in output


def test_verify_prints_a_line_for_each_claim():
    output = CliRunner().invoke(app, ["verify", str(EXAMPLES / "claims.jsonl")]).stdout
    true, false = map(json.loads, output.splitlines())
    assert (true["verdict"], false["verdict"]) == (True, False)
    assert true["evidence"] == "The Skerrow Island Railway opened in 1896 to carry slate."


def test_each_answer_is_from_the_documents_as_they_are(tmp_path):
    (tmp_path / "route.md").write_text("The Gannet Viaduct has eleven arches.")
    with RAGentA(corpus=tmp_path) as agent:
        assert "eleven" in agent.answer(ARCHES).answer
        (tmp_path / "route.md").write_text("The Gannet Viaduct has twelve arches.")
        assert "twelve" in agent.answer(ARCHES).answer
