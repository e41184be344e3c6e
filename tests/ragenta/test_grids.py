"""A finished grid: as a frame, exported, and scored."""

import csv
import datetime
import json
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from ragenta.evaluation.subjects import Subject
from ragenta.report import write_report
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Claim
from ragenta.schemas.requests import Usage
from ragenta.submissions.export import export_run
from ragenta.tasks.text.citations import strip_marks
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.storage.ownership import EXPORT_MARK
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, contracts, railway, save_run


@pytest.fixture
def run(tmp_path):
    return Run(save_run(tmp_path / "run", [*contracts(4)], each="document"))


def test_the_frame_is_typed_and_says_why_cells_failed(run, tmp_path):
    frame = run.grid()
    assert frame.row(0, named=True) == {
        "document": "contract-0.pdf",
        "renews": True,
        "notice": 120,
        "notice.unit": "days",
        "start": datetime.date(2000, 3, 1),
        "=law": "=Contract 0 settles =law.",
        "why_failed": None,
    }
    assert frame.rows()[1:3] == [
        ("contract-1.pdf", *[None] * 6),
        ("contract-2.pdf", *[None] * 5, "It is damaged."),
    ]
    assert run.grid("status")["start"].to_list() == ["answered", "abstained", "failed", "answered"]
    export_run(run, "parquet", str(tmp_path / "grid.parquet"))
    assert pl.read_parquet(tmp_path / "grid.parquet").equals(frame)

    export_run(run, "csv", str(tmp_path / "grid.csv"))
    header, first, *_ = csv.reader((tmp_path / "grid.csv").read_text("utf-8-sig").splitlines())
    assert header[5] == "'=law"
    assert first[1:6] == ["true", "120", "days", "2000-03-01", "'=Contract 0 settles =law."]


@pytest.mark.parametrize(
    ("values", "column"),
    [
        ([1, 2.5], [1.0, 2.5]),
        ([10**30, 1], [1e30, 1.0]),
        ([True, 3, ["a", "b"]], ["Yes", "3", "a; b"]),
        ([["a"], []], [["a"], []]),
    ],
)
def test_a_column_has_one_type_and_a_name_of_its_own(tmp_path, values, column):
    answers = [
        Answer(id=n, question="?", status="answered", value=v, question_id="folder", within=str(n))
        for n, v in enumerate(values)
    ]
    frame = Run(save_run(tmp_path / "run", answers, each="folder")).grid()
    assert frame["question folder"].to_list() == column


def test_a_cell_keeps_sources_that_disagree_apart(tmp_path):
    claims = [Claim(text="Delaware."), Claim(text="New York.", from_other_source=True)]
    answer = answered("law@a", "Which law?", claims, [], question_id="law", within="a")
    frame = Run(save_run(tmp_path / "run", [answer], each="document")).grid()
    assert frame["law"].to_list() == [strip_marks(answer.answer)]


def test_the_workbook_has_typed_cells_marks_and_evidence(run, tmp_path):
    assert export_run(run, "xlsx", str(tmp_path / "grid.xlsx")) == ["12 are marked for review."]
    grid, evidence = openpyxl.load_workbook(tmp_path / "grid.xlsx")
    header, first, silent, failed, unsure = grid.iter_rows()
    assert header[1].value == "renews: The agreement renews automatically."
    assert [cell.value for cell in first[1:4]] == ["Yes", 120, datetime.datetime(2000, 3, 1)]
    assert first[2].number_format == 'General" days"'
    assert (silent[1].value, failed[1].value) == ("Not stated", "Failed: It is damaged.")
    assert [bool(row[1].fill.fill_type) for row in (first, silent, unsure)] == [False, True, True]
    assert evidence.max_row == 17
    assert evidence["I2"].value == "[1] contract-0.pdf, page 2: “=Contract 0 settles renews.”"
    assert all(cell.data_type != "f" for sheet in (grid, evidence) for row in sheet for cell in row)


def test_exports_in_the_corpus_are_no_sources(run, tmp_path):
    folder = tmp_path / "docs"
    for kind in ("xlsx", "csv", "parquet"):
        export_run(run, kind, str(folder / f"grid.{kind}"))
    plain = Run(save_run(tmp_path / "plain", *railway()))
    export_run(plain, "xlsx", str(folder / "plain.xlsx"))
    exports = {path.name for path in folder.iterdir()}
    book = openpyxl.Workbook()
    book.active.append([EXPORT_MARK, "Fares"])
    book.save(folder / "own.xlsx")
    (folder / "own.csv").write_text("document,owner\nlease.pdf,Ann\n")
    corpus = Corpus(str(folder))
    assert [source.doc_id for source in corpus.sources()] == ["own.csv", "own.xlsx"]
    assert corpus.skipped == dict.fromkeys(exports, "it is the output of a run")
    with pytest.raises(InputError, match="is no grid"):
        export_run(plain, "parquet", str(tmp_path / "plain.parquet"))


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_eval_scores_cells_by_value(run, tmp_path, kind):
    cells = [
        ("renews", 0, True, True),
        ("notice", 0, 120, True),
        ("start", 0, "2000-03-01", True),
        ("renews", 1, None, True),
        ("notice", 1, 30, False),
        ("renews", 2, None, False),
        ("renews", 3, True, False),
        ("notice", 3, 0.111, False),
        ("start", 3, None, False),
    ]
    rows = [{"question_id": q, "document": f"contract-{n}.pdf", "value": v} for q, n, v, _ in cells]
    with (gold := tmp_path / f"gold.{kind}").open("w") as file:
        if kind == "csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    evaluation = Subject(run.location, str(gold)).evaluate()
    verdicts = {each.id: each.right for each in evaluation.questions if each.right is not None}
    assert verdicts == {f"{q}@contract-{n}.pdf": right for q, n, _, right in cells}
    assert evaluation.metrics["overall_accuracy"].value == pytest.approx(4 / 9)
    assert evaluation.by("question_id")["renews"]["overall_accuracy"].value == 0.5


def test_a_gold_date_is_read_whatever_its_format(run, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["question_id", "document", "value"])
    book.active.append(["start", "contract-0.pdf", datetime.date(2000, 3, 1)])
    book.active["C2"].number_format = "dd/mm/yyyy"
    book.save(tmp_path / "gold.xlsx")
    evaluation = Subject(run.location, str(tmp_path / "gold.xlsx")).evaluate()
    assert [each.id for each in evaluation.questions if each.right] == ["start@contract-0.pdf"]


def test_the_report_shows_the_cost_where_there_is_one(run, tmp_path):
    assert "<dt>Cost</dt>" not in Path(write_report([run.location])).read_text()
    paid = Answer(id=0, question="?", status="abstained", usage=Usage(calls=1, cost=0.00342))
    page = Path(write_report([save_run(tmp_path / "paid", [paid])])).read_text()
    assert '<dt>Cost</dt><dd class="figure">0.0034</dd>' in page
