"""Reads PDF files. PDFium gives the characters and lines, and their places give the structure."""

import re
import threading
import zlib
from collections import defaultdict
from contextlib import closing, suppress

import pypdfium2 as pdfium

from ragenta.workers.io.documents.blocks import Document, UnreadableError
from ragenta.workers.io.documents.packages import check_unpacked
from ragenta.workers.io.documents.pdf.characters import Characters
from ragenta.workers.io.documents.pdf.drawings import read_annotations, read_drawings
from ragenta.workers.io.documents.pdf.layout import lay_out
from ragenta.workers.io.documents.pdf.ocr import recognize
from ragenta.workers.io.documents.pdf.page import Page
from ragenta.workers.io.documents.pdf.pieces import join_words

# PDFium may be used by only one thread at a time, even for different files.
_LOCK = threading.Lock()
# A page with less text than this, and a picture over this share of it, is a scan with a stamp.
_STAMP_CHARACTERS, _SCANNED_SHARE = 300, 0.35


def read_pdf(data: bytes) -> Document:
    _check_streams(data)
    pages = []
    unread: defaultdict[str, list[str]] = defaultdict(list)
    with _LOCK, closing(_open(data)) as pdf:
        title = pdf.get_metadata_value("Title")
        for number in range(1, len(pdf) + 1):
            page, problem = _read_page(pdf, number)
            pages.append(page)
            if problem:
                unread[problem].append(str(number))
    blocks = lay_out(pages)
    omission = "; ".join(f"page {', '.join(numbers)} {why}" for why, numbers in unread.items())
    if omission and not blocks:
        raise UnreadableError(omission)
    return Document(blocks, title, f"{omission}; the rest is indexed" if omission else None)


def _check_streams(data: bytes) -> None:
    """PDFium unpacks a page's drawing whole, however large it is. Pictures are left packed."""
    for found in re.finditer(rb"stream\r?\n(?=x)", data):
        described = data[max(found.start() - 1000, 0) : found.start()].rpartition(b" obj")[2]
        if not re.search(rb"/Image\b|/EmbeddedFile", described):
            stream, size, position = zlib.decompressobj(), 0, found.end()
            with suppress(zlib.error):
                while not stream.eof and position < len(data):
                    size += len(stream.decompress(data[position : position + 4096]))
                    position += 4096
                    check_unpacked(size, len(data))


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableError("it is protected by a password") from None
        raise
    if pdf.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
        pdf.close()
        raise UnreadableError("it is an XFA form: print it to a PDF first")
    pdf.init_forms()
    return pdf


def _read_page(pdf: pdfium.PdfDocument, number: int) -> tuple[Page, str | None]:
    """The page, and why some of it could not be read."""
    try:
        source = pdf[number - 1]
    except pdfium.PdfiumError:
        return Page(0, 0), "is damaged"
    with closing(source):
        page, need = _text_layer(source)
        if not need:
            return page, None
        try:
            if recognized := recognize(source):
                with closing(pdfium.PdfDocument(recognized)) as copy:
                    read = _text_layer(copy[0])[0]
                # What the file itself holds is exact, so OCR has to add to it to take its place.
                if _letters(read) > 1.1 * _letters(page):
                    return read, None
        except UnreadableError as error:
            return page, f"{need}, and {error}"
        return page, None if page.pieces else f"{need}, and Tesseract found no words on it"


def _letters(page: Page) -> int:
    return sum(len(piece.text) for piece in page.pieces)


def _text_layer(source: pdfium.PdfPage) -> tuple[Page, str | None]:
    """The text that the file holds for a page, and why the page needs OCR, if it does."""
    characters = Characters(source)
    box = characters.upright.box(*source.get_bbox())
    drawings = read_drawings(source, characters.upright)
    scanned = characters.are_invisible()
    page = Page(box[1], box[3], [], drawings.horizontal, drawings.vertical, scanned)
    if characters.are_unmapped():
        return page, "has a font with no text map"
    values, strikes = read_annotations(source, characters.upright)
    words = characters.words(box, strikes + page.horizontal, drawings.backgrounds, scanned)
    page.pieces = [*join_words(words, page.vertical), *values]
    covered = drawings.picture_area / max((box[2] - box[0]) * (box[3] - box[1]), 1)
    if _letters(page) < _STAMP_CHARACTERS and covered > _SCANNED_SHARE and not scanned:
        return page, "is a scan"
    # Letters may also be drawn as shapes.
    is_picture = not page.pieces and (drawings.picture_area or drawings.paths > 100)
    return page, "is a picture" if is_picture else None
