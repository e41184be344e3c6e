import gzip

import polars as pl
import pytest

from ragenta.schemas.errors import InputError
from ragenta.workers.io.corpus.sources import Corpus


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


def test_a_folder_says_what_it_leaves_out(tmp_path):
    files = {
        "deep/Überblick 概要.md": "Text.",
        "corpus.jsonl": '{"id": "d", "text": "Text."}\n{"id": "e", "text": ""}',
        "queries.jsonl": '{"_id": "q", "text": "Is this a document?"}',
        "gold.jsonl": '{"question": "Why?", "answer": "Because."}',
        "photo.png": "",
        ".git/config.txt": "",
        "~$lock.docx": "",
        "run/report.html": "<p>An earlier answer.</p>",
        "run/.ragenta/plan.json": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "gone.txt").symlink_to("nowhere")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    corpus = Corpus(str(tmp_path))
    assert [source.doc_id for source in corpus.sources()] == ["d", "deep/Überblick 概要.md"]
    assert set(corpus.skipped) == {*list(files)[1:5], "gone.txt"}
    assert "line 2" in corpus.skipped["corpus.jsonl"]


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


@pytest.mark.service
def test_a_folder_on_s3(bucket):
    import fsspec

    files = fsspec.filesystem("s3")
    files.pipe({f"{bucket}/docs/für/a.txt": b"One.", f"{bucket}/docs/b.csv": b"id,text\nb,Two."})
    files.pipe_file(f"{bucket}/docs2/c.txt", b"Another folder.")
    assert read(f"{bucket}/docs") == [("b", "", "Two."), ("für/a.txt", "", b"One.")]
    before = Corpus(f"{bucket}/docs").fingerprint()
    files.pipe_file(f"{bucket}/docs/für/a.txt", b"Uno.")
    assert Corpus(f"{bucket}/docs").fingerprint() != before


def test_question_files_are_left_out_and_documents_about_questions_are_not(tmp_path):
    asked = {
        "questions.txt": "What do ants do?",
        "test_questions.csv": "id,text\n1,what do ants do",
        "exam.csv": "id,text,answer\n2,What do ants do?,dig",
    }
    documents = ["frequently asked questions.txt", "index/a.txt", "questions.md", "topics.txt"]
    (tmp_path / "index/.ragenta").mkdir(parents=True)
    for name, text in (asked | dict.fromkeys([*documents, "index/dense.json"], "Dig.")).items():
        (tmp_path / name).write_text(text)
    corpus = Corpus(str(tmp_path))
    assert [each.key for each in corpus.sources()] == documents
    assert corpus.skipped.keys() == asked.keys()
