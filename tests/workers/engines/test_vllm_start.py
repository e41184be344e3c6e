"""What vLLM is asked for on a GPU, and what is said when it does not start. Needs no vLLM."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from transformers import LlamaConfig

from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.settings import Settings
from ragenta.tasks.profiles import with_preload
from ragenta.workers.engines import engine_name, vllm_engine
from ragenta.workers.engines.vllm_errors import explained_failure
from ragenta.workers.hardware import GIB
from tests.gpus import install_gpus

WIDTHS = {"small": 384, "twin": 384, "large": 12_288}


def chat_format(name, context_tokens):
    heads = {"num_attention_heads": 12, "num_key_value_heads": 4}
    config = LlamaConfig(hidden_size=WIDTHS[name], num_hidden_layers=3, **heads)
    return SimpleNamespace(
        config=config, revision="1", hub_revision="1", context_tokens=context_tokens
    )


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    install_gpus(monkeypatch, 80)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda device: (60 * GIB, 80 * GIB))
    monkeypatch.setattr(vllm_engine, "ChatFormat", chat_format)


def share(name, **options):
    settings = with_preload(Settings(**{"model": name} | options))
    arguments = vllm_engine.engine_arguments(name, chat_format(name, 512), settings)
    return arguments["gpu_memory_utilization"]


def test_the_models_share_what_the_encoders_left():
    options = {"method": "ragenta", "model": "small", "agent_models": {"writer": "twin"}}
    assert share("small", **options) == pytest.approx(0.85 * 0.75 / 2)
    assert share("twin", **options) == pytest.approx(0.85 * 0.75)


def test_a_small_model_leaves_room_for_encoders_that_load_after_it():
    assert share("small") == pytest.approx(0.85 * (60 - 4.5) / 80)
    assert share("large") == share("small", profile="small") == pytest.approx(0.85 * 0.75)


def test_the_smallest_default_does_without_vllm(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: True)
    assert engine_name(Settings()) == "vllm"
    install_gpus(monkeypatch, 8)
    assert (engine_name(Settings()), engine_name(Settings(model="a/b"))) == ("transformers", "vllm")


@pytest.mark.parametrize("size", [3, 6, 8])
def test_tensor_parallel_must_split_the_heads(size):
    with pytest.raises(InputError, match=r"12 attention heads.* one of 1, 2, 4, 12\."):
        share("small", tensor_parallel=size)


def test_the_context_is_the_longest_that_fits(monkeypatch):
    def context(fitting):
        def start(arguments):
            assert arguments["max_model_len"] == -1
            config = SimpleNamespace(max_model_len=fitting, dtype="bfloat16", quantization=None)
            return SimpleNamespace(model_config=config)

        monkeypatch.setattr(vllm_engine, "_start_vllm", start)
        engine = vllm_engine.VllmEngine("small", Settings(model="small"))
        engine._load()
        return engine.identity.context_tokens

    assert (context(17_000), context(131_072)) == (17_000, 32_768)
    with pytest.raises(InputError, match="room for only 900 tokens"):
        context(900)


CORE = """
import json, logging.config, sys
logging.config.dictConfig(json.load(open(sys.argv[1])))
try:
    raise RuntimeError("Failed to find C compiler.")
except RuntimeError:
    logging.getLogger("vllm.v1.engine.core").exception("EngineCore failed to start.")
"""


def test_the_cause_comes_from_the_child_that_logged_it():
    expected = "could not start m: RuntimeError: Failed to find C compiler.$"
    with pytest.raises(FatalError, match=expected), explained_failure("m"):
        config = os.environ["VLLM_LOGGING_CONFIG_PATH"]
        subprocess.run([sys.executable, "-c", CORE, config], check=True)
        raise RuntimeError("Engine core initialization failed. See root cause above.")
    assert "VLLM_LOGGING_CONFIG_PATH" not in os.environ
