"""Runs whose questions and output lie among their documents."""

from contextlib import nullcontext

import fsspec
import pytest

from ragenta.flows.backfill import answer_jobs, plan_job
from ragenta.flows.backfill.files import find_files
from ragenta.flows.run import run_questions
from ragenta.report import write_report
from ragenta.submissions.export import export_run
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.storage.run import Run
from tests.fakes import fake_settings

pytestmark = pytest.mark.cluster
DOCUMENTS = {
    "fares.md": b"A ticket costs nine pounds.",
    "hr/leave.md": b"Staff have thirty days of leave.",
    "hr/old/report.html": b"<p>Leave was twenty days.</p>",
}
QUESTIONS = b'{"id": 1, "text": "Name the days of leave", "gold": "Thirty days of leave"}'


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.service)])
def docs(request, tmp_path):
    root = f"{tmp_path if request.param == 'folder' else request.getfixturevalue('bucket')}/docs"
    for name, content in DOCUMENTS.items():
        put(f"{root}/{name}", content)
    return root


def put(location, content):
    with fsspec.open(location, "wb") as file:
        file.write(content)


def searched(run):
    return {row["doc_id"] for row in run.judgment_rows()}


def test_questions_and_output_are_no_documents_and_their_neighbours_are(docs, shared_session):
    put(f"{docs}/monday.jsonl", QUESTIONS)
    settings = fake_settings(corpus=docs, method="rag", cache="off")
    before = Corpus(docs).fingerprint()
    run = run_questions(f"{docs}/monday.jsonl", f"{docs}/hr", settings, shared_session)
    assert searched(run) == set(DOCUMENTS)
    write_report([run.location], f"{docs}/hr/report.html")
    assert Corpus(docs).fingerprint() == before

    formats = ("csv", "liverag", "alce", "trec-run", "trec-rag-2024", "trec-rag-2025")
    for name in formats:
        export_run(run, name, f"{docs}/{name}.txt")
    write_report([run.location], f"{docs}/shared.html")
    with fsspec.open(f"{docs}/hr/answers.jsonl") as answers:
        put(f"{docs}/copy.txt", answers.read())
    corpus = Corpus(docs, [f"{docs}/mon*"])
    assert {source.doc_id for source in corpus.sources()} == set(DOCUMENTS)
    assert list(corpus.skipped.values()).count("it is the output of a run") == len(formats) + 2


def test_no_file_of_an_inbox_is_a_document(docs, tmp_path, shared_session, monkeypatch):
    monkeypatch.setattr("ragenta.flows.session.Session", lambda _: nullcontext(shared_session))
    put(f"{docs}/inbox/a.jsonl", QUESTIONS)
    put(f"{docs}/inbox/b.txt", b"How many days of leave?")
    settings, out = fake_settings(corpus=docs, method="rag", cache="off"), str(tmp_path / "runs")
    job = plan_job(find_files(f"{docs}/inbox", out)[0], out, settings)
    answer_jobs([job], settings)
    assert searched(Run(job.out)) == set(DOCUMENTS)
