"""Finds an HTML element's style, from its attributes and the rules for its classes and id."""

import re
from collections.abc import Mapping

# Rules inside @media hold only on some screens.
_RULE = re.compile(r"@[^{};]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}|([^{};]+)\{([^{}]*)\}|[^{};]+")
_SELECTOR = re.compile(r"(\w*)((?:[.#][\w-]+)+)")
_MOST_RULES_FOR_A_NAME = 50


class Styles:
    def __init__(self) -> None:
        # By a selector's last class or id: its precedence, all that it needs, and its rule.
        self._rules: dict[str, list[tuple[tuple[int, ...], set[str], str]]] = {}
        self._count = 0

    def add(self, sheet: str) -> None:
        for selectors, rule in _RULE.findall(re.sub(r"/\*.*?(\*/|$)", "", sheet)):
            self._count += 1
            for selector in selectors.split(","):
                if found := _SELECTOR.fullmatch(selector.strip()):
                    tag, names = found[1].lower(), re.findall(r"[.#][\w-]+", found[2])
                    precedence = selector.count("#"), len(names), bool(tag), self._count
                    rules = self._rules.setdefault(names[-1], [])
                    rules.append((precedence, {tag, *names} - {""}, rule))
                    del rules[:-_MOST_RULES_FOR_A_NAME]

    def of(self, tag: str, attributes: Mapping[str, str]) -> str:
        """The declarations that win, in lower case with no spaces, each after a semicolon."""
        is_hidden = attributes.get("hidden", "until-found") != "until-found"
        if is_hidden or attributes.get("role") == "navigation":
            return ";display:none"
        classes = (f".{name}" for name in attributes.get("class", "").split())
        names = {tag, f"#{attributes.get('id')}", *classes}
        matching = sorted(
            (precedence, rule)
            for name in names
            for precedence, needed, rule in self._rules.get(name, ())
            if needed <= names
        )
        text = ";".join([*(rule for _, rule in matching), attributes.get("style", "")])
        declarations = sorted("".join(text.lower().split()).split(";"), key=lambda d: "!" in d)
        winners = {each.partition(":")[0]: each for each in declarations if each}
        return "".join(f";{each}" for each in winners.values())
