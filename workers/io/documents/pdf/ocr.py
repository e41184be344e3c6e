"""Reads a picture of a page with Tesseract, where that is installed."""

import functools
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pypdfium2 as pdfium

from ragenta.workers.io.documents.blocks import UnreadableError

_INSTALL = {"darwin": "brew install tesseract", "win32": "winget install UB-Mannheim.TesseractOCR"}
_DOTS_AN_INCH, _MOST_PIXELS = 300, 12_000_000
_MOST_LANGUAGES = 4
_SECONDS = 300
# Of 100. Below it, what was read is a photograph, handwriting or another script.
_LEAST_CONFIDENCE = 55


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def recognize(page: pdfium.PdfPage) -> bytes | None:
    """A PDF of one page that holds the words where they stand, or None if there are none."""
    if not has_tesseract():
        command = _INSTALL.get(sys.platform, "apt install tesseract-ocr")
        raise UnreadableError(f"reading it needs Tesseract (`{command}`)")
    scale = min(_DOTS_AN_INCH / 72, math.sqrt(_MOST_PIXELS / math.prod(page.get_size())))
    pixels = page.render(scale, grayscale=True).to_numpy()
    picture = b"P5 %d %d 255\n" % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "page")
        options = ["--psm", "1", "--dpi", str(round(scale * 72)), "-l", _languages()]
        _tesseract("stdin", str(out), *options, "-c", "textonly_pdf=1", "pdf", "tsv", given=picture)
        rows = [
            line.split("\t") for line in out.with_suffix(".tsv").read_text("utf-8").splitlines()
        ]
        scores = [float(row[10]) for row in rows[1:] if row[-1].strip() and len(row) == 12]
        if not scores:
            return None
        if sum(scores) < _LEAST_CONFIDENCE * len(scores):
            raise UnreadableError("Tesseract could not make out its words")
        return out.with_suffix(".pdf").read_bytes()


@functools.cache
def _languages() -> str:
    """Those that are installed, unless they are so many that nobody chose them."""
    installed = sorted(set(_tesseract("--list-langs").splitlines()[1:]) - {"osd"})
    return "+".join(installed) if 0 < len(installed) <= _MOST_LANGUAGES else "eng"


def _tesseract(*arguments: str, given: bytes = b"") -> str:
    try:
        return subprocess.run(
            ["tesseract", *arguments],
            input=given,
            capture_output=True,
            check=True,
            timeout=_SECONDS,
            # Its own threads slow it down when several documents are read at once.
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError) as error:
        raise UnreadableError(f"Tesseract failed ({type(error).__name__})") from None
