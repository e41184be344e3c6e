"""Reads a file of any format into one structure: headings, paragraphs, lists, tables and code."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePosixPath

from ragenta.workers.io.documents.blocks import Document, Table, UnreadableError
from ragenta.workers.io.documents.captions import attach_captions

# For each reader, the endings that it takes. Its libraries load when it is first needed.
_READERS = {
    "plain.read_text": ".txt .text",
    "restructured.read_restructured_text": ".rst",
    "plain.read_markdown": ".md .markdown",
    "html.read_html": ".html .htm .xhtml",
    "pdf.read_pdf": ".pdf",
    "office.read_office": (
        ".docx .docm .dotx .doc .odt .rtf .pptx .pptm .ppsx .ppt .odp .xlsx .xlsm .xlsb .xls .ods"
    ),
    "delimited.read_delimited": ".csv .tsv",
    "epub.read_epub": ".epub",
    "mail.read_mail": ".eml",
    "mail.read_outlook": ".msg",
}
READERS = {ending: reader for reader, endings in _READERS.items() for ending in endings.split()}
# What programs put in when the author gave none.
_DEFAULT_TITLE = re.compile(
    r"\d{6,}[\d-]*|untitled([ -]?(document|presentation|\d+))?|(word )?document ?\d*"
    r"|(book|slide) ?1"
    r"|(powerpoint )?presentation ?\d*|microsoft (word|excel|powerpoint) - .*|\(anonymous\)"
    r"|.*\.(docx?|xlsx?|pptx?|rtf|odt|pdf|indd|dvi|html?)|about:blank",
    re.IGNORECASE,
)


def read_document(name: str, data: bytes) -> Document:
    """The document in a file's bytes, read by the ending of its name. Raises `UnreadableError`."""
    path = PurePosixPath(name)
    if path.suffix.lower() not in READERS:
        raise UnreadableError("not a kind of file that is read")
    module, function = READERS[path.suffix.lower()].split(".")
    read: Callable[[bytes], Document] = getattr(import_module(f"{__name__}.{module}"), function)
    try:
        document = read(data)
    except UnreadableError:
        raise
    except Exception as error:  # Parsers meet a damaged file with errors of every type.
        raise UnreadableError(f"damaged, or not a {path.suffix} file ({error})") from None
    if not any(isinstance(block, Table) or block.text.strip() for block in document.blocks):
        raise UnreadableError("it has no text")
    title = document.title.strip()
    document.title = path.stem if not title or _DEFAULT_TITLE.fullmatch(title) else title
    document.blocks = attach_captions(document.blocks)
    return document
