"""An Excel workbook's sheets: their cells as shown, their merges and their drop-downs."""

import re
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO, Any, Generic, NamedTuple, TypeVar

from ragenta.schemas.limits import MAX_WORKBOOK_BYTES
from ragenta.workers.io.cells import displayed
from ragenta.workers.io.documents.notation import LEVEL, RAISED, tidy
from ragenta.workers.io.documents.packages import parse_xml
from ragenta.workers.io.inputs.fields import RowError, is_blank
from ragenta.workers.io.inputs.packed import check_unpacked
from ragenta.workers.io.inputs.tables import Cells

# A cover block with the vendor's details often stands above the header.
_HEAD_ROWS = 60
_MAX_OPTIONS = 1_000
_ON = ("1", "true")
_REFERENCE = re.compile(r"(?:'?(.+?)'?!)?(\$?[A-Z]+(?:\$?\d+)?:\$?[A-Z]+(?:\$?\d+)?)")

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Shown:
    """A cell whose look says something that its stored value does not."""

    text: str
    stored: Any
    bold: bool = False

    def __str__(self) -> str:
        return self.text


class Area(NamedTuple):
    """Rows count from 1 and columns from 0, as in `Cells`. Both ends are included."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def parse(cls, reference: str) -> "Area":
        from openpyxl.utils import range_boundaries

        left, top, right, bottom = range_boundaries(reference)
        return cls(top or 1, bottom or 1 << 20, (left or 1) - 1, (right or 1 << 14) - 1)


class Areas(Generic[T]):
    """Values for areas that do not overlap, looked up by cell."""

    def __init__(self, values: dict[Area, T]) -> None:
        self._values = values
        self._by_column: dict[int, list[Area]] = {}

    def at(self, row: int, column: int) -> T | None:
        if column not in self._by_column:
            crossing = (area for area in self._values if area.left <= column <= area.right)
            self._by_column[column] = sorted(crossing)
        areas = self._by_column[column]
        after = bisect_right(areas, row, key=lambda area: area.top)
        return self._values[areas[after - 1]] if after and row <= areas[after - 1].bottom else None


class _Structure(NamedTuple):
    merges: Areas[Area]
    # What each drop-down lists: "Yes,No" in quotes, a range, or a range's name.
    lists: Areas[str]
    unsaved: list[Area]
    # The cells under each filter that is on.
    filtered: list[Area]


class Sheet:
    def __init__(self, sheet: Any, archive: zipfile.ZipFile) -> None:
        self._sheet, self._archive = sheet, archive
        self._options: dict[str, tuple[str, ...]] = {}
        self.title: str = sheet.title
        self.hidden: bool = sheet.sheet_state != "visible"
        # Its file within the workbook, for which openpyxl has no public name.
        self.part: str = sheet._worksheet_path
        # The size that a sheet states for itself is often wrong.
        sheet.reset_dimensions()

    def rows(self, visible_only: bool = False) -> Iterator[Cells]:
        """The rows that hold something, streamed.

        With `visible_only`, hidden and struck cells are empty. A filter hides nothing: it is only
        how somebody last looked at the sheet.
        """
        # `iter_rows` tells neither what is hidden nor how the text within a cell is formatted.
        from openpyxl.worksheet._reader import WorkSheetParser

        sheet, book = self._sheet, self._sheet.parent
        dates = book.epoch, book._date_formats, book._timedelta_formats
        with self._archive.open(self.part) as stream:
            parser = WorkSheetParser(stream, sheet._shared_strings, True, *dates, rich_text=True)
            hidden: set[int] | None = None
            for number, row in parser.parse():
                is_hidden = parser.row_dimensions.pop(str(number), {}).get("hidden") in _ON
                if visible_only and is_hidden and not self._is_filtered(number):
                    continue
                if hidden is None:
                    hidden = _hidden_columns(parser.column_dimensions.values())
                values = [
                    "" if visible_only and (at in hidden or _is_struck(cell)) else _value(cell)
                    for at, cell in enumerate(sheet._get_row(row), 1)
                ]
                if not all(map(is_blank, values)):
                    yield number, values

    def _is_filtered(self, row: int) -> bool:
        return any(area.top < row <= area.bottom for area in self._structure.filtered)

    @cached_property
    def head(self) -> list[Cells]:
        return list(islice(self.rows(), _HEAD_ROWS))

    def merge_at(self, row: int, column: int) -> Area | None:
        return self._structure.merges.at(row, column)

    def options_at(self, row: int, column: int) -> tuple[str, ...] | None:
        """What the cell's drop-down offers: None without one, and empty if a formula decides."""
        source = self._structure.lists.at(row, column)
        if source is not None and source not in self._options:
            self._options[source] = tuple(filter(None, map(str.strip, self._listed(source))))
        return None if source is None else self._options[source]

    def shared_text(self, number: int) -> str:
        """The text that a cell's XML refers to by this number."""
        return str(self._sheet._shared_strings[number])

    def check_calculated(self, column: int, header: int) -> None:
        """Refuses a formula under the header that was never calculated, and so reads as empty."""
        for cell in self._structure.unsaved:
            if cell.left == column and cell.top > header:
                raise RowError(
                    "the question is a formula with no saved value. "
                    "Open the workbook in a spreadsheet program and save it.",
                    cell.top,
                )

    def _listed(self, source: str) -> list[str]:
        if source.startswith('"'):
            return source[1:-1].replace('""', '"').split(",")
        book = self._sheet.parent
        name = self._sheet.defined_names.get(source) or book.defined_names.get(source)
        reference = _REFERENCE.fullmatch(name.value if name else source)
        title = reference and (reference[1] or self.title).replace("''", "'")
        if not reference or title not in book:
            return []
        area = Area.parse(reference[2])
        rows = book[title].iter_rows(area.top, area.bottom, area.left + 1, area.right + 1)
        return [str(_value(cell)) for row in islice(rows, _MAX_OPTIONS) for cell in row]

    @cached_property
    def _structure(self) -> _Structure:
        """A pass of its own: these follow the rows in the file, and openpyxl streams only rows."""
        from lxml import etree

        merges, unsaved, filters = {}, [], self._table_filters()
        lists: dict[Area, str] = {}
        tags = ("{*}row", "{*}mergeCell", "{*}dataValidation", "{*}autoFilter")
        with self._archive.open(self.part) as stream:
            for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False):
                if element.tag.endswith("mergeCell"):
                    area = Area.parse(element.get("ref"))
                    merges[area] = area
                elif element.tag.endswith("autoFilter"):
                    filters += _active_filters(element)
                elif element.get("type") == "list":
                    # A list on another sheet is written as an extension, with more elements.
                    source = element.xpath("string(*[local-name()='formula1'])").strip()
                    cells = element.get("sqref") or element.findtext("{*}sqref", "")
                    lists |= dict.fromkeys(map(Area.parse, cells.split()), source.lstrip("="))
                for formula in element.iter("{*}f"):
                    cell = formula.getparent()
                    if cell.get("r") and cell.get("t") != "str" and not cell.findtext("{*}v"):
                        unsaved.append(Area.parse(cell.get("r")))
                element.clear()
        return _Structure(Areas(merges), Areas(lists), unsaved, filters)

    def _table_filters(self) -> list[Area]:
        """A range that is formatted as a table keeps its filter in a file of its own."""
        from openpyxl.packaging.relationship import get_dependents, get_rels_path

        if (links := get_rels_path(self.part)) not in self._archive.namelist():
            return []
        tables = (
            each for each in get_dependents(self._archive, links) if each.Type.endswith("/table")
        )
        roots = (parse_xml(self._archive.read(each.target)) for each in tables)
        return [area for root in roots for area in _active_filters(root)]


@contextmanager
def open_sheets(stream: IO[bytes], size: int) -> Iterator[list[Sheet]]:
    """The sheets, which can be read while the context lasts. Faults become `RowError`."""
    import openpyxl

    try:
        archive = zipfile.ZipFile(stream)
        unpacked = sum(part.file_size for part in archive.infolist())
        check_unpacked(unpacked, size)
        if unpacked > MAX_WORKBOOK_BYTES:
            raise RowError(
                f"unpacks to over the limit of {MAX_WORKBOOK_BYTES:,} bytes. Save as CSV."
            )
        # It warns of styles and extensions that it would lose on saving.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, rich_text=True)
        yield [Sheet(sheet, archive) for sheet in workbook.worksheets]
    # XML parsers raise kinds of SyntaxError.
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise RowError(f"not readable as an Excel workbook: {error}") from None


def _active_filters(root: Any) -> list[Area]:
    active = (each for each in root.iter("{*}autoFilter") if each.find("*/*") is not None)
    return [Area.parse(each.get("ref")) for each in active if each.get("ref")]


def _hidden_columns(columns: Iterable[dict[str, str]]) -> set[int]:
    spans = ((int(each["min"]), int(each["max"])) for each in columns if each.get("hidden") in _ON)
    return {at for first, last in spans for at in range(first, min(last, 1 << 14) + 1)}


def _is_struck(cell: Any) -> bool:
    """Text in several formats says for itself what is struck."""
    is_plain = cell.value is not None and not isinstance(cell.value, list)
    return bool(is_plain and cell.has_style and cell.font.strike)


def _rich_text(cell: Any) -> str:
    """Text in several formats, without what is struck, and with raised text as in `10^6`."""
    parts = []
    for run in cell.value:
        font = getattr(run, "font", cell.font)
        if not font.strike:
            is_raised = font.vertAlign == "superscript"
            parts.append(f"{RAISED}{run}{LEVEL}" if is_raised else str(run))
    text = "".join(parts)
    return tidy(text) if RAISED in text else text


def _value(cell: Any) -> Any:
    value = _rich_text(cell) if isinstance(cell.value, list) else cell.value
    if is_blank(value):
        return ""
    if isinstance(value, str):
        text = value.strip()
        return Shown(text, text, bold=True) if cell.has_style and cell.font.b else text
    text = displayed(value, cell.number_format)
    plain = isinstance(value, int | float) and (
        cell.number_format == "General" or text.replace(",", "") == str(value)
    )
    return value if plain or not text or isinstance(value, bool) else Shown(text, value)
