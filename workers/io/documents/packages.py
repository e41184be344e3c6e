"""Opens the zip archives that office files and e-books are."""

import io
import re
import zipfile

from lxml import etree

from ragenta.schemas.limits import FREE_MARKUP_BYTES
from ragenta.workers.io.documents.blocks import UnreadableError

_MARKUP = re.compile(
    r"mimetype|xl/(?!vba).*\.bin|.*\.(xml|rels|vml|opf|x?html?|css)", re.IGNORECASE
)


class TooLargeError(UnreadableError):
    """The file unpacks to more than is parsed at once."""


def check_unpacked(size: int, packed: int, ratio: int = 1) -> None:
    """Refuses a file of `packed` bytes that unpacks to `size`, if that is too much."""
    limit = FREE_MARKUP_BYTES + ratio * packed
    if size > limit:
        raise TooLargeError(f"it unpacks to over {limit // 10**6} MB: split it")


def unpack(data: bytes, ratio: int = 1) -> dict[str, bytes]:
    """The parts that may hold text, by name. Pictures, fonts and media stay packed."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if _MARKUP.fullmatch(part.filename)]
        check_unpacked(sum(part.file_size for part in parts), len(data), ratio)
        # With a size given, a part whose stated size is false is not unpacked beyond it.
        return {part.filename: archive.open(part).read(part.file_size) for part in parts}


def pack(parts: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def parse_xml(content: bytes) -> etree._Element:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False, recover=True))


def title_in(content: bytes | None) -> str:
    """The title in a part with Dublin Core properties."""
    return (parse_xml(content).findtext(".//{*}title") or "") if content else ""


def sibling_tag(element: etree._Element, name: str) -> str:
    """A name in the element's namespace, which differs between strict and ordinary files."""
    return f"{{{etree.QName(element).namespace or ''}}}{name}"
