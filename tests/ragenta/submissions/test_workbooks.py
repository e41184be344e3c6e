import datetime
import io
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
from lxml import etree
from openpyxl.cell import MergedCell
from openpyxl.chart import BarChart, Reference
from openpyxl.drawing.image import Image
from openpyxl.worksheet.datavalidation import DataValidation
from PIL import Image as Picture
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Claim, ShownPassage
from ragenta.schemas.settings import Settings
from ragenta.submissions.export import export_run
from ragenta.submissions.workbooks.entries import entry, says_more
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.inputs import check_questions, read_questions
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, save_run

EXAMPLE = Path(__file__).parents[3] / "examples" / "checklist.xlsx"
SOURCE = ShownPassage(passage="Dogs ride free. Cats do not.", doc_IDs=["pets.pdf"], page=3)
EVIDENCE = "[1] pets.pdf, page 3: “Dogs ride free.”"


def says(text, **fields):
    claim = Claim(text=text, citations=[1], support=0.9, evidence="Dogs ride free.")
    return answered(0, "", [claim], [SOURCE], **{"confidence": 0.9} | fields)


YES, NO = says("Yes, they do.", value=True), says("No, they do not.", value=False)
SILENT = Answer(id=0, question="", status="abstained", reason="not_stated", passages=[SOURCE])


@pytest.fixture
def run_of(tmp_path):
    """A finished run of a question file, with these answers in turn."""

    def make(path, *replies, **flags):
        settings = Settings(**flags)
        answers = [
            replies[at % len(replies)].model_copy(update={"id": each.id, "question": each.text})
            for at, each in enumerate(read_questions(path, settings.limit, settings))
        ]
        save_run(tmp_path / "run", answers, [])
        manifest = Run(tmp_path / "run").manifest
        manifest.input_path, manifest.settings = str(path), settings.model_dump(mode="json")
        manifest.input_hash = check_questions(path, settings.limit, settings).hash
        (tmp_path / "run/run.json").write_text(manifest.model_dump_json())
        return Run(tmp_path / "run")

    return make


def form(path, rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save(path)
    return path


def export(run, **options):
    to = Path(run.location).with_name("filled.xlsx")
    export_run(run, "xlsx", str(to), **options)
    return to


def cells(path):
    return {
        (sheet.title, cell.coordinate): (cell.value, cell.data_type, tuple(cell._style or ()))
        for sheet in openpyxl.load_workbook(path)
        for row in sheet.iter_rows()
        for cell in row
        if (cell.value is not None or cell.has_style) and not isinstance(cell, MergedCell)
    }


def written(original, filled):
    """The cells that differ, having checked that they were empty and that nothing else does."""
    with zipfile.ZipFile(original) as before, zipfile.ZipFile(filled) as after:
        assert before.namelist() == after.namelist()
        for name in before.namelist():
            old, new = before.read(name), after.read(name)
            if name == "xl/styles.xml":
                for one, other in zip(*map(etree.fromstring, (old, new)), strict=True):
                    assert [*map(etree.tostring, one)] == [*map(etree.tostring, other)][: len(one)]
            elif old != new:
                assert name == "xl/workbook.xml" or name.startswith("xl/worksheets/sheet")
                assert all_but_cells(old) == all_but_cells(new)
    old, new = cells(original), cells(filled)
    changed = {key for key in old | new if old.get(key) != new.get(key)}
    assert all(old.get(key, [None])[0] is None for key in changed)
    return {key[1]: new[key][0] for key in changed}


def all_but_cells(xml):
    root = etree.fromstring(xml)
    etree.strip_elements(root, "{*}c", "{*}cols", "{*}dimension", "{*}calcPr")
    for row in root.iterfind(".//{*}row"):
        if not row.get("customHeight"):
            row.attrib.pop("ht", None)
    return etree.tostring(root, method="c14n")


def is_marked(path, name):
    return openpyxl.load_workbook(path).active[name].fill.fgColor.rgb == "FFFFE699"


def test_the_questionnaire_comes_back_with_nothing_else_changed(shared_data, run_of):
    original = shared_data / "questionnaire/questionnaire.xlsx"
    found = written(original, export(run_of(original, YES, NO)))
    rows = [row for row in range(5, 35) if row not in (11, 18, 24, 30)]
    assert set(found) == {f"{column}{row}" for column in "CD" for row in rows}
    assert [found[f"C{row}"] for row in rows] == ["Yes", "No"] * 13
    assert found["D5"] == f"{YES.answer} · {EVIDENCE}"


def test_images_charts_formulas_and_filled_cells_stay(tmp_path, run_of):
    def change(sheet):
        picture = io.BytesIO()
        Picture.new("RGB", (40, 20), "navy").save(picture, "png")
        sheet.add_image(Image(picture), "A12")
        totals = sheet.parent.create_sheet("Totals")
        totals.append(["Ja", '=COUNTIF(Sheet!C:C,"Ja")'])
        chart = BarChart()
        chart.add_data(Reference(totals, 2, 1))
        totals.add_chart(chart, "D2")
        sheet.add_data_validation(DataValidation("list", formula1='"Ja,Nein"', sqref="C2:C7"))
        sheet.merge_cells("C9:D9")
        sheet.column_dimensions.group("E", "XFD", hidden=True)
        sheet.column_dimensions["D"].width = 60
        sheet.row_dimensions[3].height = 18
        sheet.protection.enable()

    rows = [["ID", "Question", "Response", "Comments"], [1, "Do dogs ride?"]]
    rows += [[2, "Do cats ride?", "Ja"], [3, "Do owls ride?", '=IF(A1="","","")', "Ask Ann"]]
    rows += [[4, "Do hens ride?"], [5, "Do rats ride?"], [6, "Who rides?"], [7, "How long?"]]
    original = form(tmp_path / "q.xlsx", [*rows, [8, "Who else?"]], change)
    unsure, text = says("No.", value=False, confidence=0.4), says("=1+1 _x000D_\x07.")
    run = run_of(
        original, YES, NO, YES, SILENT, unsure, text, says("30.", value=30, unit="days"), text
    )
    filled = export(run)
    taken = "REVIEW. The response cell was taken, and is as it was."
    safe = "=1+1 _x005F_x000D_ " + text.answer.partition("\x07")[2]
    assert written(original, filled) == {
        "C2": "Ja",
        "D2": f"{YES.answer}\n{EVIDENCE}",
        "D3": f"{taken}\n{NO.answer}\n{EVIDENCE}",
        "E1": "Evidence",
        "E4": f"{taken}\n{YES.answer}\n{EVIDENCE}",
        "D5": "REVIEW. Not answered: the documents do not say.\nNearest: pets.pdf, page 3",
        "C6": "Nein",
        "D6": f"REVIEW. Low confidence (40%).\n{unsure.answer}\n{EVIDENCE}",
        "D7": f"REVIEW. None of the drop-down's options says this.\n{safe}\n{EVIDENCE}",
        "C8": "30 days",
        "D8": f"30 [1].\n{EVIDENCE}",
        "C9": safe,
        "E9": EVIDENCE,
    }
    assert [is_marked(filled, name) for name in ("C2", "D5", "C6")] == [False, True, True]
    book = openpyxl.load_workbook(filled)
    cell, columns = book.active["C9"], book.active.column_dimensions
    assert (cell.data_type, cell.quotePrefix, cell.protection.locked) == ("s", True, False)
    assert (columns["E"].hidden, columns["F"].hidden) == (False, True)
    assert [book.active.row_dimensions[row].height for row in (2, 3)] == [30, 18]
    assert book.calculation.fullCalcOnLoad


def test_columns_are_added_or_chosen_and_the_runs_own_settings_hold(tmp_path, run_of):
    rows = [["English", "French", "Ours"], ["Is it so?", "Est-ce vrai ?"], ["Why?", "Pourquoi ?"]]
    original = form(tmp_path / "q.xlsx", rows)
    run = run_of(original, says("Oui, bien sûr.", value=True), question_column="French", limit=1)
    found = written(original, export(run))
    assert (found["D1"], found["D2"], found["E1"], len(found)) == ("Answer", "Oui", "Evidence", 4)
    flags = ["--format", "xlsx", "--answer-column", "ours", "--evidence-column", "G"]
    to = str(tmp_path / "chosen.xlsx")
    assert CliRunner().invoke(app, ["export", run.location, "--to", to, *flags]).exit_code == 0
    assert set(written(original, to)) == {"C2", "G2"}
    with pytest.raises(
        InputError, match=r"--answer-column: .* no column 'B' besides its questions"
    ):
        export(run, answer_column="B")


def test_a_workbook_that_changed_moved_or_is_signed_is_refused(tmp_path, run_of):
    original = Path(shutil.copy(EXAMPLE, tmp_path / "q.xlsx"))
    run = run_of(original, YES)
    with pytest.raises(InputError, match="never written to"):
        export_run(run, "xlsx", str(original), overwrite=True)
    with zipfile.ZipFile(original, "a") as archive:
        archive.writestr("_xmlsignatures/sig1.xml", "<Signature/>")
    with pytest.raises(InputError, match="would lose the signature"):
        export(run)
    book = openpyxl.load_workbook(EXAMPLE)
    book.active["B5"] = "Do adults travel free?"
    book.save(original)
    with pytest.raises(InputError, match="has changed since the run"):
        export(run)
    original.unlink()
    with pytest.raises(InputError, match=r"does not exist\. Name .* with --questions"):
        export(run)
    assert not (tmp_path / "filled.xlsx").exists()
    assert written(EXAMPLE, export(run, questions=str(EXAMPLE)))["C5"] == "Yes"


def test_the_original_is_never_written_to_by_any_name(tmp_path, run_of):
    original = shutil.copy(EXAMPLE, tmp_path / "q.xlsx")
    run = run_of(original, YES)
    for to, questions in (f"file://{original}", None), (str(original), str(EXAMPLE)):
        with pytest.raises(InputError, match="never written to"):
            export_run(run, "xlsx", to, questions=questions, overwrite=True)


@pytest.mark.parametrize(
    ("options", "yes", "no"),
    [
        ("1 - Yes|2 - No|3 - N/A", "1 - Yes", "2 - No"),
        ("✔ Yes|✘ No", "✔ Yes", "✘ No"),
        ("Ja / Yes|Nein / No", "Ja / Yes", "Nein / No"),
        ("是|否|不适用", "是", "否"),
        ("Tak|Nie|Nie dotyczy", "Tak", "Nie"),
        ("N/A|O|N", "O", "N"),
        ("Partly Compliant|Fully Compliant|Non-Compliant", "Fully Compliant", "Non-Compliant"),
        ("Yes, in part|Yes|No (explain)", "Yes", "No (explain)"),
        ("Yes, always|Yes, on request|No", None, "No"),
        ("Yes|N/A|Non-applicable|No aplica|No data", "Yes", None),
        ("Yes (<50%)|Yes (>50%)|No", None, "No"),
        ("TRUE|FALSE", True, False),
    ],
)
def test_yes_and_no_are_in_the_drop_downs_words(options, yes, no):
    assert [entry(each, tuple(options.split("|"))) for each in (YES, NO)] == [yes, no]


@pytest.mark.parametrize(
    ("answer", "options", "expected"),
    [
        (says("Oui, toujours."), ("Oui", "Non"), "Oui"),
        (says("No. 10 is ours."), ("Yes", "No"), None),
        (says("30, no more."), ("Yes", "No"), None),
        (says("It is so.", value=True), None, "Yes"),
        (says("That.", value=1000.0, unit="GB"), ("100 GB", "1000 GB"), "1000 GB"),
        (says("Three.", value=3), ("2", "3"), 3),
        (says("That.", value=10**16 + 1), None, "10,000,000,000,000,001"),
    ],
)
def test_an_entry_says_what_the_answer_does(answer, options, expected):
    assert entry(answer, options) == expected


def test_cells_show_their_answers_and_doubts_are_in_view(tmp_path, run_of):
    def change(sheet):
        for row, code in enumerate(["0%", "dd/mm/yyyy", "0", "#,##0.00"], 2):
            sheet.cell(row, 3).number_format = code
        for row, source in enumerate(['"TRUE,FALSE"', '"Yes - fully,No"', 'INDIRECT("A")'], 6):
            sheet.add_data_validation(DataValidation("list", formula1=source, sqref=f"C{row}"))
        sheet["C9"] = True
        sheet.column_dimensions["D"].hidden = True

    rows = [["ID", "Question", "Response", "Notes"], *([n, f"What is {n}?"] for n in range(1, 9))]
    original = form(tmp_path / "q.xlsx", rows, change)
    numbers = [says("That.", value=value) for value in (36, 2019, 99.95, 1200.5)]
    filled = export(run_of(original, *numbers, *[YES] * 4))
    found, sheet = written(original, filled), openpyxl.load_workbook(filled).active
    entered = [found.get(f"C{row}") for row in range(2, 10)]
    assert entered == [36, 2019, 99.95, 1200.5, True, "Yes - fully", None, None]
    assert [sheet.cell(row, 3).number_format for row in range(2, 6)] == [
        *["General"] * 3,
        "#,##0.00",
    ]
    assert not any(name.startswith("D") for name in found)
    assert [found[f"E{row}"].partition("\n")[0] for row in range(6, 10)] == [
        YES.answer,
        "REVIEW. The drop-down's option says more than yes or no.",
        "REVIEW. The drop-down's options could not be read.",
        YES.answer,
    ]


def test_a_filled_in_copy_among_the_documents_is_no_source(tmp_path, run_of):
    export_run(run_of(EXAMPLE, YES), "xlsx", str(tmp_path / "docs/sent.xlsx"))
    corpus = Corpus(str(tmp_path / "docs"))
    assert not list(corpus.sources())
    assert corpus.skipped == {"sent.xlsx": "it is the output of a run"}


def test_any_other_run_gets_a_new_workbook_with_typed_cells(tmp_path, run_of):
    (tmp_path / "q.txt").write_text("=1+1?\n#N/A\nWhen?\nWhy?\n")
    day = says("Then.", value="1953-05-04", input={"=tags": ["a"]})
    run = run_of(tmp_path / "q.txt", NO, says("x" * 40_000, value=18, unit="GBP"), day, SILENT)
    filled = export(run)
    answers, evidence = openpyxl.load_workbook(filled)
    assert [cell.value for cell in answers["D"]][1:] == [
        False,
        18,
        datetime.datetime(1953, 5, 4),
        None,
    ]
    assert {cell.data_type for cell in (*answers["B"], *answers[1])} == {"s"}
    assert (len(answers["C3"].value), answers["I4"].value) == (32_767, '["a"]')
    assert [is_marked(filled, name) for name in ("C2", "C5")] == [False, True]
    row = [0, "No, they do not.", 0.9, 1, "pets.pdf", 3, None, "Dogs ride free."]
    assert [cell.value for cell in evidence[2]] == row
    with pytest.raises(InputError, match="gets a new workbook"):
        export(run, answer_column="C")


def test_whether_a_no_to_a_question_complies_is_for_a_person_to_say():
    asked = NO.model_copy(update={"question": "Do you store passwords in plain text?"})
    required = NO.model_copy(update={"question": "Passwords must be hashed."})
    assert [says_more("Non-compliant", each) for each in (asked, required)] == [True, False]
