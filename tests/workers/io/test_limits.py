"""Input past each limit is refused within seconds, in a process that may use 2 GB."""

import gzip
import json
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ragenta.schemas import limits
from ragenta.workers.io.inputs import check_questions

CHECK = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from ragenta.schemas.errors import InputError
from ragenta.workers.io.inputs import check_questions
for path in sys.argv[1:]:
    start = time.process_time()
    try:
        outcome = str(check_questions(path))
    except InputError as error:
        outcome = str(error)
    print(json.dumps([outcome, time.process_time() - start]))
"""


def row(**fields):
    return json.dumps({"question": "Why?"} | fields).encode()


def nested(depth):
    return b'{"question": "Why?", "x": ' + b"[" * depth + b"]" * depth + b"}"


def write_oversized(folder):
    """File name: what its refusal says."""
    long = b"x" * (limits.MAX_LINE_CHARACTERS + 1)
    contents = {
        "line.jsonl": (b'{"question": "' + long, "16,000,000 characters"),
        "line.txt": (long, "16,000,000 characters"),
        "lists.jsonl": (b'{"x": [' + b"[]," * (len(long) // 3), "16,000,000 characters"),
        "quote.csv": (b'question\n"' + (b"x" * 99 + b"\n") * 170_000, "never closed"),
        "question.jsonl": (row(question="x" * 20_001), "20,000 characters"),
        "id.jsonl": (row(id="x" * 1_001), "1,000 characters"),
        "passage.jsonl": (row(ctxs=["x" * 1_000_001]), "1,000,000 characters"),
        "passages.jsonl": (row(ctxs=["x"] * 1_001), "1,001 passages"),
        "choices.jsonl": (row(choices=["x"] * 101), "101 choices"),
        "nested.jsonl": (nested(limits.MAX_NESTING), "nested"),
        "deep.jsonl": (nested(1_000_000), "nested"),
        # 10 GB each, once unpacked.
        "blank.jsonl.gz": (gzip.compress(b"\n" * 10_000_000) * 1_000, "unpacks"),
        "blank.txt.gz": (gzip.compress(b"\n" * 10_000_000) * 1_000, "unpacks"),
    }
    for name, (content, _) in contents.items():
        (folder / name).write_bytes(content)

    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 10_000), pa.array(["x" * 1_000_000]))
    table = pa.table({"question": ["Why?"] * 10_000, "note": repeated})
    pq.write_table(table, folder / "repeated.parquet", compression="zstd", store_schema=False)
    with zipfile.ZipFile(folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", long * 2)
    said = {name: message for name, (_, message) in contents.items()}
    return said | {"repeated.parquet": "unpacks", "book.xlsx": "unpacks"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_input_past_each_limit_is_refused_quickly_in_bounded_memory(tmp_path):
    expected = write_oversized(tmp_path)
    command = [sys.executable, "-c", CHECK, *(str(tmp_path / name) for name in expected)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for (name, message), line in zip(expected.items(), output.splitlines(), strict=True):
        outcome, seconds = json.loads(line)
        print(name, round(seconds, 1))
        assert message in outcome, name
        assert seconds < 10, name


def test_input_at_each_limit_is_read(tmp_path):
    passages = ["x" * limits.MAX_PASSAGE_CHARACTERS, *map(str, range(limits.MAX_PASSAGES - 1))]
    largest = row(question="x" * limits.MAX_QUESTION_CHARACTERS, ctxs=passages)
    (tmp_path / "q.jsonl").write_bytes(largest + b"\n" + nested(limits.MAX_NESTING - 1))
    assert check_questions(tmp_path / "q.jsonl").count == 2
