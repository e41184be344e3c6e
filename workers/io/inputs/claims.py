"""Claims with the passages to check them against, for `ragenta verify`."""

from collections.abc import Iterator
from dataclasses import dataclass

from ragenta.schemas.questions import Passage
from ragenta.workers.io.inputs.fields import PASSAGE_LISTS, Row, RowError, find_field
from ragenta.workers.io.inputs.passages import parse_passages
from ragenta.workers.io.inputs.questions import checked_text
from ragenta.workers.io.inputs.rows import Location, read_rows, refusal


@dataclass(frozen=True, slots=True)
class ClaimToVerify:
    text: str
    passages: tuple[Passage, ...]
    # The row's other fields, such as an id or a gold label.
    fields: Row


def read_claims(path: Location) -> Iterator[ClaimToVerify]:
    """Streams. `-` is standard input."""
    line = 0
    for line, row in read_rows(path):
        claim, passages = find_field(row, "claim"), find_field(row, *PASSAGE_LISTS, "passage")
        try:
            if claim is None or passages is None:
                found = ", ".join(row)[:200] or "nothing"
                raise RowError(f"expected the fields `claim` and `passages`. Found: {found}.")
            text = checked_text(row.pop(claim), "claim")
            yield ClaimToVerify(text, parse_passages(row.pop(passages)), row)
        except RowError as error:
            raise refusal(path, line, error) from None
    if not line:
        raise refusal(path, None, "there are no claims in it.")
