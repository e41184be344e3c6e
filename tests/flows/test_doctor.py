import socket

import pytest
from prefect.settings import temporary_settings
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.cli.doctor.checks import diagnose
from tests.fakes import FAKE_FLAGS, fake_settings
from tests.gpus import install_gpus

KEY = "sk-planted-0123456789"


@pytest.fixture(autouse=True)
def no_prefect_server():
    with temporary_settings({"api.url": None}):
        yield


@pytest.fixture
def closed_port():
    """Bound and not listening, so that it is ours and refuses."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def problems(*arguments):
    found = diagnose(*arguments)
    return {each.subject: f"{each.detail} {each.fix}" for each in found if each.level == "problem"}


def test_a_sound_setup_passes_and_nothing_is_left_behind(tmp_path):
    (tmp_path / "q.txt").write_text("Why?\n")
    (tmp_path / "docs.jsonl").write_text('{"id": 1, "text": "Because."}\n')
    arguments = [tmp_path / "q.txt", "--corpus", tmp_path / "docs.jsonl", "--out", tmp_path / "a/b"]
    result = CliRunner().invoke(app, ["doctor", *map(str, arguments)], env=FAKE_FLAGS)
    assert result.exit_code == 0, result.output
    assert "Questions: 1 in" in result.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"q.txt", "docs.jsonl"}


def test_every_problem_is_found_at_once_and_has_a_fix(tmp_path, closed_port, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (tmp_path / "q.jsonl").write_text("{broken")
    settings = fake_settings(
        corpus=str(tmp_path / "missing"),
        engine="openai",
        base_url=f"http://{closed_port}/v1",
        reranker="nobody/nothing",
        reader=str(tmp_path),
        verifier="no.such:Plugin",
        ray_address=closed_port,
    )
    with temporary_settings({"api.url": f"http://user:{KEY}@{closed_port}/api"}):
        found = problems(settings, str(tmp_path / "q.jsonl"), str(tmp_path / "q.jsonl" / "out"))
    [served] = [subject for subject in found if "writer" in subject]
    expected = {
        "Questions": "line 1",
        "Passages": "--corpus",
        "Storage": "--out",
        served: closed_port,
        "Model (reranker)": "hf download nobody/nothing",
        "Model (reader)": "no weights",
        "Model (verifier)": "Cannot load no.such:Plugin",
        "Ray": "HOST:PORT",
        "Prefect": "PREFECT_API_URL",
    }
    assert set(found) == set(expected)
    assert all(words in found[subject] for subject, words in expected.items()), found
    assert KEY not in str(found)


def test_too_few_gpus_are_a_problem(monkeypatch):
    install_gpus(monkeypatch, 24, 24)
    assert "4 replicas need 4 GPUs" in problems(fake_settings(replicas=4))["Hardware"]


def test_loading_is_checked_on_request():
    [loading] = [each for each in diagnose(fake_settings(), load=True) if each.subject == "Loading"]
    assert loading.level == "ok"


@pytest.mark.service
def test_s3_is_tried_for_real(bucket):
    assert problems(fake_settings(), None, f"{bucket}/runs") == {}
    assert (
        "bucket must exist" in problems(fake_settings(), None, "s3://no-such-bucket/a")["Storage"]
    )
