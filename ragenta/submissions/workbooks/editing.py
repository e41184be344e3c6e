"""Writes cells into a workbook's own XML.

A library that loads and saves a workbook drops what it does not model, such as shapes, some
drop-downs and formulas' saved values. Here, whatever is not written to is copied as it is.
"""

import re
import shutil
import zipfile
from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, BinaryIO, NamedTuple

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils import get_column_letter

from ragenta.schemas.errors import InputError
from ragenta.submissions.workbooks import wording
from ragenta.workers.io.cells import displayed
from ragenta.workers.io.inputs.workbook import Area
from ragenta.workers.storage.ownership import EXPORT_MARK

Element = Any

_STYLES, _WORKBOOK = "xl/styles.xml", "xl/workbook.xml"
_LAST_COLUMN = (1 << 14) - 1
# Wrapped in a narrower column, a comment would make its row as tall as the screen.
_WIDE = 20
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
# Excel reads _x000D_ as an escaped character.
_LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


class _Look(NamedTuple):
    """How a written cell differs from the style numbered `base`."""

    base: int
    wrapped: bool
    marked: bool
    quoted: bool
    unlocked: bool
    unformatted: bool


class WorkbookEditor:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parts: dict[str, Element] = {}
        self._styles: dict[_Look, int] = {}

    def sheet(self, part: str) -> "SheetEditor":
        return SheetEditor(self._part(part), self._style, self._shows)

    def save(self, stream: BinaryIO) -> None:
        sheets = (name for name in self._archive.namelist() if name.startswith("xl/worksheets/"))
        if any(_FORMULA.search(self._archive.read(name)) for name in sheets):
            self._recalculate_on_opening()
        with zipfile.ZipFile(stream, "w") as target:
            target.comment = EXPORT_MARK.encode()
            for part in self._archive.infolist():
                with target.open(copy(part), "w") as sink, self._archive.open(part) as original:
                    if part.filename in self._parts:
                        tree = self._parts[part.filename].getroottree()
                        tree.write(sink, encoding="UTF-8", xml_declaration=True, standalone=True)
                    else:
                        shutil.copyfileobj(original, sink)

    def _part(self, name: str) -> Element:
        if name not in self._parts:
            if name not in self._archive.namelist():
                raise InputError(f"The workbook has no {name}. Save it again as .xlsx.")
            with self._archive.open(name) as stream:
                parser = etree.XMLParser(resolve_entities=False)
                self._parts[name] = etree.parse(stream, parser).getroot()
        return self._parts[name]

    def _recalculate_on_opening(self) -> None:
        """A formula may count the answers, and its saved value is from before them."""
        book = self._part(_WORKBOOK)
        if book.find("{*}calcPr") is None:
            before = [*book.iterchildren(*(f"{{*}}{name}" for name in _BEFORE_CALCULATION))]
            before[-1].addnext(_new(book, "calcPr"))
        book.find("{*}calcPr").set("fullCalcOnLoad", "1")

    def _shows(self, style: int, number: float) -> bool:
        """Not if the style's format would show 36 as 3600%, 2019 as a date or 99.95 as 100."""
        styles = self._part(_STYLES)
        key = styles.find("{*}cellXfs")[style].get("numFmtId", "0")
        own = styles.find(f"{{*}}numFmts/{{*}}numFmt[@numFmtId='{int(key)}']")
        code = BUILTIN_FORMATS.get(int(key)) if own is None else own.get("formatCode")
        if not code or is_date_format(code):
            return False
        digits = re.findall(r"\d+(?:\.\d+)?", displayed(number, code).replace(",", ""))
        return code == "General" or [*map(float, digits)] == [abs(number)]

    def _style(self, look: _Look) -> int:
        """The number of a style with this look. It is added, so no other cell changes."""
        if not any(look[1:]):
            return look.base
        if look not in self._styles:
            formats = self._part(_STYLES).find("{*}cellXfs")
            style = deepcopy(formats[look.base])
            if look.wrapped:
                _child(style, "alignment", 0).set("wrapText", "1")
                style.set("applyAlignment", "1")
            if look.unlocked:
                _child(style, "protection", len(style.findall("{*}alignment"))).set("locked", "0")
                style.set("applyProtection", "1")
            if look.unformatted:
                style.attrib.update({"numFmtId": "0", "applyNumberFormat": "1"})
            if look.quoted:
                style.set("quotePrefix", "1")
            if look.marked:
                fills = self._part(_STYLES).find("{*}fills")
                fill = _new(fills, "fill")
                pattern = _child(fill, "patternFill", 0)
                pattern.set("patternType", "solid")
                _child(pattern, "fgColor", 0).set("rgb", wording.MARK_COLOUR)
                style.attrib.update({"fillId": str(_append(fills, fill)), "applyFill": "1"})
            self._styles[look] = _append(formats, style)
        return self._styles[look]


class SheetEditor:
    """Rows count from 1 and columns from 0. Only rows that exist can be written to."""

    def __init__(
        self, root: Element, style: Callable[[_Look], int], shows: Callable[[int, float], bool]
    ) -> None:
        self._root, self._style, self._shows = root, style, shows
        self._is_protected = root.find("{*}sheetProtection") is not None
        self._rows: dict[int, Element] = {}
        number = 0
        for row in root.iterfind("{*}sheetData/{*}row"):
            number = int(float(row.get("r", number + 1)))
            self._rows[number] = row

    def last_column(self, first_row: int) -> int:
        """The last one with anything in it, or a merge over it, from this row down."""
        merges = (Area.parse(each.get("ref")) for each in self._root.iter("{*}mergeCell"))
        # A merge across the whole sheet is a heading.
        last = [each.right for each in merges if each.bottom >= first_row and each.right < 1000]
        for row in (row for row in self._rows if row >= first_row):
            last.append(max((at for at, cell in self._cells(row).items() if len(cell)), default=0))
        return max(last)

    def content(self, row: int, column: int, shared_text: Callable[[int], str]) -> str:
        """What the cell stores, as text. A formula is "=", whatever it gives."""
        cell = self._cells(row).get(column)
        if cell is None or cell.find("{*}f") is not None:
            return "" if cell is None else "="
        text = "".join(cell.itertext()).strip()
        if text and cell.get("t") == "b":
            return str(text == "1")
        return shared_text(int(text)).strip() if text and cell.get("t") == "s" else text

    def is_hidden(self, column: int) -> bool:
        span = self._column(column)
        return span is not None and span.get("hidden") in ("1", "true")

    def write(self, row: int, column: int, value: str | float, like: int, marked: bool) -> None:
        """Writes a text or a value, never a formula, in the style of the row's cell `like`."""
        if column > _LAST_COLUMN:
            raise InputError("The sheet has no free column. Use --format csv.")
        parent, cells, text = self._rows[row], self._cells(row), str(value)
        base, quoted = self._style_at(row, like), text.startswith(wording.FORMULA_STARTS)
        wrapped = len(text.split()) > 1 and self._width(column) >= _WIDE
        unformatted = not isinstance(value, str | bool) and not self._shows(base, value)
        # Unlocked, or else a reviewer could not correct it.
        style = self._style(_Look(base, wrapped, marked, quoted, self._is_protected, unformatted))
        cell = _new(parent, "c", r=f"{get_column_letter(column + 1)}{row}", s=str(style))
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            content = _child(_child(cell, "is", 0), "t", 0)
            lines = value if wrapped else value.replace("\n", " · ")
            content.text = _LOOKS_ESCAPED.sub("_x005F_", wording.cell_text(lines))
            content.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        elif isinstance(value, bool):
            cell.set("t", "b")
            _child(cell, "v", 0).text = str(int(value))
        else:
            _child(cell, "v", 0).text = text
        if column in cells:
            parent.replace(cells[column], cell)
        else:
            parent.insert(sum(at < column for at in cells), cell)
            self._widen(parent, column)

    def make_room(self, row: int, texts: dict[int, str]) -> None:
        """Heightens the row for these columns' texts, unless its author chose its height."""
        element = self._rows[row]
        widths = {column: width for column in texts if (width := self._width(column)) >= _WIDE}
        needed = max((wording.height(texts[at], width) for at, width in widths.items()), default=0)
        is_fixed = element.get("customHeight") in ("1", "true")
        if not is_fixed and needed > float(element.get("ht", wording.LINE_POINTS)):
            element.set("ht", str(needed))

    def set_width(self, column: int, width: int) -> None:
        """Also shows the column, if it was hidden."""
        columns = _child(self._root, "cols", self._root.index(self._root.find("{*}sheetData")))
        number, span = column + 1, self._column(column)
        if span is not None:
            columns.remove(span)
            for first, last in (int(span.get("min")), column), (number + 1, int(span.get("max"))):
                if first <= last:
                    columns.append(deepcopy(span))
                    columns[-1].attrib.update({"min": str(first), "max": str(last)})
        own = {"min": number, "max": number, "width": width, "customWidth": 1}
        columns.append(_new(columns, "col", **{name: str(value) for name, value in own.items()}))
        columns[:] = sorted(columns, key=lambda each: int(each.get("min")))

    def _cells(self, row: int) -> dict[int, Element]:
        cells, column = {}, -1
        for cell in self._rows[row].iterfind("{*}c"):
            column = Area.parse(cell.get("r")).left if cell.get("r") else column + 1
            cells[column] = cell
        return cells

    def _column(self, column: int) -> Element | None:
        for span in self._root.iterfind("{*}cols/{*}col"):
            if int(span.get("min")) <= column + 1 <= int(span.get("max")):
                return span
        return None

    def _width(self, column: int) -> float:
        return 0 if (span := self._column(column)) is None else float(span.get("width", 0))

    def _style_at(self, row: int, column: int) -> int:
        """A cell that is not stored has the style of its row, or else of its column."""
        if (cell := self._cells(row).get(column)) is not None:
            return int(cell.get("s", 0))
        if self._rows[row].get("customFormat") in ("1", "true"):
            return int(self._rows[row].get("s", 0))
        return 0 if (span := self._column(column)) is None else int(span.get("style", 0))

    def _widen(self, row: Element, column: int) -> None:
        """Some readers trust the extent that a row and a sheet state."""
        row.attrib.pop("spans", None)
        extent = self._root.find("{*}dimension")
        if extent is not None and (area := Area.parse(extent.get("ref"))).right < column:
            start = extent.get("ref").partition(":")[0]
            extent.set("ref", f"{start}:{get_column_letter(column + 1)}{area.bottom}")


def _new(beside: Element, name: str, **attributes: str) -> Element:
    return beside.makeelement(etree.QName(etree.QName(beside).namespace, name), attributes)


def _child(parent: Element, name: str, position: int) -> Element:
    """The child of this name, which is put at `position` if there is none."""
    if parent.find(f"{{*}}{name}") is None:
        parent.insert(position, _new(parent, name))
    return parent.find(f"{{*}}{name}")


def _append(parent: Element, child: Element) -> int:
    parent.append(child)
    parent.set("count", str(len(parent)))
    return len(parent) - 1
