"""Rewrites an office file so that anydoc reports what a reader of the page sees.

anydoc resolves styles, but tells only of bold, italic and struck text. So hidden text becomes
struck, and raised text takes the place of italics, which carry no meaning here. It has no pages
either, so a character is put where each begins.
"""

import io
import re
import struct
from collections.abc import Callable

import olefile
from lxml import etree

from ragenta.workers.io.documents.notation import LEVEL, RAISED
from ragenta.workers.io.documents.packages import parse_xml

NEW_PAGE = "\ue7f0"

_Element = etree._Element
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_STYLE, _TEXT, _FO = _ODF % "style", _ODF % "text", _ODF % "xsl-fo-compatible"
_DRAW, _SLIDES = _ODF % "drawing", _ODF % "presentation"
# Word 97's codes for raised, hidden and deleted text, and what each becomes.
_ITALIC, _STRUCK, _POSITION = 0x0836, 0x0837, 0x4845
_PROPERTIES = {0x2A48: _ITALIC, _POSITION: _ITALIC, 0x083C: _STRUCK, 0x0800: _STRUCK}
# Italics, and what says nothing of meaning. Each element costs anydoc some 400 bytes.
_LOOKS = (
    "i iCs bCs rFonts sz szCs lang color rtl noProof proofErr tabs ind jc spacing shd tcW tcMar "
    "tcBorders"
)
_RTF_WORD = re.compile(
    rb"\\\\|\\(i|v|deleted|super|nosupersub|up)(?![a-zA-Z])(-?\d*)",
)


def restyle_rtf(data: bytes) -> bytes:
    def changed(found: re.Match[bytes]) -> bytes:
        if not found[1]:
            return found[0]
        is_off = found[2] == b"0" or found[1] == b"nosupersub"
        if found[1] == b"i" or (found[1] == b"up" and is_off):
            return b"\\b0"
        return (b"\\strike" if found[1] in (b"v", b"deleted") else b"\\i") + b"0" * is_off

    # Binary data is counted in bytes, which must not change.
    return data if re.search(rb"\\bin\d", data) else _RTF_WORD.sub(changed, data)


def restyle_binary_word(data: bytes) -> bytes | None:
    """A .doc file with its character properties changed in place. None for any other file.

    The offsets are those of [MS-DOC]: Fib, PlcBteChpx, ChpxFkp and Sprm.
    """
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as storage:
        if not storage.exists("WordDocument"):
            return None
        text = bytearray(storage.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<H6xH", text, 2)
        if version < 0xC1 or flags & 0x100:  # Older than Word 97, or encrypted.
            return None
        name = "1Table" if flags & 0x200 else "0Table"
        table = bytearray(storage.openstream(name).read())
        start, size = struct.unpack_from("<II", text, 0xA2)
        # In the styles, italic becomes outlined.
        styles = slice(start, start + size)
        table[styles] = re.sub(b"\x36\x08(?=[\x01\x81])", b"\x38\x08", table[styles])
        start, size = struct.unpack_from("<II", text, 0xFA)
        for number in struct.unpack_from(f"<{size // 8}I", table, start + size // 8 * 4 + 4):
            page = (number & 0x3FFFFF) * 512
            runs = text[page + 511]
            for half in set(text[page + 4 * runs + 4 : page + 5 * runs + 4]) - {0}:
                at = page + 2 * half
                changed = _changed_properties(text[at + 1 : at + 1 + text[at]])
                text[at : at + 1 + len(changed)] = bytes([len(changed)]) + changed
        storage.write_stream("WordDocument", bytes(text))
        storage.write_stream(name, bytes(table))
        return file.getvalue()


def _changed_properties(properties: bytearray) -> bytes:
    """The result is never longer."""
    changed = b""
    while len(properties) > 2:
        code, value = struct.unpack_from("<HB", properties)
        size = 2 + (1, 1, 2, 4, 2, 2, value + 1, 3)[code >> 13]
        is_on = 6 <= value < 20 if code == _POSITION else value in (1, 0x81)
        if code in _PROPERTIES and is_on:
            changed += struct.pack("<HB", _PROPERTIES[code], 1)
        elif code != _ITALIC:
            changed += properties[:size]
        del properties[:size]
    return changed


def restyle(parts: dict[str, bytes]) -> None:
    """Changes the parts of a Word, PowerPoint, Excel or OpenDocument file in place."""
    for name, content in parts.items():
        first = re.search(rb"<(?:\w+:)?([\w-]+)", content[:2000]) if name.endswith(".xml") else None
        if first and (change := _CHANGES.get(first[1].decode())):
            root = parse_xml(content)
            change(root)
            parts[name] = etree.tostring(root)


def _sibling_tag(element: _Element, name: str) -> str:
    return f"{{{etree.QName(element).namespace or ''}}}{name}"


def _word(root: _Element) -> None:
    value = _sibling_tag(root, "val")
    unused = (_sibling_tag(root, name) for name in _LOOKS.split())
    etree.strip_elements(root, *unused, with_tail=False)
    etree.strip_attributes(
        root, *(_sibling_tag(root, f"rsid{of}") for of in ("R", "RPr", "RDefault", "P"))
    )
    for hidden in root.iter("{*}vanish"):
        if hidden.get(value) not in ("0", "false", "off"):
            hidden.tag = _sibling_tag(root, "dstrike")
    for shift in root.iter("{*}vertAlign", "{*}position"):
        # Text is also raised by a point or two only to line it up.
        if re.fullmatch(r"superscript|[6-9]|1\d", shift.get(value, "")):
            shift.tag = _sibling_tag(root, "i")
            shift.set(value, "1")
    for empty in root.xpath("//*[local-name()='rPr' or local-name()='pPr'][not(*)]"):
        empty.getparent().remove(empty)
    last_row = None
    for mark in root.iter("{*}lastRenderedPageBreak"):
        # Word notes a new page in every cell of a row.
        row = next(mark.iterancestors("{*}tr"), None)
        if row is None or row is not last_row:
            mark.tag, mark.text = _sibling_tag(root, "t"), NEW_PAGE
        last_row = row
    for box in list(root.iter("{*}txbxContent")):
        run = next(box.iterancestors(_sibling_tag(root, "r")), None)
        paragraph = next(box.iterancestors(_sibling_tag(root, "p")), None)
        if run is not None and paragraph is not None:
            # After the paragraph's own text, and not in the middle of its sentence.
            drawing = next(each for each in box.iterancestors() if each.getparent() is run)
            etree.SubElement(paragraph, run.tag).append(drawing)


def _slide(root: _Element) -> None:
    for style in root.iter("{*}rPr", "{*}defRPr"):
        style.set("i", "1" if re.match("[1-9]", style.get("baseline", "")) else "0")
    shapes = root.find("{*}cSld/{*}spTree")
    if shapes is None:
        return
    for shape in shapes.xpath(".//*[*/*[local-name()='cNvPr'][@hidden='1' or @hidden='true']]"):
        shape.getparent().remove(shape)
    if etree.QName(root).localname != "sld":
        return
    if root.get("show") in ("0", "false"):
        shapes.clear()
    # The title goes first, wherever it lies in the order of drawing.
    for title in shapes.xpath("*[.//*[local-name()='ph'][@type='title' or @type='ctrTitle']]"):
        shapes.insert(0, title)
    drawing = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
    mark = etree.Element(_sibling_tag(root, "sp"))
    shapes.insert(0, mark)
    for tag in (_sibling_tag(root, "txBody"), *(drawing + name for name in "prt")):
        mark = etree.SubElement(mark, tag)
    mark.text = NEW_PAGE


def _shared_strings(root: _Element) -> None:
    for run in root.iter("{*}r"):
        if (text := run.find("{*}t")) is None:
            continue
        if any(each.get("val") not in ("0", "false") for each in run.iterfind("*/{*}strike")):
            text.text = ""
        elif run.find("*/{*}vertAlign[@val='superscript']") is not None:
            text.text = f"{RAISED}{text.text or ''}{LEVEL}"


def _open_document(root: _Element) -> None:
    etree.strip_elements(root, _ODF % "office" + "annotation", with_tail=False)
    for style in root.iter(_STYLE + "text-properties"):
        style.attrib.pop(_FO + "font-style", None)
        if position := style.get(_STYLE + "text-position"):
            style.set(
                _FO + "font-style", "italic" if re.match("super|[1-9]", position) else "normal"
            )
        if style.get(_TEXT + "display") == "none":
            style.set(_STYLE + "text-line-through-style", "solid")
    for section in root.findall(f".//{_TEXT}section[@{_TEXT}display='none']"):
        section.clear(keep_tail=True)
    hidden = {
        style.getparent().get(_STYLE + "name")
        for style in root.iter(_STYLE + "drawing-page-properties")
        if style.get(_SLIDES + "visibility") == "hidden"
    }
    for slide in list(root.iter(_DRAW + "page")):
        if slide.get(_DRAW + "style-name") in hidden:
            slide.clear()
        slide.insert(0, title := etree.Element(_DRAW + "frame", {_SLIDES + "class": "title"}))
        etree.SubElement(etree.SubElement(title, _DRAW + "text-box"), _TEXT + "p").text = NEW_PAGE


_CHANGES: dict[str, Callable[[_Element], None]] = {
    **dict.fromkeys(("document", "styles", "footnotes", "endnotes"), _word),
    **dict.fromkeys(("sld", "notes", "sldLayout", "sldMaster", "presentation"), _slide),
    **dict.fromkeys(("document-content", "document-styles"), _open_document),
    "sst": _shared_strings,
}
