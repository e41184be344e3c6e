"""Keeps secrets out of what is written down: records, run.json, messages and Prefect."""

import os
import re
from typing import Any

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD|AUTH_STRING)$")
# A shorter value is a placeholder such as EMPTY, and would match ordinary words.
_SHORTEST_SECRET = 8
_URL_USER = re.compile(r"(?<=://)[^/\s]+@")
_URL_QUERY = re.compile(r"(https?://[^\s?]{1,2000})\?\S+")


def redact(text: str) -> str:
    """Mask the values of secret variables, and a URL's user, password and query."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return _URL_QUERY.sub(r"\1?***", _URL_USER.sub("***@", text))


def redact_values(data: Any) -> Any:
    if isinstance(data, dict):
        return {
            name: "***" if value and _SECRET_NAME.search(name.upper()) else redact_values(value)
            for name, value in data.items()
        }
    return redact(data) if isinstance(data, str) else data


def describe(error: BaseException) -> str:
    """For an error that was not written for users."""
    return redact(f"{type(error).__name__}: {error}".removesuffix(": "))[:2000]
