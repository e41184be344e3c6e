"""Turns a text file's bytes into text."""

import codecs

from bs4 import UnicodeDammit


def decode(data: bytes) -> str:
    """The text of a whole file in UTF-8, UTF-16 with its byte order mark, or Windows-1252."""
    if data in (b"", codecs.BOM_UTF16_LE):  # An empty file, which the library takes for broken.
        return ""
    # Tried in this order. Detectors that go by statistics misread short texts such as "£5".
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
