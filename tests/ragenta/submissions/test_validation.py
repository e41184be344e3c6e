"""A file for each rule broken."""

import json

import pytest

from ragenta.submissions.validation import validate_file

PASSAGE = {"passage": "Text.", "doc_IDs": ["d"]}
BODY = {"references": ["a", "b", "c", "d"], "answer": [{"text": "Two words.", "citations": [0]}]}


SEGMENTS = [f"msmarco_v2.1_doc_51_7#{at}_16" for at in range(101)]
SHARDS = [f"shard_00459_{at}" for at in range(4)]


def valid(name, number):
    text = f"Question {number}?"
    metadata = {"team_id": "t", "run_id": "r", "narrative_id": str(number), "narrative": text}
    topic = {"run_id": "r", "topic_id": str(number), "topic": text, "response_length": 2}
    live = {"passages": [PASSAGE], "final_prompt": "", "answer": "In [1984] it did [1]."}
    return {
        "liverag": {"id": number, "question": text} | live,
        "trec-rag-2024": topic | BODY,
        "trec-rag-2025": {"metadata": metadata | {"type": "automatic"}}
        | BODY
        | {"references": SEGMENTS[:4]},
        "trec-rag-2026": {"metadata": metadata | {"run_desc": "d", "our_own": 1}}
        | BODY
        | {"references": SHARDS},
    }[name]


def saying(text="Two words.", citations=()):
    return {"answer": [{"text": text, "citations": citations}]}


def meta(name, **changes):
    return {"metadata": valid(name, 1)["metadata"] | changes}


@pytest.fixture
def broken(tmp_path):
    """The places and rules that a file of these lines breaks."""
    (tmp_path / "questions.txt").write_text("Question 0?\nQuestion 1?\n")

    def check(name, *lines):
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        (tmp_path / "file").write_text(text, encoding="utf-8")
        findings = validate_file(str(tmp_path / "file"), name, str(tmp_path / "questions.txt"))
        return [(problem.place, problem.rule) for problem in findings.problems]

    return check


ENTRIES = [
    ("liverag", {"answer": "word " * 300, "passages": [PASSAGE] * 10}, None),
    ("liverag", {"id": "1"}, "field"),
    ("liverag", {"final_prompt": None}, "field"),
    ("liverag", {"passages": [{"passage": "x", "doc_IDs": "d"}]}, "field"),
    ("liverag", {"passages": [{"passage": "x", "doc_IDs": []}]}, "document-id"),
    ("liverag", {"answer": " "}, "empty-answer"),
    ("liverag", {"answer": "word " * 301}, "word-limit"),
    ("liverag", {"passages": [PASSAGE] * 11}, "passage-limit"),
    ("liverag", {"answer": "It is [1, 2]."}, "citation"),
    ("liverag", {"question": "Another?"}, "question-text"),
    ("trec-rag-2024", saying("word " * 400) | {"response_length": 400}, None),
    ("trec-rag-2024", saying("word " * 399 + "a´b") | {"response_length": 401}, "word-limit"),
    ("trec-rag-2024", {"response_length": 3}, "response-length"),
    ("trec-rag-2024", {"references": [*map(str, range(21))]}, "reference-limit"),
    ("trec-rag-2024", {"references": ["a", "a"]}, "repeated-reference"),
    ("trec-rag-2024", saying(citations=["a"]), "citation"),
    ("trec-rag-2024", saying(citations=[4]), "citation"),
    ("trec-rag-2024", saying(citations=[-1]), "citation"),
    ("trec-rag-2024", {"topic_id": 1}, "field"),
    ("trec-rag-2024", {"run_id": "other"}, "one-run"),
    ("trec-rag-2025", saying("word " * 399, SEGMENTS[:4]), None),
    ("trec-rag-2025", meta("trec-rag-2025", narrative_id=1), None),
    ("trec-rag-2025", saying("word " * 400), "word-limit"),
    ("trec-rag-2025", {"references": SEGMENTS}, "reference-limit"),
    ("trec-rag-2025", meta("trec-rag-2025", type="auto"), "field"),
    ("trec-rag-2025", meta("trec-rag-2025", team_id="other"), "one-run"),
    ("trec-rag-2025", {"answer": []}, "empty-answer"),
    ("trec-rag-2026", saying("# " + "a´b " * 1023, SHARDS[:3]), None),
    ("trec-rag-2026", saying("word " * 1025), "word-limit"),
    ("trec-rag-2026", saying(citations=[0, 1, 2, 3]), "citation-limit"),
    ("trec-rag-2026", saying(citations=["z"]), "citation"),
    ("trec-rag-2026", saying(citations=[True]), "field"),
    ("trec-rag-2026", saying(" "), "field"),
    ("trec-rag-2026", {"references": ["msmarco_v2.1_doc_51_7#2_16"]}, "document-id"),
    ("trec-rag-2026", meta("trec-rag-2026", run_desc=None), "field"),
    ("trec-rag-2026", meta("trec-rag-2026", narrative="question 1?"), "question-text"),
    ("trec-rag-2026", meta("trec-rag-2026", narrative="Question 1? "), "question-text"),
    ("trec-rag-2026", saying(citations=[SHARDS[0], 1]), "citation"),
    ("trec-rag-2026", {"references": ["notes.md"]}, "document-id"),
    ("trec-rag-2026", {"references": ["NO_DOCUMENT"]}, "document-id"),
    ("trec-rag-2025", {"references": ["msmarco_v2.1_doc_51_7"]}, "document-id"),
    ("trec-rag-2025", {"references": SHARDS}, "document-id"),
]


@pytest.mark.parametrize(("name", "change", "rule"), ENTRIES)
def test_rules_of_an_entry(broken, name, change, rule):
    found = broken(name, valid(name, 0), valid(name, 1) | change)
    assert set(found) == ({("line 2", rule)} if rule else set())


@pytest.mark.parametrize("name", ["liverag", "trec-rag-2024", "trec-rag-2025", "trec-rag-2026"])
def test_rules_of_a_file(broken, name):
    first, second = valid(name, 0), valid(name, 1)
    assert broken(name, first) == [("", "missing-question")]
    assert broken(name, first, second, first) == [("line 3", "repeated-id")]
    assert broken(name, first, second, valid(name, 2)) == [("line 3", "unknown-question")]
    assert broken(name, first, "", '{"id": ', second) == [("line 3", "json")]
    assert broken(name, first, second, "[]") == [("line 3", "json")]
    assert broken(name, "\ufeff" + json.dumps(first), second)[0] == ("line 1", "json")
    assert broken(name)[0] == ("", "empty-file")


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("1\tQ0\tb\t2\t5\tr", None),
        ("1 Q0 b 2 4", "columns"),
        ("1 Q0 b 2 nan r", "columns"),
        ("1 0 b 2 4 r", "q0"),
        ("1 Q0 b 1 4 r", "rank"),
        ("1 Q0 b 2 6 r", "score"),
        ("1 Q0 a 2 4 r", "repeated-document"),
        ("1 Q0 NO_DOCUMENT 2 4 r", "document-id"),
        ("1 Q0 b 2 4 other", "one-run"),
        ("2 Q0 b 1 4 r", "unknown-question"),
    ],
)
def test_rules_of_a_trec_run(broken, line, rule):
    found = broken("trec-run", "0 Q0 a 1 1 r", "1 Q0 a 1 5 r", line)
    assert found == ([("line 3", rule)] if rule else [])


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"output": "A [1]."}, "citation"),
        ({"output": "A.\nB."}, "line-break"),
        ({"docs": 1}, "field"),
    ],
)
def test_rules_of_alce(broken, change, rule):
    entries = [{"question": f"Question {at}?", "output": "A.", "docs": []} for at in range(2)]
    assert broken("alce", {"data": [entries[0], entries[1] | change]}) == [("entry 2", rule)]


def test_rules_of_csv(broken):
    assert broken("csv", "id,question,answer", "0,q,a", "1,q,a,b") == [("line 3", "columns")]
    assert broken("csv", "id,answer", "0,a")[0] == ("line 1", "field")


@pytest.mark.parametrize(
    ("run_id", "is_valid"),
    [("A-z_0." + "r" * 14, True), ("r" * 21, False), (".r", False), ("é", False)],
)
def test_the_run_id_of_2026(broken, run_id, is_valid):
    entries = [valid("trec-rag-2026", number) for number in range(2)]
    for entry in entries:
        entry["metadata"]["run_id"] = run_id
    rules = {rule for _, rule in broken("trec-rag-2026", *entries)}
    assert rules == (set() if is_valid else {"run-id"})
