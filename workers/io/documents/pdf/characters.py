"""The words that can be seen on a page, from PDFium's characters."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ragenta.workers.io.documents.pdf.drawings import Box, Upright, color
from ragenta.workers.io.documents.pdf.page import Piece, Rule

_BOLD = re.compile(rb"bold|black|heavy|demi|cmbx|-medi\b|-medi$|[.-]bd?$", re.IGNORECASE)
_MONOSPACED = re.compile(rb"mono(?!type)|courier|consol|menlo|cmtt|nimbusmon", re.IGNORECASE)
_NO_LETTER = re.compile("[\0\x01\x03-\x08\x0e-\x1f\ue000-\uefff\ufffd]")
# Browsers print ligatures with no letters attached. The letters around one say which it is.
_LIGATURES = [
    (re.compile(pattern, re.IGNORECASE), letters)
    for pattern, letters in (
        (
            r"(?<=\b[oea])\0(?=c|x|l|rm|dav)|(?<=su)\0(?=c|x)|(?<=di|ra)\0(?=c|n\b)|(?<=sta)\0(?=n)",
            "ffi",
        ),
        (r"(?<=\bo)\0(?=in|oad)|(?<=\b[ae])\0(?=uen|ict)|(?<=shu)\0(?=e)", "ffl"),
        (
            r"(?<=\b[aeo])\0|(?<=di|su|bu|co)\0(?=e|u)|(?<=[a-z])\0(?=s?(?![a-z]))|(?<=\bine|\buna)\0",
            "ff",
        ),
        (r"\0(?=[aouy]|e[cex]|edg|i[cgp])|(?<=ie)\0", "fl"),
        (r"\0(?=[a-z])", "fi"),
    )
]
# The same function, taking addresses, so that it can write straight into an array.
_loose_box = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
    ctypes.cast(raw.FPDFText_GetLooseCharBox, ctypes.c_void_p).value or 0
)


class _Style(NamedTuple):
    baseline: float
    size: float
    bold: bool
    monospaced: bool
    # Degrees from the page's other text.
    turn: float
    invisible: bool
    white: bool


class Characters:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._owner = page.get_textpage()
        self._page = self._owner.raw
        count = self._owner.count_chars()
        text = self._owner.get_text_range() if count else ""
        if len(text) != count:  # It leaves some characters out, and pairs surrogates.
            text = "\ufffe" * count
        self.text = re.sub("\ufffe", self._character, text)
        self._places = np.flatnonzero(
            ~np.char.isspace(np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "U1"))
        )
        self._sample = self._places[:: len(self._places) // 40 + 1].tolist()
        self._styles: dict[bytes, _Style] = {}
        self._fonts: dict[bytes, tuple[bool, bool]] = {}
        self.upright = Upright(self._main_angle())

    def _character(self, found: re.Match[str]) -> str:
        code = raw.FPDFText_GetUnicode(self._page, found.start())
        return "-" if code == 2 else chr(min(code, 0x10FFFF))  # 2 is a hyphen at a line's end.

    def _matrix(self, position: int) -> Any:
        raw.FPDFText_GetMatrix(self._page, position, matrix := raw.FS_MATRIX())
        return matrix

    def _main_angle(self) -> float:
        angles = [math.atan2(each.b, each.a) for each in map(self._matrix, self._sample)]
        quarters = [round(angle / (math.pi / 2)) for angle in angles]
        if not angles:
            return 0.0
        main = Counter(quarter % 4 for quarter in quarters).most_common(1)[0][0]
        tilts = [
            a - q * math.pi / 2 for a, q in zip(angles, quarters, strict=True) if q % 4 == main
        ]
        # A scan may be a little askew. Text that is more so is a watermark.
        return main * math.pi / 2 + median([tilt for tilt in tilts if abs(tilt) < 0.15] or [0])

    def are_unmapped(self) -> bool:
        """Whether the fonts do not say which letters their shapes are."""
        unknown = sum(bool(_NO_LETTER.match(self.text, each)) for each in self._sample)
        unmapped = sum(raw.FPDFText_HasUnicodeMapError(self._page, n) == 1 for n in self._sample)
        # With no map PDFium gives the font's own codes, which are often the letters after all.
        vowels = sum(map(self.text.count, "aeiou"))
        is_legible = vowels > 0.27 * len(re.findall(r"[^\s\d.,-]", self.text))
        return max(unknown, 0 if is_legible else unmapped) > 0.3 * len(self._sample)

    def are_invisible(self) -> bool:
        """As the text is that OCR lays over a scan."""
        return sum(self._style(each).invisible for each in self._sample) * 2 > len(self._sample)

    def words(
        self, page: Box, strikes: list[Rule], backgrounds: list[Box], scanned: bool
    ) -> Iterator[Piece]:
        """Words in the order of drawing. Each begins with a space if one was before it, or with a
        tab if it was only set apart on a page whose spaces are written out.

        A word is cut where its text is raised or lowered. Struck and hidden text is left out.
        """
        places = self._places
        left, top, right, bottom = self._boxes()
        seen = (right > page[0]) & (left < page[2]) & (bottom > page[1]) & (top < page[3])
        seen &= ~_struck(left, top, right, bottom, strikes)
        places, left, top, right, bottom = (a[seen] for a in (places, left, top, right, bottom))
        if not len(places):
            return
        height = (bottom - top)[1:]
        gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:])
        cuts = (
            (np.diff(places) > 1) | (gaps > 0.25 * height) | (abs(np.diff(bottom)) > 0.1 * height)
        )
        firsts = np.concatenate([[0], np.flatnonzero(cuts) + 1])
        lasts = np.concatenate([firsts[1:] - 1, [len(places) - 1]])
        lefts, rights = np.minimum.reduceat(left, firsts), np.maximum.reduceat(right, firsts)
        spaces = [found.start() for found in re.finditer(" ", self.text)]
        sample = spaces[:: len(spaces) // 20 + 1]
        writes_spaces = sum(not self._is_implied(each) for each in sample) * 5 > len(sample)
        end, edge = 0, 0.0
        for first, last, x0, x1, y in zip(
            *(a.tolist() for a in (places[firsts], places[lasts], lefts, rights, bottom[firsts])),
            strict=True,
        ):
            style = self._style(first)
            space = " " * any(map(str.isspace, self.text[end:first]))
            gap = abs(x0 - edge) / (style.size or 1)
            if space and not 0.05 < gap < 0.4 and self._is_implied(end):
                space = "" if gap < 0.4 else "\t" if writes_spaces else " "
            text, end, edge = space + self.text[first : last + 1], last + 1, x1
            is_watermark = 15 < style.turn % 90 < 75 and style.size > 20
            if (style.invisible and not scanned) or style.size < 1.5 or is_watermark:
                continue
            if style.white and not any(
                a <= x0 + 1 <= c and b <= y - 2 <= d for a, b, c, d in backgrounds
            ):
                continue
            turned = style.turn > 15
            baseline = y if turned else style.baseline
            yield Piece(_spelled(text), x0, x1, baseline, style.size, *style[2:4], turned)

    def _is_implied(self, position: int) -> bool:
        return raw.FPDFText_IsGenerated(self._page, position) == 1

    def _boxes(self) -> tuple[np.ndarray, ...]:
        boxes = np.zeros((len(self._places), 4), np.float32)
        page, start = ctypes.cast(self._page, ctypes.c_void_p).value, boxes.ctypes.data
        for row, place in enumerate(self._places.tolist()):
            _loose_box(page, place, start + 16 * row)
        x0, y0 = self.upright.point(boxes[:, 0], boxes[:, 1])
        x1, y1 = self.upright.point(boxes[:, 2], boxes[:, 3])
        return np.minimum(x0, x1), np.minimum(y0, y1), np.maximum(x0, x1), np.maximum(y0, y1)

    def _style(self, position: int) -> _Style:
        item = raw.FPDFText_GetTextObject(self._page, position)
        if style := self._styles.get(bytes(item)):
            return style
        matrix, x, y = self._matrix(position), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._page, position, x, y)
        turn = math.degrees(math.atan2(matrix.b, matrix.a) - self.upright.angle) % 360
        *shade, opacity = color(raw.FPDFText_GetFillColor, self._page, position)
        mode = raw.FPDFTextObj_GetTextRenderMode(item)
        is_filled = mode == raw.FPDF_TEXTRENDERMODE_FILL
        style = self._styles[bytes(item)] = _Style(
            self.upright.point(x.value, y.value)[1],
            abs(raw.FPDFText_GetFontSize(self._page, position)) * math.hypot(matrix.c, matrix.d),
            *self._font(raw.FPDFTextObj_GetFont(item)),
            turn=min(turn, 360 - turn),
            invisible=mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or (is_filled and not opacity),
            white=is_filled and min(shade) >= 250,
        )
        return style

    def _font(self, font: Any) -> tuple[bool, bool]:
        if bytes(font) not in self._fonts:
            raw.FPDFFont_GetBaseFontName(font, name := ctypes.create_string_buffer(256), 256)
            looks = bool(_BOLD.search(name.value)), bool(_MONOSPACED.search(name.value))
            self._fonts[bytes(font)] = looks
        return self._fonts[bytes(font)]


def _struck(left: Any, top: Any, right: Any, bottom: Any, rules: list[Rule]) -> np.ndarray:
    struck = np.zeros(len(left), bool)
    high, low = top + 0.35 * (bottom - top), top + 0.7 * (bottom - top)
    center = (left + right) / 2
    for rule in rules[:500]:
        under = (high < rule.at) & (rule.at < low) & (rule.start < center) & (center < rule.end)
        # A line that is much longer than its text belongs to a table or a chart.
        if under.any() and (right - left)[under].sum() > 0.65 * (rule.end - rule.start):
            struck |= under
    return struck


def _spelled(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    if "\0" in word:
        for pattern, letters in _LIGATURES:
            word = pattern.sub(letters, word)
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # A sign that cannot be read, such as a minus, must not vanish from its number.
    return re.sub("[\0-\x08\x0e-\x1f]", "\ufffd", word)
