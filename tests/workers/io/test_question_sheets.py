"""Question sheets as customers send them."""

import datetime
import json
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Claim
from ragenta.schemas.settings.loading import load_settings
from ragenta.submissions.export import export_run
from ragenta.workers.io.inputs import check_questions, read_questions
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, save_run

FIXTURES = Path(__file__).parents[2] / "fixtures" / "question_sheets"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text(encoding="utf-8"))
PIER, FERRY, BERTH = "Who built the pier?", "Is the ferry insured?", "What does a berth cost?"
LOGS, KEYS = "The supplier must keep logs for a year.", "Keys are rotated every month."


@pytest.fixture
def book(tmp_path):
    """Saves sheets of rows. `change` gets the first sheet, for merges and formats."""

    def save(change=None, **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if change:
            change(workbook.worksheets[0])
        workbook.save(tmp_path / "q.xlsx")
        return tmp_path / "q.xlsx"

    return save


def read(path, **flags):
    return [(each.id, each.text) for each in read_questions(path, None, load_settings(**flags))]


@pytest.mark.parametrize("name", EXPECTED)
def test_sheets_that_trouble_other_tools(name):
    for question, expected in zip(read_questions(FIXTURES / name), EXPECTED[name], strict=True):
        found = {"id": question.id, "question": question.text} | question.fields
        assert {key: found[key] for key in expected} == expected


def test_the_questionnaire_needs_no_flag(shared_data):
    gold = list(read_questions(shared_data / "questionnaire/gold.jsonl"))
    found = list(read_questions(shared_data / "questionnaire/questionnaire.xlsx"))
    assert [(each.id, each.text) for each in found] == [(each.id, each.text) for each in gold]
    assert len(found) == 26
    assert [each.id for each in found if each.answer_as != "yes_no"] == ["B.6", "C.3"]


LAYOUTS = {
    "a cover block": (
        [
            ["Supplier review"],
            ["Title", "Annual review"],
            ["Are you a reseller?", "No"],
            [],
            ["#", "Area", "Security question", "Response", "Notes"],
            [1, "Site", PIER],
            [2, "Site", FERRY],
        ],
        [(1, PIER), (2, FERRY)],
    ),
    "statements": (
        [
            ["Req. No.", "Title", "Requirement", "Compliant?", "Guidance"],
            ["R-1", "Logs", LOGS, None, "Say where they are."],
            ["R-2", "Keys", KEYS],
        ],
        [("R-1", LOGS), ("R-2", KEYS)],
    ),
    "numbers under Question": (
        [["Question", "Wording", "Answer"], ["Q1", PIER], ["Q2", FERRY]],
        [("Q1", PIER), ("Q2", FERRY)],
    ),
    "columns about the questions": (
        [
            ["Control ID", "Question type", "Control specification", "Assessment Question"],
            ["AC-1", "Yes or no only", LOGS, PIER],
            ["AC-1", "Yes or no only", KEYS, FERRY],
        ],
        [("AC-1", PIER), ("AC-1:row3", FERRY)],
    ),
    "titles that ask too": (
        [
            ["Questions:", "ask@example.com"],
            ["Title", "Internal control question", "Ref", "Reply"],
            ["Built?", PIER, "A1"],
        ],
        [("A1", PIER)],
    ),
    "no header at all": ([[1, "Site", PIER], [2, "Site", FERRY]], [(1, PIER), (2, FERRY)]),
    "German": (
        [["Fragebogen"], ["Nr.", "Frage", "Antwort"], [1, "Wer baute die Mole?"]],
        [(1, "Wer baute die Mole?")],
    ),
    "a header that we do not know": (
        [["Kysely"], ["Tunnus", "Kysymys"], ["K1", PIER], ["K2", FERRY]],
        [("K1", PIER), ("K2", FERRY)],
    ),
    "no header over the ids": (
        [[None, "Your question", "Reply"], ["a)", PIER], ["b)", FERRY]],
        [("a)", PIER), ("b)", FERRY)],
    ),
    "numbered headings": (
        [
            ["No.", "Question"],
            [1, "History"],
            [1.1, PIER],
            [2, "Ships"],
            [2.1, FERRY],
            [None, "If so, by whom?"],
            [2.2, None],
        ],
        [("1.1", PIER), ("2.1", FERRY), ("row6", "If so, by whom?")],
    ),
    "numbers that start again": (
        [["ID", "Question"], [None, "History"], [1, PIER], [None, "Ships"], [1, FERRY], [2, BERTH]],
        [(1, PIER), ("Ships:1", FERRY), ("Ships:2", BERTH)],
    ),
    "a plain table, whose other columns are fields": (
        [["Ref", "Question"], ["A.1", PIER], ["A.2", "fast ferries"]],
        [(0, PIER), (1, "fast ferries")],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_in_a_workbook_and_in_csv(book, tmp_path, name):
    rows, expected = LAYOUTS[name]
    assert read(book(Sheet=rows)) == expected
    lines = (";".join(str(cell or "") for cell in row) for row in rows if row != [2.2, None])
    (tmp_path / "q.csv").write_text("\n".join(lines), encoding="utf-16")
    as_text = [(str(key), text) for key, text in read(tmp_path / "q.csv")]
    assert as_text == [(str(key), text) for key, text in expected]


def test_merges_bold_headings_and_a_header_of_two_rows(book):
    def change(sheet):
        for cells in ("A1:A2", "B1:B2", "C1:C2", "D1:E1", "A4:A6", "C4:C5", "C8:E8"):
            sheet.merge_cells(cells)
        sheet["C3"].font = Font(bold=True)
        for row in (4, 6):
            sheet.cell(row, 2).number_format = "0.00"

    rows = [["Topic", "Ref", "Question", "Supplier"], [None, None, None, "Response", "Comments"]]
    rows += [[None, "A", "Harbour"], ["Quay", 1.09, PIER], [], [None, 1.1, FERRY]]
    rows += [[None, 2, BERTH], [None, None, "Return this sheet by Friday."]]
    found = list(read_questions(book(change, Sheet=rows)))
    assert [(each.id, each.fields["Topic"]) for each in found] == [
        ("1.09", "Quay"),
        ("1.10", "Quay"),
        (2, ""),
    ]
    assert found[0].fields["section"] == "A Harbour"
    assert "Supplier Response" in found[0].fields


def test_every_sheet_of_questions_is_read_and_the_rest_is_announced(book, caplog):
    path = book(
        lambda sheet: setattr(sheet, "sheet_state", "hidden"),
        Old=[["Question"], ["Was it so?"]],
        Cover=[["How to answer the questions"], ["Fill in every row of each sheet."]],
        Terms=[["Term", "Description"], ["Berth", "A place where a ship is tied up."]],
        Summary=[["Section", "Questions"], ["Quay", 3]],
        Legend=[["Question", "What we ask"], ["Response", "What you say"]],
        Quay=[["ID", "Question"], [1, PIER], [2, "#REF!"], [3, None]],
        Ships=[["No", "Control question"], [1, FERRY], [7, BERTH]],
    )
    assert read(path) == [(1, PIER), ("Ships:1", FERRY), ("Ships:7", BERTH)]
    assert check_questions(path).count == 3
    for said in ("'Old', which is hidden", "'Cover'", "'Terms'", "#REF!: sheet 'Quay', row 3"):
        assert said in caplog.text
    assert "with no question: sheet 'Quay', row 4" in caplog.text
    assert read(path, sheet="old, Ships") == [(0, "Was it so?"), (1, FERRY), (7, BERTH)]


TWO = [["Key", "Question (English)", "Question (French)"], ["k", PIER, "Qui a bâti la jetée ?"]]


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (TWO, {}, r"'Question \(English\)' or 'Question \(French\)'. Choose with --question-col"),
        ([["Title", "Body"], ["Logs", LOGS]], {}, "'Title' or 'Body'. Choose with --question-col"),
        ([["Title", "Details"], ["Pier", PIER]], {}, "'Title' or 'Details'"),
        ([["Question", "Question"], [PIER, FERRY]], {}, "two columns .* --question-column"),
        ([["Name the builder"], [FERRY]], {}, "--question-column"),
        ([["ID", "Question"], [1.1, PIER], [1.10, FERRY]], {}, "row 3: .* --id-column none"),
        ([["Question"], [PIER], ['="Who"&"?"']], {}, "row 3: .* formula with no saved value"),
        ([["Your question"], ['="Who"&"?"']], {}, "formula with no saved value"),
        ([["Question", "Answer as"], [PIER, "poem"]], {}, "row 2: .* one of text, yes_no"),
        (TWO, {"sheet": "Other"}, "no sheet 'other'. Found: Sheet"),
        (TWO, {"question_column": "Ask"}, "named `Ask`. Found: Key"),
        (TWO, {"question_column": "B", "id_column": "Ref"}, "--id-column: there is no `Ref`"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_cause_and_the_flag(book, rows, flags, message):
    with pytest.raises(InputError, match=message):
        read(book(Sheet=rows), **flags)


def test_flags_choose_by_header_or_letter(book, tmp_path):
    path = book(
        Sheet=[["Survey"], TWO[0], ["C"], TWO[1]], Cover=[["Read me", "Fill in every row."]]
    )
    assert read(path, question_column="question (english)", id_column="A") == [("k", PIER)]
    assert read(path, sheet="Sheet", question_column="C", id_column="none") == [(0, TWO[1][2])]
    (tmp_path / "q.jsonl").write_text(json.dumps({"id": 1, "question": "A?", "k": "x", "q": "B?"}))
    assert read(tmp_path / "q.jsonl", question_column="q", id_column="k") == [("x", "B?")]


def test_validate_and_eval_take_the_flags(book, tmp_path):
    path = str(book(Sheet=[[*TWO[0], "Answer"], [*TWO[1], "Ann"]]))
    run = save_run(tmp_path / "run", [answered("k", PIER, [Claim(text="Ann.")], [])])
    export_run(Run(run), "csv", str(tmp_path / "a.csv"))
    for words in (["eval", run], ["validate", str(tmp_path / "a.csv"), "--format", "csv"]):
        words += ["--questions", path]
        assert "--question-column" in str(CliRunner().invoke(app, words).exception)
        result = CliRunner().invoke(app, [*words, "--question-column", "B", "--id-column", "Key"])
        assert result.exit_code == 0


def test_a_question_says_how_it_is_to_be_answered(tmp_path):
    (tmp_path / "q.csv").write_text(
        "Question,Answer as,Within,Answer instructions\n"
        f'{FERRY},Yes/No,"ships/*; Smith, J.pdf",Be brief.\n'
        f'{BERTH}, Number ,"[""a"", 7]",\n{PIER},,,\n'
    )
    assert [
        (each.answer_as, each.within, each.answer_instructions)
        for each in read_questions(tmp_path / "q.csv")
    ] == [
        ("yes_no", ("ships/*", "Smith, J.pdf"), "Be brief."),
        ("number", ("a", "7"), ""),
        (None, (), ""),
    ]


@pytest.mark.parametrize("source", ['"Yes,No,N/A"', "'My lists'!$A$1:$A$2", "Replies"])
def test_a_yes_no_drop_down_asks_for_yes_or_no(book, source):
    def change(sheet):
        lists = sheet.parent.create_sheet("My lists")
        lists["A1"], lists["A2"] = "Ja", "Nein"
        sheet.parent.defined_names.add(DefinedName("Replies", attr_text="'My lists'!$A:$A"))
        sheet.add_data_validation(DataValidation("list", formula1=source, sqref="B2:B5"))

    rows = [["Question", "Supplier", "answer_as"], [LOGS], ["Where needed, do you log?"]]
    rows += [[FERRY, None, "text"], ["Describe the pier."], [FERRY]]
    found = [each.answer_as for each in read_questions(book(change, Sheet=rows))]
    assert found == ["yes_no", "yes_no", "text", None, None]


def test_a_workbook_keeps_the_hash_that_its_stored_runs_have(book):
    def change(sheet):
        sheet.add_data_validation(DataValidation("list", formula1='"Yes,No"', sqref="C2:C3"))
        sheet["D2"].number_format, sheet["B2"].font = "0%", Font(bold=True)

    rows = [["No.", "Question", "Answer", "Weight", "Due", "within"]]
    rows += [[1, FERRY, None, 0.5, datetime.date(2026, 1, 2)], [2, PIER, "Ann", 2]]
    assert (
        check_questions(book(change, Sheet=rows)).hash
        == "706089ba7fe97f1b67199de52ecd51db60efbd80bfef48ced6ffad7368ad2269"
    )


def test_raised_and_struck_text_changes_no_number(book):
    raised = TextBlock(InlineFont(vertAlign="superscript"), "6")
    struck = TextBlock(InlineFont(strike=True), "30")
    question = CellRichText("Are 10", raised, " logs kept for ", struck, "45 days?")
    [asked] = read_questions(book(Sheet=[["Question"], [question]]))
    assert asked.text == "Are 10^6 logs kept for 45 days?"
