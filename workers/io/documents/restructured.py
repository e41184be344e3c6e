"""Reads reStructuredText. Docutils would drop the text of each directive that only Sphinx knows."""

import re
import textwrap
from itertools import pairwise

from ragenta.workers.io.documents.blocks import Block, Document, Heading, Table, Text, one_line
from ragenta.workers.io.documents.plain import text_of

_STRUCTURE = re.compile(
    r"^(?:(?P<over>[=~^\"'`#*+-])(?P=over){2,} *\n)? *(?P<heading>[\w`:].{0,200})\n"
    r"(?P<under>[=~^\"'`#*+-])(?P=under){2,} *$"
    r"|^(?P<indent> *+)(?:\.\. (?:code|code-block|sourcecode)::.*"
    r"(?:\n +:(?:caption: *(?P<caption>.*)|[\w-]+:.*))*+"
    r"|(?P<lead>(?!\.\. ).*):: *)\n(?P<code>(?: *\n)++(?P=indent)[ \t]++\S.*+"
    r"(?:\n(?: *\n)*+(?P=indent)[ \t]++\S.*+)*+)"
    r"|^(?P<grid> *+\+-[-+]++ *\n(?: *+[|+].*+\n?)++)",
    re.MULTILINE,
)
_LITERAL = re.compile(r"``(\S(?:[^`]|`(?!`)){0,300}?)``")
_REFERENCE = re.compile(
    r":(?:ref|doc|term|func|meth|class|mod|attr|exc|option):`(?:~(?=\w))?([^`<]{1,300}?)"
    r"(?: <[^`]{1,500}>)?`|`([^`]{1,300}?)\s<[^`]{1,500}>`__?"
)
_TARGET = re.compile(r"^\.\. _[^:\n]+: *$", re.MULTILINE)


def read_restructured_text(data: bytes) -> Document:
    """Finds headings, code and grid tables. The rest stays as it was typed, less inline marks."""
    text, position = text_of(data), 0
    blocks: list[Block] = []
    # A heading's level is the order in which its kind of underline first appears.
    levels: dict[tuple[str, str], int] = {}
    for found in _STRUCTURE.finditer(text):
        lead = f"{found['indent']}{found['lead'].rstrip()}:" if found["lead"] else ""
        blocks.append(Text(_plain(text[position : found.start()] + (found["caption"] or lead))))
        if found["heading"]:
            level = levels.setdefault((found["over"], found["under"]), len(levels) + 1)
            blocks.append(Heading(_plain(found["heading"]), level))
        elif found["code"]:
            # In a list's item, the prose goes on at an indent that is less than the code's.
            depth = len(re.findall(r"^([ \t]+)\S", found["code"], re.MULTILINE)[0])
            code, *rest = re.split(
                rf"\n\n(?= {{1,{depth}}}(?<! {{{depth}}})\S)", found["code"], maxsplit=1
            )
            blocks.append(Text(textwrap.dedent(code).strip("\n"), "code"))
            blocks += (Text(_plain(each)) for each in rest)
        else:
            blocks.append(_table(textwrap.dedent(found["grid"])))
        position = found.end()
    return Document([*blocks, Text(_plain(text[position:]))])


def _plain(text: str) -> str:
    text = _REFERENCE.sub(lambda found: found[1] or found[2], _TARGET.sub("", text))
    return _LITERAL.sub(r"\1", text).strip()


def _table(grid: str) -> Table | Text:
    """One with merged cells stays as it was drawn."""
    top, *lines = grid.strip().splitlines()
    edges = [at for at, mark in enumerate(top) if mark == "+"]
    rows: list[list[str]] = []
    row, has_header = [""] * len(edges[1:]), False
    for line in lines:
        if len(line.rstrip()) != edges[-1] + 1 or any(line[at] != line[0] for at in edges):
            return Text(grid.strip())
        if line[0] == "|":
            parts = (line[start + 1 : end].strip() for start, end in pairwise(edges))
            row = [f"{cell}\n{part}" for cell, part in zip(row, parts, strict=True)]
        else:
            rows.append([one_line(_plain(cell)) for cell in row])
            row, has_header = [""] * len(row), has_header or ("=" in line and len(rows) == 1)
    if any(row) or len(rows) < 2:
        return Text(grid.strip())
    return Table(rows.pop(0) if has_header else [""] * len(row), [*rows])
