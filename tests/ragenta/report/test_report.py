"""What goes into the report, and where it is written."""

import json
import re
from pathlib import Path

import fsspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.evaluation import evaluate
from ragenta.report import listing, write_report
from ragenta.report.charts import histogram
from ragenta.report.comparison import find_sweep
from ragenta.report.losses import is_right, where_lost
from ragenta.report.summary import summarize
from ragenta.report.wording import duration, run_names
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Claim
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, judged, railway, save_run, shown, sweep

PRICE = {"answers": ["18 pounds"]}
FARES = {"document_ids": ["fares"]}
TWO_HOPS = {"document_ids": ["fares", "engines"]}


def embedded(path):
    return json.loads(re.search(r'id="report">(.*?)</script>', Path(path).read_text(), re.S)[1])


@pytest.mark.parametrize(
    ("gold", "kept", "dropped", "drafts", "expected"),
    [
        (PRICE | FARES, ["fares"], ["bridge"], {}, "miswritten"),
        (PRICE | FARES, ["bridge"], ["fares"], {}, "filtered_out"),
        (PRICE | FARES, ["bridge"], ["engines"], {}, "not_retrieved"),
        (PRICE | {"document_ids": ["café"]}, ["fares"], [], {}, "miswritten"),
        (PRICE | TWO_HOPS, ["fares"], ["engines"], {}, "filtered_out"),
        ({"answers": ["£18.00"]} | FARES, ["fares"], ["bridge"], {}, "elsewhere"),
        (PRICE, ["fares"], [], {}, "miswritten"),
        (PRICE, ["bridge"], [], {}, "not_retrieved"),
        (PRICE, ["bridge"], ["fares"], {"fares": "It is 18 pounds."}, "filtered_out"),
        (PRICE, ["bridge"], ["fares"], {}, "unseen"),
        (PRICE, [], [], {}, None),
        ({"answers": ["18"]}, ["bridge"], [], {}, "not_retrieved"),
        ({"answers": ["yes"]} | FARES, ["fares"], [], {}, "miswritten"),
        ({"answers": ["yes"]}, ["fares"], [], {}, None),
        ({"answers": []}, ["fares"], [], {}, "invented"),
    ],
)
def test_where_a_wrong_answer_was_lost(gold, kept, dropped, drafts, expected):
    answer = answered("q", "Price?", [Claim(text="Free.")], shown(*kept), input=gold)
    candidates = judged("q", kept, dropped, drafts=drafts)
    # A second question shows that the gold ids name this corpus.
    other = answered("other", "Price?", [], shown("fares"), input=FARES)
    scored = evaluate([answer, other], candidates).questions[0]
    assert is_right(scored, wrote=True) is False
    assert where_lost(answer, scored, candidates) == expected


def test_a_run_that_only_retrieves_is_wrong_where_it_finds_no_gold_document(tmp_path):
    answers = [
        Answer(id=name, question="Price?", status="answered", passages=shown(name), input=FARES)
        for name in ("fares", "bridge")
    ]
    run = save_run(tmp_path / "run", answers, method="retrieve")
    rows = embedded(write_report([run]))["runs"][0]["rows"]
    assert [(row["answer"], row["flags"], row["lost"]) for row in rows] == [
        ("Fares", ["right"], None),
        ("Bridge", ["wrong"], "not_retrieved"),
    ]


def test_text_that_is_no_claim_stays_in_the_answer():
    answer = answered(0, "Q?", [Claim(text="One.", citations=[1]), Claim(text="Two.")], [])
    answer.answer += "\n\nThe documents do not say why."
    assert listing.weave(answer) == [0, " ", 1, "\n\nThe documents do not say why."]


def test_a_list_past_its_size_keeps_the_counts_and_what_needs_attention(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "LIST_BYTES", 500)
    path = write_report([save_run(tmp_path / "run", *railway())])
    [run] = embedded(path)["runs"]
    assert [row["id"] for row in run["rows"]] == ["miswritten", "filtered"]
    assert (run["counts"]["all"], run["counts"]["wrong"], run["counts"]["failed"]) == (6, 3, 2)
    assert "The list holds 2 of them." in Path(path).read_text()


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=30))
def test_a_histogram_counts_every_value_once(values):
    chart = histogram(np.array(values), np.array(values) > 0)
    assert sum(each.marked for each in chart.bins) == sum(value > 0 for value in values)
    assert sum(each.marked + each.others for each in chart.bins) == len(values)
    assert 2 <= len(chart.axis.ticks) <= 8


def test_a_sweep_is_plotted_along_what_was_varied_and_not_along_presets(tmp_path):
    grid = [(method, k) for method in ("rag", "main-rag") for k in (5, 10, 20)]
    runs = [save_run(tmp_path / f"{m}{k}", *railway(), method=m, top_k=k) for m, k in grid]
    found = find_sweep([summarize(Run(run), run) for run in runs])
    assert (found.setting, [*found.places]) == ("top_k", ["5", "10", "20"])
    assert [*found.plot("accuracy").lines] == ["method=rag", "method=main-rag"]


def test_runs_on_different_questions_get_no_difference(tmp_path):
    answers, judgments = railway()
    first = save_run(tmp_path / "first", answers, judgments)
    page = Path(write_report([first, save_run(tmp_path / "second", answers[:2], n=1)])).read_text()
    assert "second cannot be paired with the baseline" in page
    assert 'class="plots"' not in page and "within noise" not in page


def test_names_and_times():
    assert run_names(["/a/x/run", "/a/y/run"]) == ["x/run", "y/run"]
    assert run_names(["s3://bucket/today"]) == ["today"]
    assert [*map(duration, (2.04, 59.7, 7260))] == ["2.0 s", "1 min 0 s", "2 h 1 min"]


def test_the_command_writes_into_the_run_or_where_it_is_told(tmp_path):
    run = save_run(tmp_path / "run [1]", *railway())
    assert CliRunner().invoke(app, ["report", run]).stdout == f"{run}/report.html\n"
    CliRunner().invoke(app, ["report", run, "--to", str(tmp_path / "new/page.html")])
    assert (tmp_path / "new/page.html").read_bytes() == Path(run, "report.html").read_bytes()


def test_refuses_an_unfinished_run_and_never_replaces_other_data(tmp_path):
    with pytest.raises(InputError, match="not a finished run"):
        write_report([str(tmp_path)])
    assert not any(tmp_path.iterdir())
    run = save_run(tmp_path / "run", *railway())
    with pytest.raises(InputError, match="run's own files"):
        write_report([run], to=f"{run}/answers.jsonl")
    assert len([*Run(run).records()]) == 6


@pytest.mark.service
def test_reads_and_writes_on_s3(tmp_path, bucket):
    files, root = fsspec.url_to_fs(bucket)
    files.put(sweep(tmp_path / "sweep"), f"{root}/sweep", recursive=True)
    assert write_report([f"{bucket}/sweep"]) == f"{bucket}/sweep/report.html"
    assert b"3 runs compared" in files.cat_file(f"{root}/sweep/report.html")
