import gzip

import polars as pl
import pytest

from ragenta.schemas.errors import InputError
from ragenta.workers.io.corpus.finding import Corpus


def read(path):
    return [(each.doc_id, each.title, each.content) for each in Corpus(str(path)).sources()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", b'{"_id": 7, "title": "Tides", "text": "They rise."}\n\n'),
        (
            "a.jsonl.gz",
            gzip.compress(b'{"docid": "7", "title": "Tides", "contents": "They rise."}'),
        ),
        ("a.csv", b"\xef\xbb\xbfMy corpus\r\nID;Title;Text\r\n7;Tides;They rise.\r\n;;\r\n"),
        ("a [1]*.tsv", b"id\ttext\ttitle\n7\tThey rise.\tTides\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tables_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == read(tmp_path) == [("7", "Tides", "They rise.")]


def test_rows_may_be_pieces_of_documents_or_have_no_id(tmp_path):
    rows = {"id": ["a#0", "a#1", None], "doc_id": ["a", "a", None], "text": ["x", "y", "z"]}
    pl.DataFrame(rows).write_parquet(tmp_path / "a.parquet")
    assert [doc_id for doc_id, _, _ in read(tmp_path)] == ["a", "a", "a.parquet:3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("", "no document"),
        ('{"id": 1, "words": "x"}', "line 1: no `text`.*id, words"),
        ('{"id": 1, "text": ["x"]}', "line 1: `text` must be text"),
    ],
)
def test_a_bad_corpus_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        Corpus(str(tmp_path / "a.jsonl")).check()
