import pytest

from ragenta.workers.io.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_western_texts_are_read_in_each_encoding(encoding):
    for text in ("", "é", "£5", "€ 12", "“Yes”", "Größe", "¿Qué año?", "It’s 5°C – cold\r\n"):
        assert decode(text.encode(encoding)) == text
