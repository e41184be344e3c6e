import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import tracemalloc

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import Choice, Passage
from ragenta.workers.io.inputs import (
    check_questions,
    json_rows,
    question_from_text,
    read_claims,
    read_questions,
    read_rows,
)

TEXTS = ["Who wrote Hamlet, and when?", 'What does "café" mean?']
FIRST, SECOND = '"Who wrote Hamlet, and when?"', '"What does ""café"" mean?"'
ROWS = [{"id": "a1", "question": TEXTS[0]}, {"id": "a2", "question": TEXTS[1]}]


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", "\ufeff\r\n" + jsonl(*ROWS).replace("\n", "\r\n\r\n")),
        ("q.JSONL", jsonl(*({"ID": row["id"], " Question": row["question"]} for row in ROWS))),
        ("q.jsonl", jsonl(*({"_id": row["id"], "text": row["question"]} for row in ROWS))),
        ("q.json", json.dumps(ROWS, indent=2)),
        ("q.json", json.dumps({"title": "Mine", "questions": ROWS})),
        ("q.json", jsonl(*ROWS)),
        ("q.txt", jsonl(*ROWS)),
        ("q.jsonl.gz", gzip.compress(jsonl(*ROWS).encode(), mtime=0)),
        ("q.jsonl.bz2", bz2.compress(jsonl(*ROWS).encode())),
        ("q.jsonl.xz", lzma.compress(jsonl(*ROWS).encode())),
        ("q.csv", f"id,question\ra1,{FIRST}\ra2, {SECOND}"),
        ("q.csv", f"sep=;\nQuestion ID;Question\na1;{TEXTS[0]}\n;\na2;{SECOND}\n"),
        ("q.csv", f"Questions,,\n,,\n,id,question\n,a1,{FIRST}\n,id,question\n,a2,{SECOND}\n"),
        ("q.csv", f"a1,{FIRST}\na2,{SECOND}\n"),
        ("q.tsv", f"My list\n\nquestion\tqid\n{TEXTS[0]}\ta1\n{TEXTS[1]}\ta2\n"),
        ("q.txt", f"a1\t{TEXTS[0]}\n\na2\t{TEXTS[1]}\n"),
        ("q.txt", f"a1;{TEXTS[0]}\na2;{SECOND}\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_file_reads_and_hashes_the_same_however_it_was_saved(save, name, content):
    path = save(name, content)
    assert [{"id": each.id, "question": each.text} for each in read_questions(path)] == ROWS
    assert check_questions(path) == check_questions(save("clean.jsonl", jsonl(*ROWS)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", f"{TEXTS[0]}\n\n  {TEXTS[1]}\n"),
        ("q.txt", f"{TEXTS[0]}\t\n{TEXTS[1]}\t\n"),
        ("q.csv", f"Question\n{TEXTS[0]}\n{SECOND}\n"),
        ("q.csv", f"Questions\n\nquestion,\n{FIRST},\n{SECOND},\n"),
        ("q.csv", f"{TEXTS[0]}\n{SECOND}\n"),
        ("q.csv", f"{FIRST}\n{SECOND}\n"),
        ("q.json", json.dumps(TEXTS)),
    ],
)
def test_questions_without_ids_are_numbered_from_zero(save, name, content):
    found = [(each.id, each.text) for each in read_questions(save(name, content))]
    assert found == list(enumerate(TEXTS))


def test_a_line_that_spells_a_field_name_hides_no_earlier_line(save):
    assert check_questions(save("a.txt", "fast cars\ntext\nquestion, answer, id\n")).count == 3
    assert check_questions(save("b.tsv", "1\tfast cars\n2\ttext\n3\tcats\n")).count == 3


def test_quotes_that_are_part_of_the_text_stay(save):
    [question] = read_questions(save("q.tsv", 'id\tquestion\n1\t"Hamlet" is by whom?\n'))
    assert question.text == '"Hamlet" is by whom?'


def test_excel_is_read_from_the_sheet_that_has_questions(tmp_path):
    day = datetime.datetime(2026, 1, 2)
    rows = [["Questions"], [], [None, "ID", "Question", "Asked"], [None, 7.0, "Why?", day, "note"]]
    [question] = read_questions(workbook(tmp_path / "q.xlsx", notes=[["Read me"]], sheet=rows))
    assert (question.id, question.text) == (7, "Why?")
    assert question.fields == {"Asked": "2026-01-02 0:00:00", "column 5": "note"}
    with pytest.raises(InputError, match=r"several sheets could be meant \(one, two\)"):
        list(read_rows(workbook(tmp_path / "two.xlsx", one=rows, two=rows)))


def test_gold_passages_are_fields_and_never_given_passages(tmp_path):
    gold = {"Answer": "So.", "Supporting_Documents": [{"doc_id": "d", "content": "Gold."}]}
    row = {"Index": 3, "Question": "Why?", "context": ["Gold."], "score": float("nan"), **gold}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "q.parquet")
    [question] = read_questions(tmp_path / "q.parquet")
    assert (question.id, question.passages) == (3, None)
    assert question.fields == {"context": ["Gold."], "score": None, **gold}


def test_given_passages_get_distinct_stable_ids(save):
    piece = {"id": 5, "title": "T", "text": "One."}
    ctxs = [piece, piece, piece | {"text": "Two."}, {"text": ""}, "Loose."]
    rows = {"question": "A?", "ctxs": ctxs}, {"question": "B?", "docs": ["Loose."]}
    first, second = read_questions(save("q.jsonl", jsonl(*rows)))
    assert first.passages[0] == Passage("5", "5", "One.", "T")
    assert [each.text for each in first.passages] == ["One.", "Two.", "Loose."]
    assert first.passages[1].doc_id == "5" != first.passages[1].id
    assert second.passages == first.passages[2:]
    assert first.fields == second.fields == {}


LABELLED = [{"label": "A", "text": "red"}, {"label": "B", "text": "green"}]


@pytest.mark.parametrize(
    "row",
    [
        {"choices": {"label": ["A", "B"], "text": ["red", "green"]}},
        {"question": {"stem": "Which?", "choices": LABELLED}},
        {"Choices": "['red', 'green']"},
        {"options": {"A": "red", "B": "green"}},
        {"Option A": "red", "Option B": "green", "Option C": ""},
    ],
)
def test_choices(save, row):
    [question] = read_questions(save("q.jsonl", jsonl({"question": "Which?"} | row)))
    assert question.text == "Which?"
    assert question.choices == (Choice("A", "red"), Choice("B", "green"))
    assert question.fields["choices"] == {"label": ["A", "B"], "text": ["red", "green"]}


GOOD = '{"id": 7, "question": "Why?"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.jsonl", GOOD + '\n{"id": 8, "question": "How?"\n' + GOOD, "line 3: not valid JSON"),
        ("q.json", '[\n{\n"question": "Why?",\n"id": oops\n}]', "line 4: not valid JSON"),
        ("q.json", "[" + GOOD, "expected ',' or ']'"),
        ("q.json", '["Why?", " "]', "line 1: question 2: the question is empty"),
        ("q.jsonl", GOOD + '{"id": "7", "question": "How?"}', "line 2: the id 7 is repeated"),
        ("q.jsonl", GOOD + '{"title": "Not it"}', "line 2: no field or column is named"),
        ("q.jsonl", GOOD + '{"question": 5}', "line 2: the question must be text"),
        ("q.jsonl", GOOD + '{"id": true, "question": "A?"}', "line 2: an id must be"),
        ("q.jsonl", GOOD + "17\n", "line 2: expected an object"),
        ("q.jsonl", '{"question": "A?", "ctxs": [{"body": "x"}]}', "passage 1 must be text"),
        ("q.jsonl", "\n\n", "no questions"),
        ("q.csv", "id,question\n1,Who, then?\n", "line 2: more cells than the header"),
        ("q.csv", 'id,question\n1,"Who?\n2,Why?\n', "line 2: a quote is opened"),
        ("q.csv", "Ort;Jahr\nRom;1950\n", "Found: Ort, Jahr. Name the right one with --question"),
        ("q.csv", "question,question\nA?,B?\n", "two columns are named question"),
        ("q.tsv", "who is it\tBob\nwhere is it\tRome\n", "line 1: expected an id"),
        ("q.csv.gz", gzip.compress("question\nCafé?\n".encode("cp1252"), mtime=0), "not UTF-8"),
        ("q.jsonl.gz", gzip.compress(GOOD.encode(), mtime=0)[:-9], "cannot be unpacked"),
        ("q.parquet", "text", "not readable as Parquet"),
        ("q.xlsx", "text", "not readable as an Excel workbook"),
        ("q.pdf", "%PDF", "this kind of file is not read"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(save, name, content, message):
    with pytest.raises(InputError, match=message):
        check_questions(save(name, content))


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        check_questions(tmp_path / "none.jsonl")
    with pytest.raises(InputError, match="a folder"):
        check_questions(tmp_path)


def test_a_limit_narrows_the_description_but_not_the_check(save):
    path = save("q[1].jsonl", jsonl(*ROWS))
    assert check_questions(path, 1) == check_questions(save("one.jsonl", jsonl(ROWS[0])))
    assert check_questions(path, 1).hash != check_questions(path).hash
    assert len(list(read_questions(path, 1))) == 1
    with pytest.raises(InputError, match="line 3"):
        check_questions(save("bad.jsonl", jsonl(*ROWS) + "{"), 1)


def test_half_an_emoji_becomes_writable(save):
    [question] = read_questions(save("q.jsonl", '{"question": "Why \\ud83d?"}'))
    assert question.text == "Why \ufffd?"


def test_a_typed_question_gets_the_same_checks():
    assert question_from_text(" Why? ").text == "Why?"
    with pytest.raises(InputError, match="The question is empty"):
        question_from_text(" ")


def test_claims_come_from_standard_input(monkeypatch):
    lines = jsonl({"claim": "It is.", "passages": ["A.", {"text": "B."}], "id": 1}, {"claim": "No"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    claims = read_claims("-")
    claim = next(claims)
    assert (claim.text, claim.fields) == ("It is.", {"id": 1})
    assert [each.text for each in claim.passages] == ["A.", "B."]
    with pytest.raises(InputError, match="Standard input, line 2: expected the fields"):
        next(claims)


def test_an_empty_file_of_claims_is_refused(save):
    with pytest.raises(InputError, match="no claims"):
        list(read_claims(save("claims.jsonl", "\n")))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_a_corpus_is_streamed(save, suffix):
    rows = [{"id": str(number), "text": "word " * 4000 + "end"} for number in range(500)]
    table = "id,text\n" + "".join(f"{row['id']},{row['text']}\n" for row in rows)
    path = save(
        f"c.{suffix}", {"jsonl": jsonl(*rows), "json": json.dumps(rows), "csv": table}[suffix]
    )
    tracemalloc.start()
    same = all(row == found for row, (_, found) in zip(rows, read_rows(path), strict=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert same
    assert peak < path.stat().st_size / 5


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(VALUES, max_size=4), st.integers(1, 20), st.booleans())
def test_json_is_read_the_same_wherever_the_buffer_ends(values, chunk, as_list):
    rows = [{"value": value} for value in values]
    text = json.dumps(rows, indent=1) if as_list else jsonl(*rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_rows, "_CHUNK", chunk)
        found = list(json_rows.json_rows(io.StringIO(text)))
    assert [row for _, row in found] == rows
    assert all(text.split("\n")[line - 1].lstrip().startswith("{") for line, _ in found)


@settings(max_examples=60)
@given(
    st.lists(st.text('ab ,;|"\t\n?é', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "question"), *enumerate(texts)])
    assert [each.text for each in read_questions(path)] == texts


def test_every_published_layout_is_read(shared_data):
    for path in [*shared_data.glob("layouts/*"), *shared_data.glob("given/*")]:
        found = check_questions(path)
        assert found.count == len(path.read_bytes().splitlines())
        has_passages = path.parent.name == "given" or "selfrag" in path.name
        assert found.with_passages == (found.count if has_passages else 0)
