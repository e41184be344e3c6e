import pytest

from ragenta.schemas.errors import InputError
from ragenta.schemas.settings.loading import load_settings


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flag_beats_variable_beats_file_beats_preset(tmp_path, monkeypatch):
    assert load_settings(method="main-rag").n == 0
    (tmp_path / "config.yaml").write_text("method: main-rag\nn: 1\n")
    assert load_settings().n == 1
    monkeypatch.setenv("RAGENTA_N", "2")
    assert load_settings().n == 2
    assert load_settings(n=0).n == 0


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "config.yaml").write_bytes("Top-K: 7\r\n\r\n".encode("utf-8-sig"))
    assert load_settings().top_k == 7


def test_unknown_keys_name_the_nearest(tmp_path, monkeypatch):
    (tmp_path / "other.yaml").write_text("alfa: 1\n")
    with pytest.raises(InputError, match=r"alfa.*alpha"):
        load_settings("other.yaml")
    monkeypatch.setenv("RAGENTA_TOPK", "2")
    with pytest.raises(InputError, match=r"RAGENTA_TOPK.*top_k"):
        load_settings()


@pytest.mark.parametrize("bad", [{"alpha": 2}, {"n": float("nan")}, {"method": "x"}, {"top_k": 0}])
def test_bad_values_name_the_setting(bad):
    with pytest.raises(InputError, match=f"Setting {next(iter(bad))}"):
        load_settings(**bad)


def test_a_broken_file_is_not_quoted(tmp_path):
    (tmp_path / "config.yaml").write_text("n: 1\nkey: s3cret: [\n")
    with pytest.raises(InputError, match="line 2") as refusal:
        load_settings()
    assert "s3cret" not in str(refusal.value)


def test_only_some_settings_decide_answers():
    assert load_settings(replicas=3).deciding() == load_settings().deciding()
    assert load_settings(n=1).deciding() != load_settings().deciding()


def test_a_corpus_flag_overrides_an_index_in_the_file(tmp_path):
    (tmp_path / "config.yaml").write_text("index: old\n")
    settings = load_settings(corpus="docs")
    assert (settings.corpus, settings.index) == ("docs", None)


def test_the_variables_of_a_kubernetes_service_are_no_settings(monkeypatch):
    for name in ("SERVICE_HOST", "SERVICE_PORT_HTTP", "PORT", "HEAD_SVC_PORT_80_TCP_ADDR"):
        monkeypatch.setenv(f"RAGENTA_{name}", "10.0.0.11")
    monkeypatch.setenv("RAGENTA_MIN_SUPPORT", "0.7")
    assert load_settings().min_support == 0.7
    monkeypatch.setenv("RAGENTA_MIN_SUPORT", "0.7")
    with pytest.raises(InputError, match="RAGENTA_MIN_SUPORT"):
        load_settings()
