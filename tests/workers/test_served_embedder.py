import pytest

from ragenta.cli.doctor.models import check_model
from ragenta.schemas.errors import InputError, QuestionError
from ragenta.schemas.requests import Embed
from ragenta.workers.encoders.embedder import token_counter
from tests.fakes import fake_settings
from tests.model_server import call


def vectors(body):
    """In reverse, which their indexes allow."""
    data = [{"index": at, "embedding": [len(text), 4]} for at, text in enumerate(body["input"])]
    return 200, {"data": data[::-1]}


@pytest.fixture
def served(model_server):
    model_server.script(vectors)
    servers = {"vectors": {"base_url": model_server.url, "model": "small"}}
    return {"method": "retrieve", "embedder": "vectors", "servers": servers, "query_prefix": "q "}


def test_texts_come_back_in_order_as_unit_vectors(model_server, served):
    passages = Embed(("abc", *["abcd"] * 40), "passage")
    many, [query] = call(model_server, passages, Embed(("a",), "query"), **served)
    assert many[0] == query == pytest.approx([0.6, 0.8])
    assert many[1:] == [pytest.approx([0.5**0.5] * 2)] * 40
    assert max(len(body["input"]) for body in model_server.requests) == 32
    assert (model_server.path, model_server.bodies[-1]["model"]) == ("/v1/embeddings", "small")


@pytest.mark.parametrize("data", [[], [{"embedding": [0, 0]}], [{"embedding": [None, 1]}], None])
def test_a_missing_vector_fails_its_request(model_server, served, data):
    model_server.on_request = lambda body: (200, {"data": data})
    with pytest.raises(QuestionError, match="lacks a vector"):
        call(model_server, Embed(("a",), "query"), **served)


def test_the_doctor_and_the_chunker_need_no_hub(model_server, served):
    settings = fake_settings(**served)
    count, most = token_counter(settings)
    assert count(["字" * 600])[0] > most > count(["word " * 250])[0]
    assert check_model("vectors", ["embedder"], settings) == "The server has small."
    model_server.script(lambda body: (401, {}))
    with pytest.raises(InputError, match="api_key_env"):
        check_model("vectors", ["embedder"], settings)
