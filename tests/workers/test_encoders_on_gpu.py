"""The encoders' path for GPUs, with the CPU standing in for the device."""

import asyncio
import time
from unittest import mock

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

from ragenta.schemas.requests import Complete, Embed, Rerank
from ragenta.schemas.settings import Settings
from ragenta.workers.encoders import Encoders, loading
from ragenta.workers.host import ModelHost
from tests.gpus import install_gpus

pytestmark = pytest.mark.model

TEXTS = ("The harbour was built by Marit Halloran in 1896.", "Cats purr.", "Boats sail north. " * 9)
RERANK, EMBED = Rerank("Who built the harbour?", TEXTS), Embed(TEXTS, "passage")


@pytest.fixture
def on_gpu(monkeypatch):
    def switch(has_bfloat16=True):
        install_gpus(monkeypatch, 24)
        monkeypatch.setattr(loading, "device", lambda settings: torch.device("cpu"))
        monkeypatch.setattr("torch.cuda.synchronize", lambda: None)
        monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: has_bfloat16)

    return switch


def test_padded_batches_in_16_bits_give_about_the_same(on_gpu):
    scores, vectors = Encoders(Settings(device="cpu")).run([RERANK, EMBED])
    on_gpu()
    encoders = Encoders(Settings())
    own_scores, own_vectors = encoders.run([RERANK, EMBED])
    assert {each.dtype for each in encoders.identities().values()} == {"bfloat16"}
    assert own_scores == pytest.approx(scores, abs=0.2) and own_scores != scores
    assert np.linalg.norm(own_vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (np.multiply(own_vectors, vectors).sum(1) > 0.999).all()


def test_in_float16_the_layers_that_overflow_stay_wide(on_gpu, tmp_path):
    config = T5Config(d_model=8, d_ff=8, num_layers=1, decoder_start_token_id=0)
    T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained("google/flan-t5-base").save_pretrained(tmp_path)
    on_gpu(has_bfloat16=False)
    encoders = Encoders(Settings(reasoner=str(tmp_path)))
    assert encoders.run([Complete("Who?")])
    layer = encoders._encoder("reasoner")._model.encoder.block[0].layer[-1].DenseReluDense
    assert (layer.wi.weight.dtype, layer.wo.weight.dtype) == (torch.float16, torch.float32)


def test_pairs_are_tokenized_once_and_that_time_is_not_busy(on_gpu, monkeypatch):
    async def use():
        host = await ModelHost.start(Settings(preload=["reranker"], cache="off"))
        reranker, clock = host._encoders._encoder("reranker"), time.monotonic
        tokenizer = reranker.tokenizer
        reranker.tokenizer = mock.Mock(wraps=tokenizer)
        for name in ("padding_side", "pad_token_id", "pad_token_type_id", "model_input_names"):
            setattr(reranker.tokenizer, name, getattr(tokenizer, name))
        # Each call of the tokenizer takes an hour.
        late = mock.Mock(monotonic=lambda: clock() + 3600 * reranker.tokenizer.call_count)
        monkeypatch.setattr("ragenta.workers.busy.time", late)
        await host.call(RERANK)
        return reranker.tokenizer.call_count, host.busy_seconds()

    on_gpu()
    calls, busy = asyncio.run(use())
    assert calls == 1 and 0 < busy < 3600
