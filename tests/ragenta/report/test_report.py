"""What goes into the report, and where it is written."""

import json
import re
from contextlib import nullcontext
from pathlib import Path

import fsspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.evaluation import evaluate, evaluate_run
from ragenta.flows import sweep as sweep_flow
from ragenta.report import comparison, listing, write_report
from ragenta.report.charts import histogram
from ragenta.report.comparison import find_sweep
from ragenta.report.losses import is_right, where_lost
from ragenta.report.sources import SourceLinks
from ragenta.report.summary import summarize
from ragenta.report.wording import duration, run_names
from ragenta.schemas.errors import InputError
from ragenta.schemas.records import Answer, Claim
from ragenta.schemas.requests import Usage
from ragenta.workers.storage.run import Run
from tests.ragenta.report.runs import answered, judged, railway, save_run, shown, sweep

PRICE = {"answers": ["18 pounds"]}
FARES = {"document_ids": ["fares"]}
OPTIONS = {"choices": ["Free", "18 pounds"], "answerKey": "B"}
TWO_HOPS = {"document_ids": ["fares", "engines"]}


def embedded(path):
    return json.loads(re.search(r'id="report">(.*?)</script>', Path(path).read_text(), re.S)[1])


@pytest.mark.parametrize(
    ("gold", "kept", "dropped", "expected"),
    [
        (PRICE | FARES, ["fares"], ["bridge"], "miswritten"),
        (PRICE | FARES, ["bridge"], ["fares"], "filtered_out"),
        (PRICE | FARES, ["bridge"], ["engines"], "not_retrieved"),
        (PRICE | {"document_ids": ["café"]}, ["fares"], [], "miswritten"),
        (PRICE | {"document_ids": ["café"]}, ["bridge"], ["fares"], "filtered_out"),
        (PRICE | TWO_HOPS, ["fares"], ["engines"], "filtered_out"),
        ({"answers": ["£18.00"]} | FARES, ["fares"], ["bridge"], "elsewhere"),
        (PRICE, ["fares"], [], "miswritten"),
        (PRICE, ["bridge"], [], "not_retrieved"),
        (PRICE, ["bridge"], ["fares"], "filtered_out"),
        (PRICE, ["bridge"], ["engines"], "not_retrieved"),
        (PRICE, [], [], "not_retrieved"),
        ({"answers": ["18"]}, ["bridge"], [], "not_retrieved"),
        ({"answers": ["yes"]} | FARES, ["fares"], [], "miswritten"),
        ({"answers": ["yes"]}, ["fares"], [], "wrong_value"),
        ({"number": 36, "scale": ""}, ["fares"], [], "wrong_value"),
        ({"items": ["Free", "Petrel"]}, ["fares"], ["engines"], "filtered_out"),
        (OPTIONS, ["fares"], ["bridge"], "miswritten"),
        (OPTIONS, ["bridge"], ["fares"], "filtered_out"),
        (OPTIONS, ["bridge"], ["engines"], "wrong_value"),
        ({"answers": []}, ["fares"], [], "invented"),
    ],
)
def test_where_a_wrong_answer_was_lost(gold, kept, dropped, expected):
    answer = answered("q", "Price?", [Claim(text="Free.")], shown(*kept), input=gold)
    assert lost(answer, judged("q", kept, dropped)) == expected


def lost(answer, candidates, **options):
    # A second question shows that the gold ids name this corpus.
    other = answered("other", "Price?", [Claim(text="Free.")], shown("fares"), input=FARES)
    scored = evaluate([answer, other], candidates).questions[0]
    assert is_right(scored, wrote=True) is False
    return where_lost(answer, scored, candidates, **options)


def test_without_the_text_of_dropped_passages_only_a_draft_tells():
    answer = answered("q", "Price?", [Claim(text="Free.")], shown("bridge"), input=PRICE)
    drafts = {"fares": "It is 18 pounds."}
    assert lost(answer, judged("q", ["bridge"], ["fares"], stored=False)) == "unseen"
    assert lost(answer, judged("q", ["bridge"], ["fares"], 0, drafts, False)) == "filtered_out"


def test_an_abstentions_nearest_passages_were_not_all_shown_to_the_writer():
    answer = Answer(id="q", question="?", status="abstained", passages=shown("fares"), input=PRICE)
    assert lost(answer, judged("q", [], ["fares"], stored=False)) == "filtered_out"
    assert lost(answer, judged("q", ["fares"])) == "withheld"
    assert lost(answer.model_copy(update={"passages": []}), [], searched=False) == "closed_book"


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
    monkeypatch.setattr(listing, "LIST_BYTES", 600)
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
    found = find_sweep([summarize(Run(run), run, evaluate_run(Run(run))) for run in runs])
    assert (found.setting, [*found.places]) == ("top_k", ["5", "10", "20"])
    assert [*found.plot("accuracy").lines] == ["method=rag", "method=main-rag"]


def test_runs_on_different_questions_get_no_difference(tmp_path):
    answers, judgments = railway()
    first = save_run(tmp_path / "first", answers, judgments)
    page = Path(write_report([first, save_run(tmp_path / "second", answers[:2], n=1)])).read_text()
    assert "second cannot be paired with the baseline" in page
    assert 'class="plots"' not in page and "within noise" not in page


def test_a_sweep_keeps_its_baseline_when_resumed_and_says_what_is_unfinished(tmp_path, monkeypatch):
    grid = sweep_flow.expand_grid(["n=1,0,2"], {})

    def run_or_stop(questions, out, settings, session):
        if settings.n == 2:
            raise KeyboardInterrupt
        # The baseline ends last, as it does when one of its questions is tried again.
        minute = 59 if settings.n == 1 else 10
        return Run(save_run(Path(out), *railway(), f"2026-01-05T09:{minute}:00Z", n=settings.n))

    monkeypatch.setattr(sweep_flow, "Session", nullcontext)
    monkeypatch.setattr(sweep_flow, "run_questions", run_or_stop)
    (tmp_path / "q.jsonl").write_text('{"question": "Why?"}')
    with pytest.raises(KeyboardInterrupt):
        sweep_flow.run_sweep(str(tmp_path / "q.jsonl"), str(tmp_path / "grid"), grid)
    page = Path(write_report([str(tmp_path / "grid")])).read_text()
    assert "<title>n=1, n=0 ·" in page
    assert "2 of 3 runs compared" in page and "leaves out n=2." in page


def test_a_run_that_was_begun_in_a_folder_of_runs_is_named(tmp_path):
    sweep(tmp_path)
    (tmp_path / "n=2/.ragenta").mkdir(parents=True)
    (tmp_path / "n=2/.ragenta/plan.json").touch()
    assert "leaves out n=2." in Path(write_report([str(tmp_path)])).read_text()


@pytest.mark.parametrize(("cache", "from_cache"), [("off", False), (None, True)])
def test_replies_come_from_the_cache_only_where_it_is_on(tmp_path, cache, from_cache):
    answers, judgments = railway()
    # Two equal requests in flight share one reply, and that is counted as a hit.
    answers[0].usage += Usage(cache_hits=2)
    runs = [save_run(tmp_path / f"{n}", answers, judgments, n=n, cache=cache) for n in (0, 1)]
    page = Path(write_report(runs)).read_text()
    assert bool(re.search("from the (result )?cache", page)) == from_cache
    assert ("Tokens per question by n" in page) != from_cache


def test_any_run_can_be_made_the_baseline_where_the_page_cannot_offer_all(tmp_path, monkeypatch):
    def offered(*flags):
        page = Path(CliRunner().invoke(app, ["report", folder, *flags]).stdout.strip()).read_text()
        return re.findall(r">(n=.*?)<", re.search(r'id="baseline".*?</select>', page, re.S)[0])

    monkeypatch.setattr(comparison, "MAX_COMPARISONS", 4)
    folder = sweep(tmp_path)
    assert offered() == ["n=0", "n=1"]
    assert offered("--baseline", "n=0.5") == offered("--baseline", f"{folder}/n=0.5/")
    assert offered("--baseline", "n=0.5") == ["n=0.5", "n=1"]
    with pytest.raises(InputError, match="none of the finished runs: n=0; "):
        write_report([folder], baseline="n=7")


def test_a_lead_within_noise_or_a_tie_is_no_win(tmp_path):
    folder = sweep(tmp_path)
    page = Path(write_report([f"{folder}/n=0", f"{folder}/n=0.5"])).read_text()
    assert "n=0.5 leads</strong> (Accuracy 0.250), but is within noise of n=0." in page
    assert "No winner." in Path(write_report([f"{folder}/n=0"] * 2)).read_text()


def test_gold_may_come_from_a_question_file(tmp_path):
    run, gold = save_run(tmp_path / "run", *railway()), tmp_path / "gold.jsonl"
    gold.write_text('{"id": "miswritten", "answers": ["free"]}\n{"id": 4, "answers": ["x"]}\n')
    CliRunner().invoke(app, ["report", run, "--questions", str(gold)])
    counts = embedded(f"{run}/report.html")["runs"][0]["counts"]
    assert (counts["right"], counts["wrong"], counts["errored"]) == (1, 1, 1)


def test_only_a_file_of_the_corpus_or_a_web_address_is_linked(tmp_path):
    docs, index = tmp_path.resolve() / "docs", tmp_path / "index"
    for path in (docs / "a.pdf", tmp_path / "outside.txt", index / "keyword.json"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"corpora": {str(docs): None}}))
    indexed = Run(save_run(tmp_path / "run", *railway(), index=str(index)))
    for links in (SourceLinks(indexed), SourceLinks(indexed, str(docs / "a.pdf"))):
        assert links.link("a.pdf", 2) == f"{(docs / 'a.pdf').as_uri()}#page=2"
        assert links.link("https://example.org/a", None) == "https://example.org/a"
        refused = ("../outside.txt", str(tmp_path / "outside.txt"), "javascript:x", "b" * 999, "\0")
        assert not any(links.link(name, 1) for name in refused)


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
