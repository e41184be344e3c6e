"""The revision of a model behind a server, which has no commit to name.

It is `SAID.REPLY.REPLY.REPLY~ODDS~ROOT`: short hashes of what the server says of the model and of
its replies to `PROMPTS`, its log odds on the yes-or-no probe, and where the server loaded it from.
A part that is unknown or unsteady is empty.
"""

import hashlib
import math
import re
from collections.abc import Sequence

# Open enough that two models seldom start their replies alike.
PROMPTS = (
    "Invent a name for a lighthouse, and say why it fits.",
    "Describe the smell of rain in a few unusual words.",
    "Write the first line of a story about a lost key.",
)
_FORMAT = re.compile(r"(\w{6})\.(\w*\.\w*\.\w*)~(-?[\d.]*)~(.*)", re.DOTALL)


def short_hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:6]


def served_revision(said: object, replies: Sequence[str], odds: float | None, root: str) -> str:
    hashes = ".".join([short_hash(said), *(reply and short_hash(reply) for reply in replies)])
    return f"{hashes}~{'' if odds is None else f'{odds:.1f}'}~{root}"


def same_revision(one: str | None, other: str | None) -> bool:
    """False only on evidence. A busy GPU moves the odds a little, and now and then one reply."""
    first, second = (_FORMAT.fullmatch(each or "") for each in (one, other))
    if not (first and second):
        # A local model's commit, or a server's root as earlier releases recorded it.
        names = {first[4] if first else one, second[4] if second else other}
        return len(names - {None, ""}) <= 1
    pairs = zip(first[2].split("."), second[2].split("."), strict=True)
    changed = sum(bool(before and now) and before != now for before, now in pairs)
    odds = [float(each[3]) for each in (first, second) if each[3]]
    has_moved = len(odds) == 2 and not math.isclose(*odds, rel_tol=0.25, abs_tol=1)
    return first[1] == second[1] and changed < 2 and not has_moved
