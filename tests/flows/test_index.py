"""A folder of real documents through Ray into an index, and from there into answers."""

import json

import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.flows import index as index_flow
from ragenta.flows.run import run_questions
from ragenta.schemas.errors import InputError
from tests.fakes import FAKE_FLAGS, fake_settings
from tests.search.documents import pdf, word

QUESTIONS = {
    "When does the lighthouse ferry leave?": ("Fahrpläne/Fähre.pdf", 2),
    "Which paint protects the harbour crane?": ("港湾規則.docx", 2),
    "Where do puffins nest?": ("птицы.html", None),
}


@pytest.fixture
def folder(tmp_path):
    files = {
        "Fahrpläne/Fähre.pdf": pdf("Tickets are cheap.", "The lighthouse ferry will leave at 9."),
        "港湾規則.docx": word("Rules follow.", "Zinc paint protects the harbour crane."),
        "птицы.html": b"<title>Birds</title><p>Puffins nest in burrows.</p>",
        "scan.pdf": pdf(None),
    }
    for name, content in files.items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_bytes(content)
    (tmp_path / "questions.txt").write_text("\n".join(QUESTIONS))
    return tmp_path / "docs"


@pytest.mark.cluster
def test_answers_cite_file_and_page_and_follow_edits(folder, tmp_path, shared_session, monkeypatch):
    index_corpus = index_flow.index_corpus
    monkeypatch.setattr(index_flow, "index_corpus", lambda each: index_corpus(each, shared_session))
    target = str(tmp_path / "index")

    def index():
        env = FAKE_FLAGS | {"RAGENTA_CACHE": "off"}
        monkeypatch.setattr("signal.signal", lambda *_: None)
        arguments = ["index", str(folder), "--to", target]
        return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False).stdout

    def answer(name):
        settings = fake_settings(index=target, method="rag", cache="off")
        run = run_questions(tmp_path / "questions.txt", tmp_path / name, settings, shared_session)
        lines = (tmp_path / name / "answers.jsonl").read_text().splitlines()
        return run.manifest.index, [json.loads(line) for line in lines]

    output = index()
    assert "Documents: 3, of which 3 new" in output and "scan.pdf: page 1 is a picture" in output
    state, answers = answer("first")
    assert state in output
    for each, (name, page) in zip(answers, QUESTIONS.values(), strict=True):
        cited = each["passages"][each["claims"][0]["citations"][0] - 1]
        assert (cited["doc_IDs"], cited["page"]) == ([name], page)

    (folder / "птицы.html").write_text("<p>Puffins nest on cliffs.</p>")
    (folder / "港湾規則.docx").unlink()
    assert "1 written, 1 embedded, 3 removed" in index()
    later, answers = answer("second")
    assert later != state and "cliffs" in answers[2]["answer"]
    assert "Zinc" not in json.dumps(answers)


def test_a_place_that_cannot_be_written_is_refused_before_anything_starts(folder):
    settings = fake_settings(corpus=str(folder), index=str(folder / "scan.pdf" / "index"))
    with pytest.raises(InputError, match="Cannot write an index"):
        index_flow.index_corpus(settings)
