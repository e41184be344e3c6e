import datetime
import io
import zipfile
from pathlib import Path

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from ragenta.workers.io.documents import office
from tests.search.documents import cut, text_of, word

# Saved by LibreOffice from fees.fodt and deck.fodp, which are beside them.
SAVED = Path(__file__).parents[3] / "fixtures" / "office"


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("ending", ["docx", "doc", "odt", "rtf"])
def test_a_text_document_says_what_its_page_says(ending):
    assert text_of(f"a.{ending}", (SAVED / f"fees.{ending}").read_bytes()) == (
        "The tank holds 10^6 litres. The fee is 45 pounds.^1\n^1 Half for members."
    )


@pytest.mark.parametrize("ending", ["pptx", "odp"])
def test_a_slide_is_a_page_and_a_hidden_one_stays_out(ending):
    assert cut(f"a.{ending}", (SAVED / f"deck.{ending}").read_bytes()).chunks == [
        (1, "It holds 10^6 litres.", "The tank"),
        (3, "A slide with no title.", ""),
    ]


def test_word_has_pages_only_where_word_noted_them():
    assert [chunk[:2] for chunk in cut("a.docx", word("One.", "Two.")).chunks] == [
        (1, "One."),
        (2, "Two."),
    ]
    alone = cut("in/Plan B.docx", word("One."))
    assert (alone.title, alone.chunks) == ("Plan B", [(None, "One.", "")])


def test_a_sentence_over_a_word_page_stays_whole():
    document = docx.Document()
    paragraph = document.add_paragraph("One. Notice is ")
    run = paragraph.add_run("ten weeks. Two.")
    run.element.insert(0, docx.oxml.OxmlElement("w:lastRenderedPageBreak"))
    assert [chunk[:2] for chunk in cut("a.docx", saved(document)).chunks] == [
        (1, "One. Notice is ten weeks."),
        (2, "Two."),
    ]


def test_words_styles_and_bold_lines():
    document = docx.Document()
    document.styles.add_style("Raised", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    document.styles.add_style("Draft", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    document.sections[0].header.paragraphs[0].text = "Internal"
    document.add_heading("Fares")
    document.add_paragraph().add_run("Children").bold = True
    document.add_paragraph("Not printed.", "Draft")
    paragraph = document.add_paragraph("It costs 250")
    paragraph.add_run("1", "Raised")
    paragraph.add_run(" a year.", "Emphasis")
    assert cut("a.docx", saved(document)).chunks == [
        (None, "It costs 250^1 a year.", "Fares > Children")
    ]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_workbook_is_read_as_it_is_shown(monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr(office, "FREE_MARKUP_TAGS", -(10**6))
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Piers"
    rows = [
        ["Fees in thousands"],
        [],
        ["Island", "Discount", "Since"],
        ["Skarra", 0.15, datetime.date(1953, 5, 4)],
        [None, 0.2, None],
        [],
        ["Boat", "Deposit"],
        ["Kayak", 60],
    ]
    for row in rows:
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    sheet["B4"].number_format = sheet["B5"].number_format = "0%"
    sheet["C4"].number_format = "yyyy-mm-dd"
    book.create_sheet("Draft").append(["Not", "shown"])
    book["Draft"].sheet_state = "hidden"
    (chunk,) = cut("a.xlsx", saved(book)).chunks
    assert chunk.section == "Piers"
    assert chunk.text == (
        "Fees in thousands\n| Island | Discount | Since |\n| --- | --- | --- |\n"
        "| Skarra | 15% | 1953-05-04 |\n| Skarra | 20% |  |\n\n"
        "| Boat | Deposit |\n| --- | --- |\n| Kayak | 60 |"
    )


def test_a_formula_with_no_value_is_listed():
    book = openpyxl.Workbook()
    for row in (["Item", "Price"], ["Rope", 4], ["Total", "=B2"]):
        book.active.append(row)
    assert "no saved value" in cut("a.xlsx", saved(book)).problem


@pytest.mark.parametrize("content", [b" " * 20_000_000, b"<a/>" * 400_000], ids=["bytes", "tags"])
def test_a_file_that_unpacks_too_far_is_refused(content):
    with zipfile.ZipFile(stream := io.BytesIO(word("Text.")), "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr("word/more.xml", content)
    assert "unpacks to" in cut("a.docx", stream.getvalue()).problem


@pytest.mark.parametrize(
    ("middle", "text"),
    [
        ("<w:r><w:noBreakHyphen/></w:r>", "10-20"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>', "10±20"),
        ('<w:r><w:sym w:font="Symbol" w:char="F03C"/></w:r>', "10<20"),
        ('<w:r><w:sym w:font="Webdings" w:char="F034"/></w:r>', "10 20"),
        ("<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:r><w:tab/></w:r>", "10 20"),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/>'
            '<w:listEntry w:val=" or "/><w:listEntry w:val=" to "/></w:ddList></w:ffData>'
            '</w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>',
            "10 to 20",
        ),
    ],
)
def test_what_stands_between_two_numbers_in_word_is_kept(middle, text):
    document = docx.Document()
    runs = f"<w:r><w:t>10</w:t></w:r>{middle}<w:r><w:t>20</w:t></w:r>"
    paragraph = docx.oxml.parse_xml(f"<w:p {docx.oxml.ns.nsdecls('w')}>{runs}</w:p>")
    document.element.body.insert(0, paragraph)
    assert text_of("a.docx", saved(document)) == text


def test_a_workbooks_struck_and_raised_text():
    book = openpyxl.Workbook()
    raised = TextBlock(InlineFont(vertAlign="superscript"), "1")
    price = CellRichText(TextBlock(InlineFont(sz=11), "250"), raised)
    for row in (["Item", "Was", "Price"], ["Rope", 30, price], ["Oar", 8, 9]):
        book.active.append(row)
    book.active["B2"].font = openpyxl.styles.Font(strike=True)
    assert "| Rope |  | 250^1 |" in text_of("a.xlsx", saved(book))
    # The first run of a cell has the cell's own font.
    book.active["B2"] = CellRichText("30", TextBlock(InlineFont(sz=11), "45"))
    assert "| Rope | 45 | 250^1 |" in text_of("a.xlsx", saved(book))


@pytest.mark.parametrize("as_table", [False, True])
def test_rows_that_a_filter_hides_are_read(as_table):
    book = openpyxl.Workbook()
    sheet = owner = book.active
    for row in (["Item", "Price"], ["Rope", 30], ["Oar", 8], ["Secret", 9]):
        sheet.append(row)
    if as_table:
        sheet.add_table(owner := openpyxl.worksheet.table.Table(displayName="T", ref="A1:B3"))
    filters = openpyxl.worksheet.filters.AutoFilter("A1:B3")
    filters.add_filter_column(0, ["Rope"])
    setattr(owner, "autoFilter" if as_table else "auto_filter", filters)
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[4].hidden = True
    assert text_of("a.xlsx", saved(book)).endswith("| Rope | 30 |\n| Oar | 8 |")


def test_a_large_workbook_is_read_as_it_is_shown(monkeypatch):
    monkeypatch.setattr(office, "FREE_MARKUP_TAGS", -(10**6))
    book = openpyxl.Workbook()
    sheet = book.active
    raised = CellRichText("250", TextBlock(InlineFont(vertAlign="superscript"), "1"))
    sheet.append(["Kind", "Item", "Cost", "Was", "Price"])
    sheet.append(["Gear", "Rope", 1, 30, raised])
    sheet.append([None, "Secret", 2, 3, 4])
    sheet.append([None, "Oar", 5, 8, 9])
    sheet.append(["Food", "Tea", 1, 6, 7])
    sheet.merge_cells("A2:A4")
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["C"].hidden = True
    sheet["D2"].font = openpyxl.styles.Font(strike=True)
    assert text_of("a.xlsx", saved(book)).endswith(
        "| Gear | Rope |  | 250^1 |\n| Gear | Oar | 8 | 9 |\n| Food | Tea | 6 | 7 |"
    )
