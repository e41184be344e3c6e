"""Rewrites an office file so that anydoc reports what a reader of the page sees.

anydoc resolves styles, but tells only of bold, italic and struck text. So hidden text becomes
struck, and raised text takes the place of italics, which carry no meaning here. It has no pages
either, so a character is put where each begins.
"""

import re
from collections.abc import Callable

from lxml import etree

from ragenta.workers.io.documents.notation import LEVEL, NEW_PAGE, RAISED
from ragenta.workers.io.documents.packages import parse_xml, sibling_tag
from ragenta.workers.io.documents.word import restyle_word

_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_STYLE, _TEXT, _FO = _ODF % "style", _ODF % "text", _ODF % "xsl-fo-compatible"
_DRAW, _SLIDES = _ODF % "drawing", _ODF % "presentation"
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
    _empty_struck_cells(parts)
    for name, content in parts.items():
        first = re.search(rb"<(?:\w+:)?([\w-]+)", content[:2000]) if name.endswith(".xml") else None
        if first and (change := _CHANGES.get(first[1].decode())):
            if first[1] == b"worksheet" and b"rPr>" not in content:
                continue
            root = parse_xml(content)
            change(root)
            parts[name] = etree.tostring(root)


def _empty_struck_cells(parts: dict[str, bytes]) -> None:
    if b"strike" not in parts.get("xl/styles.xml", b""):
        return
    styles = parse_xml(parts["xl/styles.xml"])
    fonts = {str(n) for n, font in enumerate(styles.iterfind("{*}fonts/*")) if _is_struck(font)}
    formats = enumerate(styles.iterfind("{*}cellXfs/*"))
    struck = {str(number) for number, each in formats if each.get("fontId") in fonts}
    for name in (name for name in parts if struck and re.fullmatch(r"xl/worksheets/[^/]+", name)):
        sheet = parse_xml(parts[name])
        for cell in [cell for cell in sheet.iter("{*}c") if cell.get("s") in struck]:
            del cell[:]
            cell.attrib.pop("t", None)
        parts[name] = etree.tostring(sheet)


def _is_struck(font: etree._Element) -> bool:
    return any(each.get("val") not in ("0", "false") for each in font.iter("{*}strike"))


def _slide(root: etree._Element) -> None:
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
    mark = etree.Element(sibling_tag(root, "sp"))
    shapes.insert(0, mark)
    for tag in (sibling_tag(root, "txBody"), *(drawing + name for name in "prt")):
        mark = etree.SubElement(mark, tag)
    mark.text = NEW_PAGE


def _rich_text(root: etree._Element) -> None:
    for run in root.iter("{*}r"):
        if (text := run.find("{*}t")) is None:
            continue
        if _is_struck(run):
            text.text = ""
        elif run.find("*/{*}vertAlign[@val='superscript']") is not None:
            text.text = f"{RAISED}{text.text or ''}{LEVEL}"


def _open_document(root: etree._Element) -> None:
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


_CHANGES: dict[str, Callable[[etree._Element], None]] = {
    **dict.fromkeys(("document", "styles", "footnotes", "endnotes"), restyle_word),
    **dict.fromkeys(("sld", "notes", "sldLayout", "sldMaster", "presentation"), _slide),
    **dict.fromkeys(("document-content", "document-styles"), _open_document),
    **dict.fromkeys(("sst", "worksheet"), _rich_text),
}
