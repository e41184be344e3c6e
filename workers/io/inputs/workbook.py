"""An Excel workbook's sheets: their cells as shown, their merges and their drop-downs."""

import re
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO, Any, Generic, NamedTuple, TypeVar

from ragenta.schemas.limits import MAX_WORKBOOK_BYTES
from ragenta.workers.io.cells import displayed
from ragenta.workers.io.inputs.fields import RowError, is_blank
from ragenta.workers.io.inputs.packed import check_unpacked
from ragenta.workers.io.inputs.tables import Cells

# A cover block with the vendor's details often stands above the header.
_HEAD_ROWS = 60
_MAX_OPTIONS = 1_000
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

    def rows(self) -> Iterator[Cells]:
        """The rows that hold something, streamed."""
        for number, cells in enumerate(self._sheet.iter_rows(), 1):
            if not all(is_blank(cell.value) for cell in cells):
                yield number, [*map(_value, cells)]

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

        merges, unsaved = {}, []
        lists: dict[Area, str] = {}
        tags = ("{*}row", "{*}mergeCell", "{*}dataValidation")
        with self._archive.open(self.part) as stream:
            for _, element in etree.iterparse(stream, tag=tags, resolve_entities=False):
                if element.tag.endswith("mergeCell"):
                    area = Area.parse(element.get("ref"))
                    merges[area] = area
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
        return _Structure(Areas(merges), Areas(lists), unsaved)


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
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        yield [Sheet(sheet, archive) for sheet in workbook.worksheets]
    # XML parsers raise kinds of SyntaxError.
    except (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise RowError(f"not readable as an Excel workbook: {error}") from None


def _value(cell: Any) -> Any:
    value = cell.value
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
