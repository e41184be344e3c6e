"""Real llama.cpp and Ollama servers, on a tiny model that Ollama converts for both."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from huggingface_hub import snapshot_download

from ragenta.schemas.errors import PromptTooLongError
from ragenta.schemas.requests import Message, ScoreYesNo
from tests.model_server import with_host, write

pytestmark = [pytest.mark.service, pytest.mark.model]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = "256"
SCHEMA = {
    "type": "object",
    "properties": {"cold": {"type": "boolean"}},
    "required": ["cold"],
    "additionalProperties": False,
}


def find(package, program):
    installed = Path(__file__).parents[3] / ".tools" / package / "bin"
    found = shutil.which(program, path=installed) or shutil.which(program)
    return found or pytest.skip(f"{package} is not installed: run infra/install-model-servers.sh")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, port, environment=None):
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, env=environment) as process:
        try:
            while True:
                assert process.poll() is None
                with contextlib.suppress(httpx.TransportError):
                    if httpx.get(f"{url}/v1/models", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield url
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program, home, port = find("ollama", "ollama"), tmp_path_factory.mktemp("ollama"), free_port()
    environment = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_CONTEXT_LENGTH": CONTEXT,
        "OLLAMA_NO_CLOUD": "1",
    }
    # Ollama follows no link out of a model's folder.
    folder = home / "checkpoint"
    shutil.copytree(
        snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]), folder
    )
    (folder / "Modelfile").write_text("FROM .\nPARAMETER num_thread 1\n")
    with serving([program, "serve"], port, environment) as url:
        subprocess.run([program, "create", "tiny"], cwd=folder, env=environment, check=True)
        weights = max((home / "models" / "blobs").iterdir(), key=is_gguf)
        yield SimpleNamespace(url=url, weights=weights)


def is_gguf(path):
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"


@pytest.fixture
def llama_cpp(ollama):
    program, port = find("llama.cpp", "llama-server"), free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "--offline", "-np", "1", "-t", "1"]
    with serving([program, "-m", ollama.weights, "-c", CONTEXT, *options], port) as url:
        yield SimpleNamespace(url=url)


@pytest.mark.parametrize("name", ["ollama", "llama_cpp"])
def test_each_kind_of_call_works_and_a_long_prompt_is_not_cut(request, name):
    async def use(host):
        identity = host.identities()["judge"]
        assert identity.scoring == "logprobs"
        assert identity.parameters == pytest.approx(134.5e6, rel=0.01)
        assert "Paris" in (await host.call(write("What is the capital of France?"))).text
        assert "cold" in json.loads((await host.call(write("Is ice cold?", SCHEMA))).text)
        question = Message("user", "Is ice cold? Reply Yes or No.")
        assert not (await host.call(ScoreYesNo("judge", (question,)))).is_bound
        with pytest.raises(PromptTooLongError):
            await host.call(write("The sky is blue. " * 60))

    with_host(request.getfixturevalue(name), use)
