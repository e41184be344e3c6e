"""Gives each table the lines around it that name it or state its scale."""

from ragenta.workers.io.documents.blocks import Block, Table, Text
from ragenta.workers.io.documents.tables import LONGEST_CAPTION, NUMBERED_CAPTION, SCALE


def attach_captions(blocks: list[Block]) -> list[Block]:
    """Moves the lines that name a table, or give its scale, into its caption."""
    kept: list[Block] = []
    for position, block in enumerate(blocks):
        last = kept[-1] if kept else None
        if isinstance(block, Table):
            block.caption = "\n".join(filter(None, [*_take_caption(kept, block), block.caption]))
            if isinstance(last, Table) and last.page != block.page and last.header == block.header:
                block.caption = last.caption
        elif isinstance(last, Table) and _is_short(block, last) and not _leads(blocks, position):
            numbered = NUMBERED_CAPTION.match(block.text) and not last.caption
            if numbered or (SCALE.search(block.text) and not SCALE.search(last.caption)):
                last.caption = f"{last.caption}\n{block.text}".strip()
                continue
        kept.append(block)
    return kept


def _leads(blocks: list[Block], position: int) -> bool:
    """Whether a table comes next, perhaps after one more line."""
    return any(isinstance(block, Table) for block in blocks[position + 1 : position + 3])


def _is_short(block: Block, table: Table) -> bool:
    if not isinstance(block, Text) or block.kind != "paragraph" or block.page != table.page:
        return False
    return len(block.text) <= LONGEST_CAPTION


def _take_caption(before: list[Block], table: Table) -> list[str]:
    lines: list[str] = []
    while before and isinstance(last := before[-1], Text) and len(lines) < 4:
        names_it = SCALE.search(last.text) or NUMBERED_CAPTION.match(last.text)
        is_sentence = last.text.endswith((".", "。", "!")) and not last.text.endswith(
            ("Inc.", "Ltd.")
        )
        if _is_short(last, table) and (names_it or not is_sentence):
            lines.insert(0, last.text)
            before.pop()
            continue
        # A paragraph stays where it is, but its last sentence may be what gives the scale.
        sentence = last.text.rpartition(". ")[2]
        if not lines and SCALE.search(sentence) and len(sentence) <= 2 * LONGEST_CAPTION:
            lines.append(sentence)
        if not lines and NUMBERED_CAPTION.match(last.text):
            lines.append(". ".join(last.text.split(". ")[:2])[:LONGEST_CAPTION])
        break
    return lines
