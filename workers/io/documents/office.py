"""Reads Word, PowerPoint, Excel, OpenDocument and RTF files, by way of anydoc's document model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import anydoc

from ragenta.schemas.limits import FREE_MARKUP_TAGS
from ragenta.workers.io.documents.blocks import (
    Block,
    Document,
    Heading,
    Table,
    Text,
    UnreadableError,
    as_cell,
)
from ragenta.workers.io.documents.notation import (
    LEVEL,
    LIST_MARK,
    NEW_PAGE,
    NOTE,
    RAISED,
    formula,
    list_number,
    tidy,
)
from ragenta.workers.io.documents.packages import TooLargeError, pack, parse_xml, title_in, unpack
from ragenta.workers.io.documents.restyling import restyle, restyle_rtf
from ragenta.workers.io.documents.sheets import sheet_tables, stream_workbook
from ragenta.workers.io.documents.tables import Grid, is_caption, make_table
from ragenta.workers.io.documents.word import restyle_binary_word

# A program that writes a formula does not work out its value.
_UNSAVED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f>[^<]*</f>(<v ?/>|<v></v>|</c>)')
_FILTER = re.compile(rb"</(\w+:)?filterColumn>")
_STRIKE = re.compile(rb'<strike(?! val="(0|false)")')
_OLE = b"\xd0\xcf\x11\xe0"
# The level of a heading that has no style.
_BOLD_LINE = 10
_NUMBER_STYLES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read_office(data: bytes) -> Document:
    """The format is told from the content, since a .doc file is often RTF inside."""
    document, restyled = Document(), True
    if data.startswith(b"PK"):
        try:
            prepared = _prepared(data, document)
        except TooLargeError:
            if b"xl/workbook.xml" not in data:
                raise
            prepared = None
        if not prepared:
            return replace(document, blocks=stream_workbook(data).blocks)
        data = prepared
    elif data.startswith(b"{\\rtf"):
        data = restyle_rtf(data)
    elif data.startswith(_OLE) and (changed := restyle_binary_word(data)):
        data = changed
    else:
        restyled = False
    try:
        # An encrypted file has no format to tell, but is known for what it is once one is named.
        kind = anydoc.format_from_bytes(data) or "docx"
        parsed = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise UnreadableError("it is protected by a password") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"it is too large to read: split it ({error})") from None
    converter = _Converter(parsed, restyled, is_workbook=kind in ("xlsx", "ods"))
    blocks = list(converter.blocks(parsed.blocks))
    document.blocks += _number_pages(blocks, are_slides=kind in ("pptx", "odp"))
    return document


def _prepared(data: bytes, document: Document) -> bytes | None:
    """The archive as anydoc should read it. What anydoc does not tell goes in `document`.

    None for a workbook of which anydoc would lose something: the rows that a filter hides, or
    the rest of a cell that begins with struck text, which Excel saves as a struck cell.
    """
    parts = unpack(data)
    document.title = title_in(parts.get("docProps/core.xml") or parts.get("meta.xml"))
    if any(_UNSAVED.search(part) for name, part in parts.items() if "worksheets/" in name):
        document.omission = "some formulas have no saved value: open the workbook and save it"
    if book := parts.get("xl/workbook.xml"):
        may_begin_struck = _STRIKE.search(parts.get("xl/styles.xml", b"")) and any(
            b"<r><t" in part for part in parts.values()
        )
        if may_begin_struck or any(map(_FILTER.search, parts.values())):
            return None
        sheets = parse_xml(book).xpath("//*[local-name()='sheet'][not(@state!='visible')]/@name")
        # anydoc names the sheets only if there are several.
        if len(sheets) == 1 and not re.fullmatch(r"Sheet ?1?", sheets[0]):
            document.blocks.append(Heading(str(sheets[0]), 1))
    restyle(parts)
    # anydoc holds one part's tree at a time, and the text of all.
    elements = max(part.count(b"<") for part in parts.values())
    if elements > FREE_MARKUP_TAGS + len(data) // 30:
        raise TooLargeError("it unpacks to more than can be held in memory: split it")
    return pack(parts)


class _Converter:
    def __init__(self, parsed: anydoc.Document, restyled: bool, is_workbook: bool) -> None:
        self._restyled, self._is_workbook = restyled, is_workbook
        self._notes = {note.id: note for note in parsed.notes}
        self._note_numbers: dict[str, int] = {}
        # Footnotes that were referred to, and are still to be written.
        self._due: list[str] = []

    def blocks(self, blocks: Sequence[anydoc.Block], depth: int = 0) -> Iterator[Block]:
        """A footnote follows the paragraph or table that refers to it."""
        for block in blocks:
            made = list(self._convert(block, depth))
            notes, self._due = self._due, []
            if notes and made and isinstance(made[-1], Text):
                made[-1].text += "\n" + "\n".join(notes)
            else:
                made += map(Text, notes)
            yield from made

    def _convert(self, block: anydoc.Block, depth: int = 0) -> Iterator[Block]:
        if content := block.content:
            if text := tidy(self._inline(content)):
                level = block.level or (
                    _BOLD_LINE if not depth and _looks_like_heading(content, text) else 0
                )
                yield Heading(" ".join(text.split()), level) if level else Text(text)
        elif items := block.list:
            yield from self._list(items, depth)
        elif table := block.table:
            yield from self._table(table)
        elif block.kind == "math":
            yield Text(formula(block.text or ""))
        elif block.kind == "code_block":
            yield Text(block.text or "", "code")
        else:
            yield from self.blocks(block.blocks or [], depth)

    def _inline(self, content: Sequence[anydoc.Inline]) -> str:
        return "".join(map(self._run, content))

    def _run(self, run: anydoc.Inline) -> str:
        text = run.text or ""
        if style := run.style:
            if style.strike:
                return NEW_PAGE * text.count(NEW_PAGE)
            return f"{RAISED}{text}{LEVEL}" if style.italic and self._restyled else text
        match run.kind:
            case "math":
                return (
                    f" {formula(text)}" if text[:1].isdigit() or "frac" in text else formula(text)
                )
            case "line_break":
                return "\n"
            case "checkbox":
                return "[x] " if run.checked else "[ ] "
            case "note_ref":
                return self._note(run.note_id or "")
        return self._inline(run.content or [])

    def _note(self, name: str) -> str:
        number = self._note_numbers.setdefault(name, len(self._note_numbers) + 1)
        if note := self._notes.pop(name, None):
            text = as_cell([made for block in note.blocks for made in self._convert(block)])
            self._due.append(f"^{number} {text}")
        return f"{NOTE}{number}{LEVEL}"

    def _list(self, items: anydoc.List, depth: int) -> Iterator[Block]:
        for number, item in enumerate(items.items, items.start):
            numeral = list_number(number, _NUMBER_STYLES.get(items.marker, "1"))
            mark = "-" if items.marker == "bullet" else item.marker_label or f"{numeral}."
            blocks = list(self.blocks(item.blocks, depth + 1))
            if blocks and isinstance(first := blocks[0], Text) and first.kind == "paragraph":
                first.text, first.kind = f"{'  ' * depth}{mark} {first.text}", "item"
            yield from blocks

    def _table(self, table: anydoc.Table) -> Iterator[Block]:
        slots = table.grid
        if not self._is_workbook and (
            table.kind == "layout" or max(map(len, slots), default=0) < 2
        ):
            for cell in (slot.cell for row in slots for slot in row):
                yield from self.blocks(cell.blocks if cell else [])
            return
        grid = Grid()
        for row in slots:
            grid.add_row()
            for cell in filter(None, (slot.cell for slot in row)):
                text = as_cell([made for block in cell.blocks for made in self._convert(block)])
                grid.add(text, cell.col_span, cell.row_span)
        if self._is_workbook:
            yield from sheet_tables(grid.finish())
        else:
            yield from make_table(grid.finish(), table.header_rows or None)


def _looks_like_heading(content: Sequence[anydoc.Inline], text: str) -> bool:
    """Many authors make a heading with the bold button, and no style."""
    if (
        len(text) > 80
        or text[-1] in ".,;:"
        or is_caption(text)
        or not text[:9].strip("0123456789. ")[:1].isupper()
    ):
        return False
    styles = [run.style for run in content if (run.text or "").strip(f" {NEW_PAGE}")]
    return bool(styles) and all(style and style.bold for style in styles)


def _number_pages(blocks: list[Block], are_slides: bool) -> list[Block]:
    """Counts and removes the marks of new pages. With no mark, the pages are not known."""
    page = 0 if are_slides else 1
    numbered: list[Block] = []

    def turned(text: str) -> str:
        nonlocal page
        page += text.count(NEW_PAGE)
        return text.replace(NEW_PAGE, "")

    def page_of(row: Sequence[str]) -> int:
        nonlocal page
        page += any(NEW_PAGE in cell for cell in row)
        return page

    for block in blocks:
        if isinstance(block, Table):
            caption = turned(block.caption)
            page_of(block.header)
            header = _unmarked(block.header)
            for number, rows in groupby(block.rows, page_of):
                numbered.append(Table(header, [*map(_unmarked, rows)], caption, number))
        elif isinstance(block, Heading):
            numbered.append(Heading(turned(block.text), block.level, page))
        elif are_slides and block.text.strip("- ") == NEW_PAGE:
            # A slide with no title does not belong under the title of the one before.
            numbered.append(Heading(turned(NEW_PAGE), 2, page))
        else:
            for part in _by_page(block.text):
                opens = bool(re.match(rf"\s*(\S+ )?{NEW_PAGE}", part))
                began = page + opens
                numbered.append(Text(turned(part), block.kind, began))
    if page == 1 and not are_slides:
        for block in numbered:
            block.page = None
    return numbered


def _by_page(text: str) -> Iterator[str]:
    """Cuts a paragraph after each sentence that a page ends in, so that the sentence is whole."""
    start = 0
    for found in re.finditer(rf"(?<=[.!?。]) ?(?={NEW_PAGE})|{NEW_PAGE}.*?([.!?] |。|$)", text):
        if text[start : found.start()].strip() and not LIST_MARK.fullmatch(text[: found.start()]):
            yield text[start : found.end()].rstrip()
            start = found.end()
    yield text[start:]


def _unmarked(row: Sequence[str]) -> Sequence[str]:
    marked = any(NEW_PAGE in cell for cell in row)
    return [cell.replace(NEW_PAGE, "").strip() for cell in row] if marked else row
