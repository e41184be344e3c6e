"""A file's bytes to its title and text, page by page."""

import io
import logging
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

MAX_DOCUMENT_BYTES = 256 * 2**20
# What programs put in when the author gave none.
_DEFAULT_TITLE = re.compile(
    r"untitled([ -]?(document|presentation|\d+))?|(word )?document ?\d*|(book|slide) ?1"
    r"|(powerpoint )?presentation ?\d*|microsoft (word|excel|powerpoint) - .*"
    r"|.*\.(docx?|xlsx?|pptx?|rtf|odt|pdf|indd|dvi)",
    re.IGNORECASE,
)


class UnreadableError(Exception):
    """This document is left out of the index. The message is the reason."""


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    # Each page's number, if the format has pages, and its text.
    pages: list[tuple[int | None, str]]
    # Names a part that could not be read.
    omission: str | None = None


def read_document(name: str, data: bytes) -> Document:
    path = PurePosixPath(name)
    try:
        document = READERS[path.suffix.lower()](data)
    except UnreadableError:
        raise
    except Exception as error:  # Parsers meet a damaged file with errors of every type.
        raise UnreadableError(f"damaged, or not a {path.suffix} file ({error})") from None
    if not any(text.strip() for _, text in document.pages):
        raise UnreadableError("it has no text")
    return Document(document.title.strip() or path.stem, document.pages, document.omission)


def _read_text(data: bytes) -> Document:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise UnreadableError("not UTF-8: save it with that encoding") from None
    if "\0" in text:
        raise UnreadableError("not UTF-8: save it with that encoding")
    return Document("", [(None, text)])


def _read_markdown(data: bytes) -> Document:
    text = _read_text(data).pages[0][1].strip()
    title = ""
    if front := re.match(r"---\n(\w[\w-]*:.*?)\n---(\n|$)", text, re.DOTALL):
        named = re.search(r"^title:(.*)", front[1], re.MULTILINE)
        title, text = named[1].strip(" \"'") if named else "", text[front.end() :].strip()
    if not title and (heading := re.match(r"# +(.+)\n\s*", text)):
        title, text = heading[1], text[heading.end() :]
    return Document(title, [(None, text)])


_HTML_BLOCKS = (
    "address article aside blockquote br caption dd details div dt figcaption footer h1 h2 h3 h4 "
    "h5 h6 header hr li main ol p pre section summary table tr ul"
)


def _read_html(data: bytes) -> Document:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(data, "lxml")
    # First, because a drawing has a <title> too.
    for drawing in page.select("svg"):
        drawing.extract()
    heading = page.title or page.h1
    title = heading.get_text() if heading else ""
    for unseen in page.select("head, script, style, noscript, template, nav, [hidden]"):
        unseen.extract()
    # In HTML only blocks break lines, so mark them before the source's own spacing is collapsed.
    for block in page.find_all(_HTML_BLOCKS.split()):
        block.insert(0, "\0")
        block.append("\0")
    for cell in page.find_all(["td", "th"]):
        # An empty first cell is marked, so that its bar stays and the columns line up.
        if not cell.find_previous_sibling(["td", "th"]) and not _words(cell.get_text()):
            cell.string = "\1"
        cell.append(" | ")
    lines = (_words(block).strip("| ") for block in page.get_text().split("\0"))
    blocks = (_words(line.replace("\1", "")) for line in lines if line.strip("\1| "))
    return Document(_own_title(_words(title)), [(None, "\n\n".join(blocks))])


def _words(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())


def _own_title(title: str) -> str:
    return "" if _DEFAULT_TITLE.fullmatch(title.strip()) else title


def _read_pdf(data: bytes) -> Document:
    from pypdf import PdfReader

    # pypdf logs every flaw that it works around.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise UnreadableError("it is protected by a password")
    pages: list[tuple[int | None, str]] = []
    scanned = []
    for number, page in enumerate(reader.pages, 1):
        # A PDF's line ends are layout, not the ends of sentences.
        if text := " ".join(page.extract_text().replace("-\n", "-").split()):
            pages.append((number, text))
        elif len(page.images):
            scanned.append(str(number))
    if not pages:
        raise UnreadableError("it has no text layer: if it is a scan, run OCR on it first")
    title = str(reader.metadata.title or "") if reader.metadata else ""
    omission = f"no text layer on page {', '.join(scanned)}; the rest is indexed"
    return Document(_own_title(title), pages, omission if scanned else None)


def _read_word(data: bytes) -> Document:
    """Walks the XML, since python-docx's paragraphs omit text boxes and tracked insertions."""
    import docx
    from lxml import etree

    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > (
        4 * MAX_DOCUMENT_BYTES
    ):
        raise UnreadableError(f"it unpacks to over {4 * MAX_DOCUMENT_BYTES >> 20} MB")
    document = docx.Document(io.BytesIO(data))
    marks = {"br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-", "tc": "| ", "tr": "\n\n"}
    pages: list[list[str]] = [[]]
    rows_open, row_turned_page = 0, False
    walk = etree.iterwalk(document.element.body, events=("start", "end"), tag="{*}*")
    for event, element in walk:
        tag = element.tag.rpartition("}")[2]
        if event == "start":
            if tag in ("Fallback", "moveFrom"):  # Both repeat text that is also elsewhere.
                walk.skip_subtree()
            elif tag == "tr":
                rows_open, row_turned_page = rows_open + 1, False
        elif tag == "t":
            pages[-1].append(element.text or "")
        elif tag == "p":
            pages[-1].append(" " if rows_open else "\n\n")
        elif tag == "lastRenderedPageBreak":
            # Word notes where its pages began when it saved, in every cell of a row.
            if not (rows_open and row_turned_page):
                pages.append([])
            row_turned_page = True
        elif tag in marks:
            pages[-1].append(marks[tag])
            rows_open -= tag == "tr"
    paged = len(pages) > 1
    title = document.core_properties.title
    return Document(
        _own_title(title),
        [(number if paged else None, "".join(page)) for number, page in enumerate(pages, 1)],
    )


READERS: dict[str, Callable[[bytes], Document]] = {
    ".txt": _read_text,
    ".text": _read_text,
    ".rst": _read_text,
    ".md": _read_markdown,
    ".markdown": _read_markdown,
    ".html": _read_html,
    ".htm": _read_html,
    ".pdf": _read_pdf,
    ".docx": _read_word,
}
