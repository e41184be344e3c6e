"""What release 0.1.0 stored still opens, resumes and updates. See fixtures/released/write.py."""

import asyncio
import csv
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from ragenta import RAGentA
from ragenta.cli import app
from ragenta.flows.index import index_corpus
from ragenta.flows.run import run_questions
from ragenta.schemas.arrow import ANSWERS, JUDGMENTS
from ragenta.schemas.records import Answer
from ragenta.schemas.requests import Generate, Message, ScoreYesNo
from ragenta.workers.host import ModelHost
from ragenta.workers.storage.run import Run
from tests.fakes import FAKE_FLAGS, fake_settings

FIXTURES = Path(__file__).parent / "fixtures/released"
WRITTEN_IN = "/tmp/ragenta-fixtures"
# An index knows its corpus by the path that it had when it was written.
USUAL = {"cache": "off", "shard_size": 2, "top_k": 3, "corpus_name": f"{WRITTEN_IN}/docs"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, private_cache):
    """A copy of the fixtures, as if they had been written here."""
    folder = shutil.copytree(FIXTURES, tmp_path.resolve() / "released")
    for plan in folder.glob("*/.ragenta/plan.json"):
        plan.write_text(plan.read_text().replace(WRITTEN_IN, str(folder)))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    return folder


def ragenta(line):
    result = CliRunner().invoke(app, line.split(), env=FAKE_FLAGS, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def holds(whole, part):
    """Whether `whole` is `part`, but for fields that were added since."""
    if isinstance(part, dict):
        return all(holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def stored_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_a_finished_run_is_read_whole_and_with_todays_columns():
    run = Run("finished")
    records = [each.model_dump(mode="json") for each in run.records()]
    assert len(records) == 6 and holds(records, stored_lines("finished/answers.jsonl"))
    manifest = json.loads(Path("finished/run.json").read_bytes())
    assert holds(run.manifest.model_dump(mode="json"), manifest)
    for name, frame, schema in (
        ("answers", run.answers, ANSWERS),
        ("judgments", run.judgments, JUDGMENTS),
    ):
        stored, table = pq.read_table(f"finished/{name}.parquet").to_pylist(), frame.collect()
        assert table.columns == schema.names and holds(table.to_dicts(), stored)
    assert [list(row) for row in run.judgment_rows()] == [JUDGMENTS.names] * len(stored)


def test_a_finished_run_is_evaluated_exported_and_reported():
    answers = [line["answer"] for line in stored_lines("finished/answers.jsonl")]
    ragenta("eval finished --scores-to scores.jsonl")
    assert [line["id"] for line in stored_lines("scores.jsonl")] == [1, 2, 3, 4, 5, 6]
    assert "finished" in ragenta("compare finished finished/")

    ragenta("export finished --format csv --to answers.csv")
    with Path("answers.csv").open(encoding="utf-8-sig", newline="") as table:
        assert [row["answer"] for row in csv.DictReader(table)] == answers
    for name in ("liverag", "trec-rag-2025", "trec-run", "alce"):
        ragenta(f"export finished --format {name} --to {name}")
        assert "route.md" in Path(name).read_text() or name == "alce"

    assert "Gannet Viaduct" in Path(ragenta("report finished").strip()).read_text("utf-8")
    assert "6" in ragenta("status finished")


def test_repeating_a_finished_run_starts_nothing_and_changes_nothing(monkeypatch):
    monkeypatch.setattr("ragenta.flows.run.Session", lambda _: pytest.fail("A session started."))
    before = contents(".")
    run_questions("questions.jsonl", "finished", fake_settings(**USUAL, index="index"))
    assert contents(".") == before


@pytest.mark.cluster
def test_a_stopped_run_resumes_and_old_and_new_shards_merge(folder, shared_session):
    options = {"engine": "tests.faulty:ObedientEngine", "method": "ragenta", "corpus": "docs"}
    untouched = Path("stopped/.ragenta/shards/000001.zip")
    before = untouched.read_bytes()
    settings = fake_settings(**USUAL, **options)
    run = run_questions("troubled.jsonl", "stopped", settings, shared_session)

    # The second had failed, and the last two were not saved.
    assert [(each.id, each.status) for each in run.records()] == [
        (number, "answered") for number in range(1, 7)
    ]
    assert untouched.read_bytes() == before
    assert {tuple(line) for line in stored_lines("stopped/answers.jsonl")} == {
        tuple(Answer.model_fields)
    }
    for name, schema in (("answers", ANSWERS), ("judgments", JUDGMENTS)):
        table = pq.read_table(f"stopped/{name}.parquet")
        assert table.schema == schema and set(table["id"].to_pylist()) == set("123456")


@pytest.mark.cluster
def test_an_index_is_searched_and_updated(shared_session):
    def found(question):
        settings = fake_settings(index="index", method="retrieve", cache="off")
        passages = RAGentA(**settings.model_dump(exclude_unset=True)).answer(question).passages
        return {each.doc_IDs[0]: each.passage for each in passages}

    before = found("Where is the slate museum?")
    assert len(before) == 7 and "Port Ellery" in before["museum.md"]

    Path("docs/museum.md").write_text("The slate museum has moved to Quarry Head.")
    Path("docs/dogs.md").write_text("# Dogs\n\nDogs travel free.")
    Path("docs/winter.md").unlink()
    index_corpus(fake_settings(**USUAL, corpus="docs", index="index"), shared_session)
    after = found("Where is the slate museum?")
    assert set(after) == set(before) - {"winter.md"} | {"dogs.md"}
    assert "Quarry Head" in after["museum.md"] and "Port Ellery" not in after["museum.md"]
    assert "eleven" in after["route.md"]


def test_cached_results_are_still_hits():
    messages = (Message("user", "Passage: Puffin is green.\nQuestion: Is Puffin green?"),)

    async def replies():
        host = await ModelHost.start(fake_settings())
        requests = (Generate("writer", messages, 16), ScoreYesNo("judge", messages))
        return [await host.call(request) for request in requests]

    generation, score = asyncio.run(replies())
    assert (generation.text, score.value) == ("Puffin is green.", 6)
    assert generation.usage.cache_hits == score.usage.cache_hits == 1
