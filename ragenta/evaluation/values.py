"""Whether an answer gives the gold's number, or its yes or no: by `value`, or else by its text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

TOLERANCE = 0.01

SCALES = {
    **dict.fromkeys(("", "%", "percent", "per cent"), 1.0),
    **dict.fromkeys(("thousand", "thousands", "k"), 1e3),
    **dict.fromkeys(("million", "millions", "m", "mn"), 1e6),
    **dict.fromkeys(("billion", "billions", "b", "bn"), 1e9),
    **dict.fromkeys(("trillion", "trillions"), 1e12),
}
# Accounts write a negative amount in brackets. A dash after a word or a digit is no minus.
_NUMBER = re.compile(
    r"(?<![\w.])(?P<minus>[-−])?[$€£¥]?(?P<open>\()?[$€£¥]?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)(?(open)(?P<percent>%)?\))"
    rf"(?:\s?(?P<scale>{'|'.join(filter(None, SCALES))})(?!\w))?",
    re.IGNORECASE,
)
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
# "No" must stand alone, since "No study has shown" and "there is no doubt" answer nothing.
_VERDICT = re.compile(
    r"^\W*(yes|true|false)\b|\b(yes|no)(?=\s*(?:[.,;:!*\"”)—–\n]|$)|\s-\s)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class GoldNumber:
    # As it is written.
    figure: float
    # What it is multiplied by. None where the gold does not say, as for a cell of a table.
    scale: float | None
    # The result of a calculation, which may be rounded anywhere along the way.
    is_computed: bool = False

    def matches(self, value: float) -> bool:
        """A figure that was looked up may be rounded, but a neighbouring one is wrong."""
        if self.scale is None:
            return any(math.isclose(value, self.figure * each) for each in set(SCALES.values()))
        full = self.figure * self.scale
        roundings = (float(f"{full:.{digits}g}") for digits in range(1, 16))
        is_near = abs(value - full) <= TOLERANCE * abs(full) * (1 + 1e-9)
        return is_near and (self.is_computed or any(math.isclose(value, x) for x in roundings))


def read_gold_number(
    text: str, scale: str | None = None, is_computed: bool = False
) -> GoldNumber | None:
    """None unless the whole text is one number. A scale in the text goes before `scale`."""
    if not (found := _NUMBER.fullmatch(text.strip())):
        return None
    if re.fullmatch(r"[\d.,]+ m", text.strip()) and not scale:
        # Metres.
        return None
    name = found["scale"] or found["percent"] or scale
    return GoldNumber(
        _figure(found), None if name is None else SCALES.get(name.lower()), is_computed
    )


def gives_number(value: object, text: str, golds: Sequence[GoldNumber]) -> bool:
    """An answer without a numeric `value` may give it as any number in its text."""
    if is_number(value):
        said = [float(str(value))]
    else:
        matches = _NUMBER.finditer(text)
        said = [_figure(each) * SCALES.get((each["scale"] or "").lower(), 1) for each in matches]
    return any(gold.matches(number) for gold in golds for number in said)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def gold_truth(answers: Sequence[str]) -> bool | None:
    """None unless every accepted answer is yes, or every one no."""
    truths = {_TRUTHS.get(text.casefold().strip(".")) for text in answers}
    return truths.pop() if len(truths) == 1 else None


def said_truth(value: object, text: str) -> bool | None:
    """The answer's yes or no. None if it says neither."""
    if isinstance(value, bool):
        return value
    found = _VERDICT.search(text)
    return _TRUTHS.get((found[1] or found[2]).casefold()) if found else None


def _figure(found: re.Match[str]) -> float:
    return float(found["digits"].replace(",", "")) * (-1 if found["minus"] or found["open"] else 1)
