"""The readers: PDF pages a second on one core, and peak memory while a large file is indexed.

    python -m benchmarks.reading [--pdfs FOLDER] [--only NAME...]

Time is the process's own CPU time, for reading alone. Without FOLDER the PDF is made up. The large
files are made up too. Each is indexed for keyword search in a process of its own, with the default
embedder's tokenizer and no model.
"""

import argparse
import asyncio
import io
import random
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pypdfium2

from ragenta.workers.io.documents import read_document

WORDS = "the harbour ferry of a pier was built and keeps its fees for each season by rule".split()  # noqa: SIM905
ROUNDS = 5


def sentences(count: int) -> Iterator[str]:
    for number in range(count):
        yield " ".join(random.choices(WORDS, k=14)).capitalize() + f" in {number}."


def rows(count: int) -> Iterator[list[str]]:
    yield ["Depot", "Staff", "Wagons", "Budget"]
    for number in range(count):
        yield [f"Depot {number}", *(str(random.randrange(10**size)) for size in (2, 3, 6))]


def write_pdf(path: Path, pages: int) -> None:
    """Each page has 35 lines of text and a table of 16 rows."""
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path))
    for _ in range(pages):
        canvas.setFontSize(10)
        for line, sentence in enumerate(sentences(35)):
            canvas.drawString(60, 780 - 12 * line, sentence)
        for line, row in enumerate(rows(15)):
            for column, cell in enumerate(row):
                canvas.drawRightString(140 + 110 * column, 320 - 15 * line, cell)
        canvas.showPage()
    canvas.save()


def write_word(path: Path, paragraphs: int) -> None:
    import docx

    docx.Document().save(empty := io.BytesIO())
    style = '<w:rPr><w:rFonts w:ascii="Arial"/><w:sz w:val="22"/></w:rPr>'
    body = "".join(f"<w:p><w:r>{style}<w:t>{s}</w:t></w:r></w:p>" for s in sentences(paragraphs))
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"<w:body>", f"<w:body>{body}".encode()))


def write_workbook(path: Path, count: int) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Depots")
    for row in rows(count):
        sheet.append([int(cell) if cell.isdigit() else cell for cell in row])
    book.save(path)


def html_table(count: int) -> str:
    lines = ("<tr><td>" + "</td><td>".join(row) + "</td></tr>" for row in rows(count))
    return "<table>" + "\n".join(lines) + "</table>"


LARGE_FILES: dict[str, Callable[[Path], object]] = {
    "book.txt": lambda path: path.write_text(" ".join(sentences(510_000))),
    "book.md": lambda path: path.write_text("\n\n".join(sentences(125_000))),
    "table.html": lambda path: path.write_text(html_table(150_000)),
    "table.csv": lambda path: path.write_text("\n".join(map(",".join, rows(380_000)))),
    "report.pdf": lambda path: write_pdf(path, 2_000),
    "report.docx": lambda path: write_word(path, 50_000),
    "small.xlsx": lambda path: write_workbook(path, 55_000),
    "large.xlsx": lambda path: write_workbook(path, 200_000),
}


def pages_a_second(paths: list[Path]) -> float:
    files = [path.read_bytes() for path in paths]
    pages = sum(len(pypdfium2.PdfDocument(data)) for data in files)
    read_document("first.pdf", files[0])
    began = time.process_time()
    for data in files * ROUNDS:
        read_document("timed.pdf", data)
    return pages * ROUNDS / (time.process_time() - began)


def index(path: Path) -> tuple[str, float]:
    """What became of the file, and this process's peak memory in MB."""
    from ragenta.schemas.errors import InputError
    from ragenta.schemas.settings import Settings
    from ragenta.tasks.indexing.update import Update
    from ragenta.workers.search.opening import open_backends

    settings = Settings(corpus=str(path), index=f"{path}.index", alpha=0)
    try:
        report = asyncio.run(Update(settings, None, open_backends(settings)).run())
        outcome = f"{report.written:,}"
    except InputError as error:
        outcome = str(error).splitlines()[-1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return outcome, peak / (1e6 if sys.platform == "darwin" else 1e3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pdfs", type=Path)
    parser.add_argument("--only", nargs="*", choices=LARGE_FILES, default=LARGE_FILES)
    arguments = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        if not arguments.pdfs:
            write_pdf(Path(folder, "timed.pdf"), 40)
        rate = pages_a_second(sorted(Path(arguments.pdfs or folder).glob("*.pdf")))
        print(f"PDF pages a second: {rate:.0f}\n")
        print("| File | Size, MB | Chunks | Peak, MB | Allowed, MB |\n" + "| --- " * 5 + "|")
        for name in arguments.only:
            LARGE_FILES[name](path := Path(folder, name))
            # A forked process would count this one's memory as its own.
            with ProcessPoolExecutor(1, get_context("forkserver")) as process:
                outcome, peak = process.submit(index, path).result()
            size = path.stat().st_size / 1e6
            cells = name, f"{size:.1f}", outcome, f"{peak:,.0f}", f"{400 + 15 * size:,.0f}"
            print("|", " | ".join(cells), "|", flush=True)
