"""Writes raised, lowered and joined characters so that no number changes."""

import re
import unicodedata

# Readers put these around raised text, lowered text and a footnote's number. `LEVEL` ends each.
RAISED, LOWERED, NOTE, LEVEL = "\ue7f1", "\ue7f2", "\ue7f3", "\ue7f4"
# Stands where a page of an office file begins, until the pages are counted.
NEW_PAGE = "\ue7f0"

BULLETS = "•◦▪▫■□●○‣⁃∙·►▶➢➤❖◆\uf0b7\uf0a7\uf0d8\uf076\uf0fc"
LIST_MARK = re.compile(
    rf"[{BULLETS}*–−-]|\(?(\d{{1,3}}|[a-zA-Z]|[ivx]{{1,5}}|[IVX]{{1,5}})[.)]|\d{{1,2}}(\.\d{{1,2}})+\.?"
)

_INVISIBLE = re.compile("[\0-\x08\x0e-\x1f\xad\u200b\u2060\ufeff]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_FRACTION = re.compile(rf"{RAISED}(\d+){LEVEL}[/⁄]{LOWERED}?(\d+){LEVEL}?")
_SHIFTED = re.compile(f"([{RAISED}{LOWERED}{NOTE}])([^{RAISED}{LOWERED}{NOTE}{LEVEL}]*){LEVEL}")
_MARKS = re.compile(f"[{RAISED}{LOWERED}{NOTE}{LEVEL}]")
_READS_THE_SAME = re.compile(r"st|nd|rd|th|er|re|ème|[®™©°*†‡$€£]*")
_TEX_FRACTION = re.compile(r"(\d?)\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")


def tidy(text: str) -> str:
    """Single spaces, no empty lines, plain letters for ligatures, and `10^6` for raised text."""
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", text)
        text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = _FRACTION.sub(r" \1/\2", text.replace(LEVEL + RAISED, ""))
        text = _MARKS.sub("", _SHIFTED.sub(_shifted, text))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _shifted(found: re.Match[str]) -> str:
    before = found.string[max(found.start() - 1, 0) : found.start()]
    after = found.string[found.end() : found.end() + 1]
    inner = found[2].strip()
    if found[1] == LOWERED:
        return "_" * (before.isdigit() and inner[:1].isdigit()) + found[2]
    if _READS_THE_SAME.fullmatch(inner):
        return found[2]
    return f"^{inner}" + " " * (after.isalnum() or found[2][-1].isspace())


def formula(tex: str) -> str:
    """TeX with its fractions as people type them: 3/4, or (a+b)/2."""

    def typed(found: re.Match[str]) -> str:
        above, below = (part if part.isalnum() else f"({part})" for part in found.group(2, 3))
        return f"{found[1]} {above}/{below}" if found[1] else f"{above}/{below}"

    tex, changes = re.sub(r"(?<![\w}])\{(\w+)\}(?=[_^])", r"\1", tex), 1
    while changes:
        tex, changes = _TEX_FRACTION.subn(typed, re.sub(r"([_^])\{(\w)\}(?!\w)", r"\1\2", tex))
    return tex


def list_number(number: int, style: str) -> str:
    """A list item's number in one of HTML's styles: 1, a, A, i or I."""
    written = str(number)
    if style in ("a", "A") and 0 < number <= 260:
        written = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style in ("i", "I") and 0 < number < 100:
        tens = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
        ones = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
        written = tens[number // 10] + ones[number % 10]
    return written.upper() if style.isupper() else written
