"""What `restyling` does to Word's two formats."""

import io
import re
import struct

import olefile
from lxml import etree

from ragenta.workers.io.documents.notation import LEVEL, LOWERED, NEW_PAGE
from ragenta.workers.io.documents.packages import sibling_tag

# Italics, and what says nothing of meaning. Each element costs anydoc some 400 bytes.
_LOOKS = (
    "i iCs bCs rFonts sz szCs lang color rtl noProof proofErr tabs ind jc spacing shd tcW tcMar "
    "tcBorders"
)
# Characters of the Symbol and Wingdings fonts that say something, by font and code.
_SYMBOLS = {
    "Symbol": {f"{ord(same):X}": same for same in "%()+,./0123456789:<=>"}
    | {
        f"{code:X}": sign
        for code, sign in zip(
            b"-\xb1\xb3\xa3\xb4\xb8\xb0m\xbb\xb9\xa5DWabp", "−±≥≤×÷°µ≈≠∞ΔΩαβπ", strict=True
        )
    },
    "Wingdings": {"FE": "[x]", "FD": "[x]", "FC": "✓", "FB": "✗", "A8": "[ ]", "6F": "[ ]"},
}
_KEEP_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# Word 97's codes for raised, hidden and deleted text, and what each becomes.
_ITALIC, _STRUCK, _POSITION = 0x0836, 0x0837, 0x4845
_PROPERTIES = {0x2A48: _ITALIC, _POSITION: _ITALIC, 0x083C: _STRUCK, 0x0800: _STRUCK}


def restyle_word(root: etree._Element) -> None:
    """Changes a part of a .docx file in place."""
    _spell_out(root)
    value = sibling_tag(root, "val")
    unused = (sibling_tag(root, name) for name in _LOOKS.split())
    etree.strip_elements(root, *unused, with_tail=False)
    etree.strip_attributes(
        root, *(sibling_tag(root, f"rsid{of}") for of in ("R", "RPr", "RDefault", "P"))
    )
    for hidden in root.iter("{*}vanish"):
        if hidden.get(value) not in ("0", "false", "off"):
            hidden.tag = sibling_tag(root, "dstrike")
    for shift in root.iter("{*}vertAlign", "{*}position"):
        # Text is also raised by a point or two only to line it up.
        if re.fullmatch(r"superscript|[6-9]|1\d", shift.get(value, "")):
            shift.tag = sibling_tag(root, "i")
            shift.set(value, "1")
    for empty in root.xpath("//*[local-name()='rPr' or local-name()='pPr'][not(*)]"):
        empty.getparent().remove(empty)
    last_row = None
    for mark in root.iter("{*}lastRenderedPageBreak"):
        # Word notes a new page in every cell of a row.
        row = next(mark.iterancestors("{*}tr"), None)
        if row is None or row is not last_row:
            mark.tag, mark.text = sibling_tag(root, "t"), NEW_PAGE
        last_row = row
    for box in list(root.iter("{*}txbxContent")):
        run = next(box.iterancestors(sibling_tag(root, "r")), None)
        paragraph = next(box.iterancestors(sibling_tag(root, "p")), None)
        if run is not None and paragraph is not None:
            # After the paragraph's own text, and not in the middle of its sentence.
            drawing = next(each for each in box.iterancestors() if each.getparent() is run)
            etree.SubElement(paragraph, run.tag).append(drawing)


def _spell_out(root: etree._Element) -> None:
    """Makes text of signs and form fields, which anydoc passes over."""
    value, text_tag = sibling_tag(root, "val"), sibling_tag(root, "t")
    for sign in root.iter("{*}noBreakHyphen", "{*}ptab", "{*}sym"):
        font, code = (sign.get(sibling_tag(root, name), "") for name in ("font", "char"))
        symbol = _SYMBOLS.get(font, {}).get(code[-2:].upper(), " ")
        sign.text = "-" if sign.tag.endswith("Hyphen") else symbol
        sign.tag = text_tag
        sign.set(_KEEP_SPACE, "preserve")
    for shift in root.iterfind(f".//{{*}}r/{{*}}rPr/{{*}}vertAlign[@{value}='subscript']"):
        for text in shift.getparent().itersiblings(text_tag):
            text.text = f"{LOWERED}{text.text or ''}{LEVEL}"
    # An empty field shows a prompt such as "Click here to enter text."
    for prompt in root.findall(".//{*}sdtPr/{*}showingPlcHdr"):
        for text in prompt.getparent().getparent().iter(text_tag):
            text.text = ""
    for field in root.findall(".//{*}ffData/*"):
        settings = {etree.QName(each).localname: each.get(value, "1") for each in field}
        if field.tag.endswith("checkBox"):
            is_checked = settings.get("checked", settings.get("default")) in ("1", "true")
            shown = ["[x] " if is_checked else "[ ] "]
        else:
            choices = [each.get(value) for each in field.iterfind("{*}listEntry")]
            shown = choices[int(settings.get("result", 0)) :][:1]
        if shown:
            next(field.iterancestors("{*}r")).addprevious(
                run := etree.Element(sibling_tag(root, "r"))
            )
            etree.SubElement(run, text_tag, {_KEEP_SPACE: "preserve"}).text = shown[0]


def restyle_binary_word(data: bytes) -> bytes | None:
    """A .doc file with its character properties changed in place. None for any other file.

    The offsets are those of [MS-DOC]: Fib, PlcBteChpx, ChpxFkp and Sprm.
    """
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as storage:
        if not storage.exists("WordDocument"):
            return None
        text = bytearray(storage.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<H6xH", text, 2)
        name = "1Table" if flags & 0x200 else "0Table"
        # Older than Word 97, encrypted, or with no properties at all.
        if version < 0xC1 or flags & 0x100 or not storage.exists(name):
            return None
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
