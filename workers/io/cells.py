"""A spreadsheet's cell as its author saw it."""

from datetime import timedelta
from typing import Any

from xlfmt import format_value

# These two built-in formats follow the reader's own locale. ISO dates mean the same to everyone.
_LOCAL_FORMATS = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}


def displayed(value: Any, number_format: str | None = None) -> str:
    """The text shown for a value and an Excel number format, both as openpyxl gives them.

    0.15 under `0%` is "15%", and 1.1 under `0.00` is "1.10". An empty cell is "".
    """
    if value is None or isinstance(value, str):
        return value or ""
    if number_format in (None, "General", "@") and not isinstance(value, bool):
        # All 15 digits that Excel keeps, of which it shows as many as the column has room for.
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    if isinstance(value, timedelta):
        value /= timedelta(days=1)
    try:
        return format_value(value, _LOCAL_FORMATS.get(number_format or "", number_format)).strip()
    except (ArithmeticError, TypeError, ValueError):
        return str(value)  # Out of the format's range, where Excel shows ####.
