import importlib.util
import json
import re
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem

from ragenta.cli import export
from ragenta.evaluation.graders import Graders
from ragenta.evaluation.qrels import read_qrels
from ragenta.evaluation.subjects import Subject
from ragenta.schemas import submissions
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import ModelIdentity, ShownPassage
from tests.ragenta.report.runs import answered, judged, railway, save_run, sweep


@pytest.fixture
def run(tmp_path):
    return save_run(tmp_path / "run", *railway())


@pytest.fixture
def gold(tmp_path):
    rows = [{"id": each.id, "question": each.question} | each.input for each in railway()[0]]
    return write(tmp_path / "gold.jsonl", rows)


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_eval_prints_each_metric_with_its_interval(cli, run):
    status, out, errors = cli("eval", run, "--json", "--k", 2, "--scores-to", "scores.jsonl")
    found = json.loads(out)
    assert status == 0
    assert found["accuracy"] == {"value": 0.25, "low": 0, "high": 0.75, "n": 4}
    assert (found["recall@2"]["value"], found["kept_recall@2"]["value"]) == (3 / 4, 2 / 4)
    assert found["seconds_per_question"]["value"] == (84 - 12) / 6
    assert "2 of 6 questions have no gold answer" in errors
    assert "--citations" in errors
    assert json.loads(Path("scores.jsonl").read_text().splitlines()[0])["accuracy"] == 1
    assert "accuracy 0.250 [0.000, 0.750] 4" in " ".join(cli("eval", run)[1].split())


def test_eval_by_a_field(cli, run):
    found = json.loads(cli("eval", run, "--json", "--by", "status")[1])
    assert found["answered"]["accuracy"]["value"] == pytest.approx(1 / 3)
    assert cli("eval", run, "--by", "colour")[:2] == (2, "")


def test_model_metrics_name_their_model(cli, run):
    flags = ["--entailment-model", "tests.fakes:FakeVerifier", "--judge-model", "judge"]
    status, out, _ = cli("eval", run, "--json", *flags, "--engine", "tests.fakes:FakeEngine")
    found = json.loads(out)
    assert status == 0
    assert found["citation_recall"]["model"] == "tests.fakes:FakeVerifier"
    # "both" has two supported sentences and the other two answers one each. Three have none.
    assert found["citation_recall"]["value"] == 3 / 6
    assert (found["correctness"]["model"], found["correctness"]["n"]) == ("judge", 4)


def test_a_run_is_not_graded_by_its_own_verifier(run):
    subject = Subject(run)
    default = Graders.choose([subject], citations=True).entailment
    subject.run.manifest.models["verifier"] = ModelIdentity(name=default, engine="transformers")
    assert Graders.choose([subject], citations=True).entailment not in (default, None)


def test_mauve_names_its_extra(cli, run, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: None if name == "mauve" else find_spec(name)
    )
    status, out, errors = cli("eval", run, "--mauve")
    assert (status, out) == (2, "")
    assert "ragenta-batch[mauve]" in errors


@pytest.mark.parametrize("format_name", ["trec-rag-2024", "trec-rag-2026", "alce", "trec-run"])
def test_an_exported_file_scores_as_its_run(cli, run, gold, format_name):
    kept = ["--kept"] * (format_name == "trec-run")
    assert cli("export", run, "--format", format_name, "--to", "file", *kept)[0] == 0
    own = json.loads(cli("eval", run, "--json")[1])
    found = json.loads(cli("eval", "file", "--questions", gold, "--json")[1])
    assert found["ndcg@10"] == own["kept_ndcg@10"]
    assert found.get("token_f1") == (None if kept else own["token_f1"])


def test_another_systems_missing_answers_count_as_wrong(cli):
    write("gold.jsonl", [{"id": at, "answer": "Paris", "document_ids": ["d"]} for at in range(4)])
    passages = [{"passage": "It is Paris.", "doc_IDs": ["x", "d"]}]
    entry = {"id": 1, "question": "Q?", "passages": passages, "final_prompt": "", "answer": "Paris"}
    write("theirs.jsonl", [entry])
    _, out, errors = cli("eval", "theirs.jsonl", "--questions", "gold.jsonl", "--json")
    found = json.loads(out)
    assert (found["accuracy"]["value"], found["mrr@5"]["value"]) == (1 / 4, 1 / 8)
    assert "3 questions have no entry" in errors


@pytest.mark.parametrize("row", [{"id": "zz", "question": "Q?"}, {"id": "both", "question": "Q?"}])
def test_gold_for_other_questions_is_refused(cli, run, row):
    status, out, errors = cli("eval", run, "--gold", write("other.jsonl", [row | {"answer": "x"}]))
    assert (status, out) == (2, "")
    assert "other.jsonl is for other questions" in errors


def test_a_question_file_is_not_scored_as_a_submission(cli):
    status, out, errors = cli("eval", write("q.jsonl", [{"question": "Q?", "answer": "x"}]))
    assert (status, out) == (2, "")
    assert "line 1: not a LiveRAG" in errors


@pytest.mark.parametrize(
    "text",
    [
        "1 0 a 2\n1 Q0 b 0\n\n2 0 c 1\n",
        "1\t0\ta\t2\r\n1\t0\tb\t0\r\n2\t0\tc\t1",
        "1 0 a\t2\n1 0\tb\t0\n2\t\tQ0 c \t1\n",
        "query\tdoc\tscore\n1\ta\t2\n1\tb\t0\n2\tc\t1\n",
        "1 a 2\n1 b 0\n2 c 1\n",
        "query-id\tcorpus-id\tscore\n1\ta\t2\n1\tb\t0\n2\tc\t1\n",
        "\ufeffJudgments 2024;;\n\nQuery ID;Relevance;Doc ID\n1;2,0;a\n1;0;b\n;;\n2;1;c\n",
        "qid iter docid rel\n1 0 a 2\n1 0 b 0\n2 0 c 1\n",
    ],
)
def test_qrels_however_they_are_saved(tmp_path, text):
    (tmp_path / "qrels.csv").write_text(text, encoding="utf-8")
    assert read_qrels(str(tmp_path / "qrels.csv")) == {"1": {"a": 2, "b": 0}, "2": {"c": 1}}


@pytest.mark.parametrize("text", ["", "1 0 a 0.5", "1 Q0 a 1 9.5 run", "1 0 a 99999999999"])
def test_bad_qrels_are_refused(tmp_path, text):
    (tmp_path / "qrels").write_text(text)
    with pytest.raises(InputError, match=r"line 1: expected|no judgments"):
        read_qrels(str(tmp_path / "qrels"))


def test_compare_says_what_is_noise_and_lists_the_questions(cli, tmp_path, run):
    sweep(tmp_path)
    status, out, _ = cli("compare", "n=0", "n=0.5", "n=1", "--show", 3)
    assert status == 0
    assert "On accuracy the difference is within noise: 1 won, 0 lost, 11 unchanged." in out
    assert "On accuracy this run is better, beyond noise: 8 won, 0 lost, 4 unchanged." in out
    assert "Won, the first 3 of 8:\n  2  0.00 -> 1.00  How many arches has bridge 2?" in out
    found = json.loads(cli("compare", "n=1", "n=0", "--json")[1])["n=0"]["accuracy"]
    assert (found["verdict"], found["lost"]) == ("worse", [*range(2, 10)])

    status, out, errors = cli("compare", "n=0", run)
    assert (status, out) == (2, "")
    assert "different questions" in errors


def test_validate_exits_with_1_and_names_line_and_rule(cli, run, gold):
    _, _, errors = cli("export", run, "--format", "trec-rag-2024", "--to", "new/file")
    assert "2 failed, and given the answer 'No answer was found.': 4, 5" in errors
    check = ("validate", "new/file", "--format", "trec-rag-2024", "--questions", gold)
    assert cli(*check)[:2] == (0, "Valid trec-rag-2024: 6 questions.\n")
    file = Path("new/file")
    file.write_text(file.read_text().replace('"citations": [1]', '"citations": [2]'))
    status, out, _ = cli(*check)
    assert status == 1
    assert out.startswith("line 1: citation: sentence 2 cites 2, but there are 2 references")


@pytest.mark.service
def test_every_path_may_be_on_s3(cli, run, gold, bucket):
    files = fsspec.filesystem("s3")
    files.put(run, f"{bucket}/run", recursive=True)
    files.put(str(gold), f"{bucket}/gold.jsonl")
    files.pipe(f"{bucket}/qrels", b"both 0 bridge 1\n")
    entry = (f"{bucket}/out/entry.jsonl", "--format", "trec-rag-2024")
    assert cli("export", f"{bucket}/run", "--to", *entry)[0] == 0
    assert cli("validate", *entry, "--questions", f"{bucket}/gold.jsonl")[0] == 0
    for scored in (f"{bucket}/run", entry[0]):
        found = json.loads(cli("eval", scored, "--qrels", f"{bucket}/qrels", "--json")[1])
        assert found["mrr@5"] == {"value": 1, "low": 1, "high": 1, "n": 1}


@pytest.mark.parametrize(
    ("topic", "document"), [("qid-1", "a"), ("qid", "a"), ("1", "page?topic_id=3")]
)
def test_an_id_in_qrels_is_not_taken_for_a_header(tmp_path, topic, document):
    (tmp_path / "qrels").write_text(f"{topic} 0 {document} 1\n")
    assert read_qrels(str(tmp_path / "qrels")) == {topic: {document: 1}}


def test_ids_with_spaces_score_the_same_in_a_run_and_its_trec_export(cli, tmp_path):
    documents = {"q 1": "My file.pdf", "q2": "a%20b.html"}
    answers = [
        answered(key, f"{key}?", [], [ShownPassage(passage="So.", doc_IDs=[name])])
        for key, name in documents.items()
    ]
    judgments = [each for key, name in documents.items() for each in judged(key, [name])]
    save_run(tmp_path / "run", answers, judgments)
    write("gold.jsonl", [{"id": key, "doc_id": name} for key, name in documents.items()])
    Path("qrels").write_text("q%201 0 My%20file.pdf 1\nq2 0 a%20b.html 1\n")
    cli("export", "run", "--format", "trec-run", "--to", "run.trec")
    for subject in ("run", "run.trec"):
        for gold in (("--gold", "gold.jsonl"), ("--qrels", "qrels")):
            recall = json.loads(cli("eval", subject, *gold, "--json")[1])["recall@5"]
            assert (recall["value"], recall["n"]) == (1, 2)


READERS = [("eval",), ("report",), ("export", "--format", "csv", "--to", "out.csv")]


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("run.json", '{"name": "x"}', "another program's"),
        ("run.json", "[", "damaged"),
        ("answers.jsonl", "{}", "answers.jsonl is damaged"),
        ("answers.jsonl", None, "has no answers.jsonl"),
    ],
)
def test_a_broken_run_is_refused_with_the_cause(cli, run, command, name, content, cause):
    Path(run, name).unlink()
    if content:
        Path(run, name).write_text(content)
    status, _, errors = cli(*command, run)
    assert status == 2
    assert cause in errors


@pytest.mark.parametrize("command", [*READERS, ("validate", "--format", "liverag")], ids=str)
def test_a_place_that_cannot_be_read_is_named(cli, run, monkeypatch, command):
    assert "s3://BUCKET" in cli(*command, "gss://b/r")[2]

    def refuse(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(LocalFileSystem, "_open", refuse)
    monkeypatch.setattr(LocalFileSystem, "cat_file", refuse)
    assert f"Cannot use {run}: Permission denied" in cli(*command, run)[2]


def test_the_help_names_every_format():
    assert re.split(", | or ", export.FORMATS.rstrip(".")) == [*submissions.FORMATS]
