"""Our rules and our exports against the checker of TREC RAG's organisers.

It would bring pandas with it, so it is no dependency: `uv run --with autojudge-base pytest …`.
"""

import json
import sys
from unittest import mock

import pytest
from pydantic import ValidationError

from ragenta.schemas.records import Answer, Claim, ShownPassage
from ragenta.submissions.export import export_run
from ragenta.submissions.validation import validate_file
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, save_run
from tests.ragenta.submissions.test_validation import ENTRIES, SEGMENTS, SHARDS, meta, valid

SPECS = {"trec-rag-2025": "rag25", "trec-rag-2026": "rag26"}
# The guidelines forbid these, and the checker only warns of them or does not look.
OURS_ALONE = {"word-limit", "citation-limit", "empty-answer", "field"}
MORE = [
    ("trec-rag-2026", meta("trec-rag-2026", run_id="r" * 20), None),
    ("trec-rag-2026", meta("trec-rag-2026", run_id="r" * 21), None),
    ("trec-rag-2025", meta("trec-rag-2025", run_id="r" * 21), None),
    ("trec-rag-2025", meta("trec-rag-2025", narrative=" "), None),
]


@pytest.fixture(scope="module", autouse=True)
def checker():
    """Importing it downloads NLTK's data, which its checks do not use. So it gets no real NLTK."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("nltk", "nltk.corpus", "nltk.stem", "nltk.tokenize"):
            patch.setitem(sys.modules, name, mock.MagicMock())
        pytest.importorskip("autojudge_base")


def their_errors(path, name, topics):
    from autojudge_base.report import load_report
    from autojudge_base.report_verification import ReportVerification
    from autojudge_base.request import Request

    try:
        reports = load_report(path)
    except ValidationError as error:
        return [error]
    requests = {key: Request(request_id=key, title=text) for key, text in topics.items()}
    return ReportVerification(reports, SPECS[name], requests=requests).all().errors


@pytest.mark.parametrize(
    ("name", "change"), [(name, change) for name, change, _ in ENTRIES + MORE if name in SPECS]
)
def test_we_pass_nothing_that_they_reject(tmp_path, name, change):
    file, questions = tmp_path / "file", tmp_path / "questions.jsonl"
    file.write_text(json.dumps(valid(name, 1) | change))
    questions.write_text('{"id": "1", "question": "Question 1?"}')
    ours = {each.rule for each in validate_file(str(file), name, str(questions)).problems}
    if their_errors(file, name, {"1": "Question 1?"}):
        assert ours
    else:
        assert ours <= OURS_ALONE


@pytest.mark.parametrize(("name", "ids"), [("trec-rag-2025", SEGMENTS), ("trec-rag-2026", SHARDS)])
def test_they_accept_what_we_export(tmp_path, name, ids):
    passages = [ShownPassage(passage="Text.", doc_IDs=[each]) for each in ids]
    claims = [Claim(text="word " * 300, citations=[4, 3, 2, 1])] * 4
    answers = [
        answered(1, "One?", claims, passages),
        Answer(id=2, question="Two?", status="failed"),
    ]
    run = Run(save_run(tmp_path / "the run with a very long name", answers, []))
    export_run(run, name, str(tmp_path / "file"))
    assert their_errors(tmp_path / "file", name, {"1": "One?", "2": "Two?"}) == []
