import gzip

import openpyxl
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


def test_ids_that_are_used_twice_in_a_folder_stay_apart(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,Boats.\n1,Nets.")
    (tmp_path / "b.jsonl").write_text('{"id": 1, "text": "Staff."}\n{"id": "c.md", "text": "Pay."}')
    (tmp_path / "c.md").write_text("Tides.")
    sources = list(Corpus(str(tmp_path)).sources())
    assert [each.doc_id for each in sources] == ["1", "1", "b.jsonl:1", "b.jsonl:c.md", "c.md"]
    assert len({each.key for each in sources}) == 5


def test_a_broken_table_is_listed_and_the_folder_is_read(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": "Boats."}\n{"id": 2, "text')
    (tmp_path / "b.txt").write_text("Tides.")
    corpus = Corpus(str(tmp_path))
    assert [each.doc_id for each in corpus.sources()] == ["1", "b.txt"]
    assert "line 2" in corpus.skipped["a.jsonl"]
    with pytest.raises(InputError, match="line 2"):
        read(tmp_path / "a.jsonl")


def test_no_column_of_a_sheet_is_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,price\n7,A flare kit.,38.50")
    (tmp_path / "b.tsv").write_text("Boat\tOwner\nKayak\tZoe\nYawl\tIan")
    assert read(tmp_path) == [
        ("7", "", "A flare kit.\n\nprice: 38.50"),
        ("b.tsv", "", (tmp_path / "b.tsv").read_bytes()),
    ]


def test_a_hidden_row_is_no_document(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "text"], [1, "Boats."], [2, "Secret."]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path) == [("1", "", "Boats.")]


def test_a_document_may_carry_a_question_about_it(tmp_path):
    row = '{"id": "a", "text": "Ants dig.", "question": "What do ants do?", "answer": "Dig"}'
    (tmp_path / "a.jsonl").write_text(row)
    assert read(tmp_path) == [("a", "", "Ants dig.")]
