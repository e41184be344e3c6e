"""Rewrites an office file so that anydoc reports what a reader of the page sees.

anydoc resolves styles, but tells only of bold, italic and struck text. So hidden text becomes
struck, and raised text takes the place of italics, which carry no meaning here. It has no pages
either, so a character is put where each begins.
"""

import re
from collections.abc import Callable

from lxml import etree

from ragenta.workers.io.documents.notation import LEVEL, RAISED
from ragenta.workers.io.documents.packages import parse_xml

NEW_PAGE = "\ue7f0"

_Element = etree._Element
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_STYLE, _TEXT, _FO = _ODF % "style", _ODF % "text", _ODF % "xsl-fo-compatible"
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
    etree.strip_elements(root, _sibling_tag(root, "i"), with_tail=False)
    for hidden in root.iter("{*}vanish"):
        if hidden.get(value) not in ("0", "false", "off"):
            hidden.tag = _sibling_tag(root, "dstrike")
    for shift in root.iter("{*}vertAlign", "{*}position"):
        # Text is also raised by a point or two only to line it up.
        if re.fullmatch(r"superscript|[6-9]|1\d", shift.get(value, "")):
            shift.tag = _sibling_tag(root, "i")
            shift.set(value, "1")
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
    for mark in root.iter(_TEXT + "soft-page-break"):
        inline = next(mark.iterancestors(_TEXT + "p", _TEXT + "h"), None) is not None
        following = mark.getnext()
        first = None if following is None else next(following.iter("{*}p", "{*}h"), None)
        if inline:
            mark.tag, mark.text = _TEXT + "span", NEW_PAGE
        elif first is not None:
            first.text = NEW_PAGE + (first.text or "")


_CHANGES: dict[str, Callable[[_Element], None]] = {
    **dict.fromkeys(("document", "styles", "footnotes", "endnotes"), _word),
    **dict.fromkeys(("sld", "notes", "sldLayout", "sldMaster", "presentation"), _slide),
    **dict.fromkeys(("document-content", "document-styles"), _open_document),
    "sst": _shared_strings,
}
