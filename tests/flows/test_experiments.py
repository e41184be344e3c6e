"""Competitions, sweeps and MAIN-RAG's experiment, through Prefect and Ray on one session."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from benchmarks import main_rag
from ragenta.flows import sweep
from ragenta.flows.run import run_questions
from ragenta.schemas.errors import InputError
from ragenta.schemas.settings.loading import load_settings
from ragenta.schemas.submissions import LIMITS
from ragenta.submissions.export import export_run
from ragenta.submissions.validation import validate_file
from tests.fakes import FAKE_FLAGS
from tests.ragenta.evaluation.conftest import cli  # noqa: F401

ROOT = Path(__file__).parents[2]
FAKES = {name.removeprefix("RAGENTA_").lower(): value for name, value in FAKE_FLAGS.items()}


@pytest.fixture
def session(shared_session, monkeypatch):
    for name, value in (FAKE_FLAGS | {"RAGENTA_CACHE": "off"}).items():
        monkeypatch.setenv(name, value)
    for module in (sweep, main_rag):
        monkeypatch.setattr(module, "Session", lambda settings: nullcontext(shared_session))
    return shared_session


@pytest.fixture
def given(tmp_path):
    """The second passage answers each question, and the first only looks as if it did."""
    rows = [
        {
            "question": f"What colour has the engine number {at} painted?",
            "answers": ["green"],
            "ctxs": [
                {"id": "noise", "text": "The colour of the station is white."},
                {"id": f"d{at}", "text": f"The engine number {at} is painted green."},
            ],
        }
        for at in range(8)
    ]
    (tmp_path / "given.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return str(tmp_path / "given.jsonl")


@pytest.mark.parametrize("name", LIMITS)
def test_each_competition_has_settings_within_its_limit(name):
    settings = load_settings(name)
    assert 0.9 * LIMITS[name].words < settings.max_words <= LIMITS[name].words
    assert (settings.abstain, settings.model) == (False, "tiiuae/Falcon3-10B-Instruct")


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("file", "count", "formats"),
    [
        ("liverag_questions.jsonl", 500, ["liverag", "alce", "csv"]),
        ("trec_rag_2024_topics.txt", 301, ["trec-rag-2024", "trec-run"]),
        ("trec_rag_2025_queries.jsonl", 105, ["trec-rag-2025", "trec-rag-2026"]),
    ],
)
def test_a_competitions_questions_become_a_valid_submission(
    shared_data, session, tmp_path, file, count, formats
):
    questions, to = str(shared_data / "layouts" / file), str(tmp_path / "submission")
    corpus = ROOT / "examples" / "docs"
    settings = load_settings(formats[0], index="", corpus=corpus, top_k=2, method="rag")
    run = run_questions(questions, tmp_path / "run", settings, session)
    assert run.manifest.counts["answered"] == count
    for name in formats:
        export_run(run, name, to)
        findings = validate_file(to, name, questions)
        # The example's documents are not the track's.
        problems = [each for each in findings.problems if "is no id like" not in each.message]
        assert (problems, len(findings.questions)) == ([], count)


@pytest.mark.cluster
def test_a_sweep_compares_its_runs_and_judges_each_passage_once(session, cli, given):  # noqa: F811
    vary = ("--vary", "n=0,2", "--method", "main-rag", "--cache", Path.cwd() / "cache")
    status, out, _ = cli("sweep", given, *vary, "--out", "grid", "--json")
    found = json.loads(out)["n=2"]
    assert status == 0
    assert (found["accuracy"]["other"], found["accuracy"]["verdict"]) == (1, "no change")
    # The writer alone is asked again, because it now sees both passages.
    assert found["calls_per_question"]["other"] == 1
    assert Path("grid/n=0/run.json").exists()


@pytest.mark.cluster
def test_the_experiment_prints_every_variant_on_the_second_half(session, given, tmp_path, capsys):
    main_rag.main(["--popqa", given, "--limit", "3", "--out", str(tmp_path / "out")])
    table = " ".join(capsys.readouterr().out.split())
    assert "| Closed-book | 0.0 [0.0, 0.0] |" in table
    for variant in [*main_rag.VARIANTS][1:]:
        assert f"| {variant} | 100.0 [100.0, 100.0] |" in table
    assert "| Published: Llama-3-8B, MAIN-RAG | 64.0 |" in table
    taken = (tmp_path / "out" / "popqa" / "questions.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in taken] == [4, 5, 6]


def test_a_grid_is_every_combination():
    grid = sweep.expand_grid(["n=0, 1.5", "Top-K=3,4", "model=org/x"], FAKES | {"n": 9})
    assert [*grid][:2] == ["n=0,top_k=3,model=org_x", "n=0,top_k=4,model=org_x"]
    assert [(each.n, each.top_k) for each in grid.values()] == [(0, 3), (0, 4), (1.5, 3), (1.5, 4)]


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["n"], "as in n=0,0.5,1"),
        (["n=0"], "from 2 to 256"),
        (["n=0,0.0"], "twice"),
        (["n=0,1", "n=2"], "twice"),
        (["n=0,many"], "Setting n"),
        (["alfa=0,1"], "nearest known one is alpha"),
        (["limit=1,2"], "different questions"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(axes, message):
    with pytest.raises(InputError, match=message):
        sweep.expand_grid(axes, {})
