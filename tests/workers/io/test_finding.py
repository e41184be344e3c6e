import fsspec
import pytest

from ragenta.workers.io.corpus.finding import Corpus


def test_a_folder_says_what_it_leaves_out(tmp_path):
    files = {
        "deep/Überblick 概要.md": "Text.",
        "corpus.jsonl": '{"id": "d", "text": "Text."}\n{"id": "e", "text": ""}',
        "queries.jsonl": '{"_id": "q", "text": "Is this a document?"}',
        "film.mp4": "",
        ".git/config.txt": "",
        "~$lock.docx": "",
        "run/answers.jsonl": '{"text": "An earlier answer."}',
        "run/.ragenta/plan.json": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "gone.txt").symlink_to("nowhere")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    corpus = Corpus(str(tmp_path))
    assert [source.doc_id for source in corpus.sources()] == ["d", "deep/Überblick 概要.md"]
    assert set(corpus.skipped) == {*list(files)[1:4], "gone.txt"}
    assert "line 2" in corpus.skipped["corpus.jsonl"]


@pytest.mark.service
def test_a_folder_on_s3(bucket):
    files = fsspec.filesystem("s3")
    files.pipe({f"{bucket}/docs/für/a.txt": b"One.", f"{bucket}/docs/b.csv": b"id,text\nb,Two."})
    files.pipe_file(f"{bucket}/docs2/c.txt", b"Another folder.")
    found = [(each.doc_id, each.content) for each in Corpus(f"{bucket}/docs").sources()]
    assert found == [("b", "Two."), ("für/a.txt", b"One.")]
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
