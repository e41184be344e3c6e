"""Reads an e-book's chapters, which are HTML, in their order."""

import posixpath
import re
from urllib.parse import unquote

from ragenta.schemas.limits import MAX_STREAMED_RATIO
from ragenta.workers.io.documents.blocks import Document, UnreadableError
from ragenta.workers.io.documents.html import parse_html
from ragenta.workers.io.documents.packages import parse_xml, title_in, unpack
from ragenta.workers.io.text import decode

# XHTML may write any element as <title/>, which an HTML parser would never see closed.
_SELF_CLOSED = re.compile(r"<(?!br\b)(\w+)([^<>]*)/>")


def read_epub(data: bytes) -> Document:
    parts = unpack(data, MAX_STREAMED_RATIO)
    path = parse_xml(parts["META-INF/container.xml"]).find(".//{*}rootfile").get("full-path")
    package = parse_xml(parts[path])
    files = {item.get("id"): unquote(item.get("href", "")) for item in package.iter("{*}item")}
    styles = "".join(decode(part) for name, part in parts.items() if name.endswith(".css"))
    document = Document(title=title_in(parts[path]))
    for chapter in dict.fromkeys(files[each.get("idref")] for each in package.iter("{*}itemref")):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(path), chapter))
        if name.encode() in parts.get("META-INF/encryption.xml", b""):
            raise UnreadableError("it is encrypted")
        if name in parts:
            markup = _SELF_CLOSED.sub(r"<\1\2></\1>", decode(parts[name]))
            document.blocks += parse_html(f"<style>{styles}</style>{markup}").blocks
        elif name.endswith("html"):
            document.omission = f"its chapter {chapter} is missing; the rest is indexed"
    return document
