import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Claim, ShownPassage
from ragenta.schemas.submissions import FORMATS, LiveRagEntry, TrecEntry
from ragenta.submissions import rules
from ragenta.submissions.entries import Submission, liverag_entry, trec_entry
from ragenta.submissions.export import export_run
from ragenta.submissions.validation import validate_file
from ragenta.tasks.text.citations import parse_claims
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, judged, railway, save_run, shown


def passages(count):
    """Two passages to a document."""
    return [ShownPassage(passage=f"p{k}", doc_IDs=[f"d{k // 2}"]) for k in range(1, count + 1)]


@st.composite
def answers(draw):
    count = draw(st.integers(1, 60))
    citations = st.lists(st.integers(1, count), max_size=25, unique=True)
    # NFKC makes two words of the second.
    words = st.sampled_from(["word ", "a´b "])
    claims = [
        Claim(text=f"Claim{at} {draw(words) * length}end.", citations=draw(citations))
        for at, length in enumerate(draw(st.lists(st.integers(0, 450), min_size=1, max_size=6)))
    ]
    return answered(1, "Q?", claims, passages(count))


@given(answers())
def test_liverag_meets_its_limits_and_every_mark_still_names_its_passage(answer):
    entry = LiveRagEntry(**liverag_entry(answer, [], Submission("t", "r", "d")))
    assert not list(rules.check_liverag(entry))
    exported = parse_claims(entry.answer, len(entry.passages))
    for claim, original in zip(exported, answer.claims, strict=False):
        assert claim.text == original.text or len(exported) == 1
        cited = [entry.passages[k - 1].passage for k in claim.citations]
        assert cited == [f"p{k}" for k in original.citations[:10]]


@given(answers(), st.sampled_from(["trec-rag-2024", "trec-rag-2025", "trec-rag-2026"]))
def test_trec_meets_its_limits_and_keeps_every_cited_document(answer, name):
    entry = TrecEntry(**trec_entry(answer, [], Submission("t", "r", "d"), name))
    assert {rule for rule, _ in rules.check_trec(entry, name)} <= {"document-id"}
    for sentence, original in zip(entry.answer, answer.claims, strict=False):
        assert sentence.text == original.text or len(entry.answer) == 1
        wanted = [*dict.fromkeys(f"d{k // 2}" for k in original.citations)]
        assert set(wanted[:20]) <= set(entry.references)
        most = {"trec-rag-2024": 20, "trec-rag-2026": 3}.get(name)
        assert [entry.references[k] for k in sentence.citations] == wanted[:most]


def test_a_passage_cited_from_beyond_the_tenth_moves_up():
    claims = [Claim(text="One.", citations=[14]), Claim(text="Two.", citations=[2, 14])]
    submission = Submission("t", "r", "d")
    entry = liverag_entry(answered("7", "Q?", claims, passages(15)), [], submission)
    assert (entry["id"], entry["answer"]) == (7, "One [2]. Two [1][2].")
    assert [each["passage"] for each in entry["passages"]] == [
        f"p{k}" for k in (2, 14, 1, 3, 4, 5, 6, 7, 8, 9)
    ]
    assert not submission.changes


@pytest.mark.parametrize(
    ("name", "sentences"), [("trec-rag-2024", 4), ("trec-rag-2025", 3), ("trec-rag-2026", 10)]
)
def test_no_more_is_cut_than_the_limit_needs(name, sentences):
    submission = Submission("t", "r", "d")
    answer = answered(1, "Q?", [Claim(text="word " * 99 + "end.")] * 11, [])
    assert len(trec_entry(answer, [], submission, name)["answer"]) == sentences
    assert submission.changes == {"cut to meet the limits": [1]}


def test_the_citation_with_the_evidence_comes_first():
    claim = Claim(text="Petrel.", citations=[1, 2], evidence="The oldest is called Petrel.")
    answer = answered(1, "Q?", [claim], shown("bridge", "engines"))
    entry = trec_entry(answer, [], Submission("t", "r", "d"), "trec-rag-2026")
    assert entry["answer"][0]["citations"] == [1, 0]


@pytest.fixture
def export(tmp_path):
    def call(format_name, answers, judgments=(), settings=None, **options):
        run = Run(save_run(tmp_path / "my run", answers, judgments, **settings or {}))
        notes = export_run(run, format_name, str(tmp_path / "file"), **options)
        return (tmp_path / "file").read_text(encoding="utf-8-sig"), notes

    return call


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_format_has_a_valid_entry_for_a_failed_or_abstained_question(
    export, tmp_path, format_name
):
    numbered = [each.model_copy(update={"id": at}) for at, each in enumerate(railway()[0])]
    text, notes = export(format_name, numbered)
    findings = validate_file(str(tmp_path / "file"), format_name)
    # The railway's documents are not the track's, and the export says so.
    is_foreign = any("outside the track's corpus" in note for note in notes)
    assert is_foreign == (format_name in ("trec-rag-2025", "trec-rag-2026"))
    assert {each.rule for each in findings.problems} == ({"document-id"} if is_foreign else set())
    assert len(findings.questions) == 6 or format_name == "trec-run"
    if format_name != "csv":
        assert "9,001" not in text
        assert any(note.endswith("4, 5") for note in notes)


def test_liverag_passages_go_by_importance_whatever_the_prompts_order(export):
    answer = answered(1, "Q?", [Claim(text="Text.")], shown("fares", "bridge"))
    text, _ = export("liverag", [answer], judged(1, ["bridge", "fares"]))
    assert [each["doc_IDs"] for each in json.loads(text)["passages"]] == [["bridge"], ["fares"]]


def test_a_trec_run_lists_a_document_once_and_in_one_column(export):
    answer = Answer(id="q", question="Q?", status="answered")
    text, _ = export("trec-run", [answer], judged("q", ["my notes.md", "b"], ["b", "c"]))
    assert text == "q Q0 my%20notes.md 1 3 my_run\nq Q0 b 2 2 my_run\nq Q0 c 3 1 my_run\n"


def test_text_is_no_formula_in_a_spreadsheet(export):
    fields = {"note": " @cmd", "answer": -5, "tags": ["é"]}
    answer = Answer(id=1, question='=1+"1"', status="answered", answer="-2+3", input=fields)
    [row] = csv.DictReader(export("csv", [answer])[0].splitlines())
    assert (row["question"], row["answer"], row["input.note"]) == ('\'=1+"1"', "'-2+3", "' @cmd")
    assert (row["input.answer"], row["input.tags"]) == ("-5", '["é"]')


def test_a_refused_export_leaves_every_file_as_it_was(tmp_path):
    run = Run(save_run(tmp_path / "run", *railway()))
    (tmp_path / "file").write_text("before")
    with pytest.raises(InputError, match="LiveRAG needs integer ids"):
        export_run(run, "liverag", str(tmp_path / "file"))
    with pytest.raises(InputError, match="the run's own files"):
        export_run(run, "csv", f"{tmp_path}/run/../run/answers.jsonl")
    assert (tmp_path / "file").read_text() == "before"
    assert {each.name for each in tmp_path.iterdir()} == {"file", "run"}


def test_a_run_that_only_retrieves_has_no_answers_to_submit(export):
    with pytest.raises(InputError, match="Try trec-run"):
        export("liverag", railway()[0], settings={"method": "retrieve"})


def test_a_topic_without_documents_gets_no_made_up_one(export):
    text, notes = export("trec-run", [Answer(id="q", question="Q?", status="failed")])
    assert (text, notes) == ("", ["1 with no documents, and so with no line: q"])


def test_the_run_id_of_2026_is_fitted_or_refused(tmp_path):
    run, to = (
        Run(save_run(tmp_path / ".première run, with a long name", *railway())),
        tmp_path / "f",
    )
    with pytest.raises(InputError, match="--run-id must be 1 to 20"):
        export_run(run, "trec-rag-2026", str(to), run_id="r" * 21)
    export_run(run, "trec-rag-2026", str(to))
    assert '"run_id": "_premi_re_run__with_"' in to.read_text()
