import pytest

from ragenta.workers.io.corpus.formats import UnreadableError, read_document
from tests.search.documents import pdf, word


def pages(name, data):
    return [(number, " ".join(text.split())) for number, text in read_document(name, data).pages]


def test_a_pdf_keeps_its_page_numbers_and_names_its_scans():
    data = pdf("A sentence on\ntwo lines.", None, "", "The end.", title="Report")
    document = read_document("a.PDF", data)
    assert document.pages == [(1, "A sentence on two lines."), (4, "The end.")]
    assert document.title == "Report"
    assert "page 2;" in document.omission


def test_word_has_pages_only_where_word_noted_them():
    assert pages("a.docx", word("One.", "Two.", table=["Oslo", "700"])) == [
        (1, "One."),
        (2, "Two. Oslo | 700 |"),
    ]
    assert pages("a.docx", word("One.")) == [(None, "One.")]
    assert read_document("in/Plan B.docx", word("One.")).title == "Plan B"


def test_html_is_what_a_reader_sees():
    page = """<head><meta charset="iso-8859-1"><title>Caf&eacute;</title><style>p {}</style></head>
    <nav>Home</nav><h1>Menu</h1><p>Cr\xe8me <b>br\xfb</b>l\xe9e
    is sweet.</p><script>hidden()</script><!-- note --><table><tr><td>Tea<td>3</table>"""
    document = read_document("a.html", page.encode("latin-1"))
    assert document.title == "Café"
    assert document.pages == [(None, "Menu\n\nCrème brûlée is sweet.\n\nTea | 3")]


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("\ufeff# Tides\r\n\r\nThey rise.\r\n", "Tides", "They rise."),
        ('---\ntitle: "Tides"\ntags: sea\n---\nThey rise.', "Tides", "They rise."),
        ("# Only a heading", "notes", "# Only a heading"),
        ("---\nA rule above.\n---\nMore.", "notes", "---\nA rule above.\n---\nMore."),
    ],
)
def test_markdown_titles(text, title, body):
    document = read_document("notes.md", text.encode())
    assert (document.title, document.pages) == (title, [(None, body)])


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("scan.pdf", pdf(None), "run OCR"),
        ("locked.pdf", pdf("Secret.", password="x"), "password"),
        ("cut.pdf", pdf("Text.")[:300], "damaged"),
        ("old.docx", b"\xd0\xcf\x11\xe0", "damaged, or not a .docx"),
        ("latin.txt", "café".encode("latin-1"), "not UTF-8"),
        ("wide.txt", "cafe".encode("utf-16-le"), "not UTF-8"),
        ("empty.md", b" \n", "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_give_their_reason(name, data, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_document(name, data)


def test_an_empty_first_cell_keeps_its_column():
    rows = "<tr><th><p></p><th>Adult<th>Child<tr><td>Single<td>9<td>4<tr><td><td>"
    document = read_document("a.html", f"<table>{rows}</table>".encode())
    assert document.pages == [(None, "| Adult | Child\n\nSingle | 9 | 4")]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.html", b"<body><svg><title>Search icon</title></svg><h1>Fares</h1>"),
        ("Fares.pdf", pdf("Nine.", title="Microsoft Word - Document1")),
        ("Fares.pdf", pdf("Nine.", title="draft3.indd")),
    ],
    ids=["svg", "word", "file"],
)
def test_a_title_that_no_author_gave_is_not_used(name, data):
    assert read_document(name, data).title == "Fares"
