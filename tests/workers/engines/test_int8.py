import copy

import pytest
import torch
import transformers
from torch import nn

from ragenta.workers.engines import int8, rounded
from ragenta.workers.engines.streams import side_by_side

pytestmark = pytest.mark.skipif(not int8.is_supported(), reason="int8 needs an x86 CPU with AVX2")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def error(got, expected):
    return ((got - expected).norm(dim=-1) / expected.norm(dim=-1)).max().item()


@pytest.mark.parametrize("width", [256, 100, 77])
def test_rows_of_any_size_are_accurate_and_ignore_their_neighbours(width):
    exact = nn.Sequential(nn.Linear(width, 128))
    quick = int8.quantize(copy.deepcopy(exact))
    rows = torch.randn(9, width) * torch.logspace(-4, 4, 9)[:, None]
    rows[0] = 0
    assert error(quick(rows), exact(rows)) < 0.02
    assert torch.equal(torch.cat([quick(row[None]) for row in rows]), quick(rows))


def test_the_largest_products_do_not_saturate():
    exact = nn.Sequential(nn.Linear(256, 64, bias=False))
    # The rotation turns these into rows whose every value is the largest.
    spikes = torch.zeros(1, 256)
    spikes[:, ::32] = 1
    exact[0].weight.copy_(spikes * torch.tensor([1, -1] * 32)[:, None])
    assert error(int8.quantize(copy.deepcopy(exact))(spikes), exact(spikes)) < 0.01


def test_a_sample_tames_huge_channels():
    exact = nn.Sequential(nn.Linear(256, 128, bias=False))
    loudness = torch.ones(256).index_fill(0, torch.tensor([3, 99]), 200)
    exact[0].weight /= loudness
    sample, rows = torch.randn(2, 40, 256) * loudness
    plain, balanced = copy.deepcopy(exact), copy.deepcopy(exact)
    int8.quantize(plain)
    int8.quantize(balanced, lambda: balanced(sample))
    assert error(balanced(rows), exact(rows)) < min(0.05, error(plain(rows), exact(rows)) / 4)


@pytest.mark.parametrize("kind", ["bert", "roberta", "deberta-v2"])
def test_encoders_keep_their_output(kind):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(kind, num_hidden_layers=2, vocab_size=99, **sizes)
    model = transformers.AutoModel.from_config(config).eval()
    tokens = torch.randint(5, 99, (2, 12))
    expected = model(tokens).last_hidden_state
    int8.quantize(model, lambda: model(tokens[:1]))
    assert 0 < error(model(tokens).last_hidden_state, expected) < 0.02


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("tied", [True, False])
def test_a_16_bit_checkpoint_gives_the_same_as_its_float32_copy(dtype, tied):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        num_hidden_layers=2, vocab_size=300, tie_word_embeddings=tied, attention_bias=True, **sizes
    )
    narrow = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    wide = copy.deepcopy(narrow).float()
    tokens, threads = torch.randint(300, (1, 12)), torch.get_num_threads()
    int8.quantize(narrow, lambda: narrow(tokens))
    int8.quantize(wide, lambda: wide(tokens))
    assert torch.equal(narrow(tokens).logits, wide(tokens).logits)
    assert (narrow.dtype, torch.get_num_threads()) == (torch.float32, threads)


@pytest.mark.parametrize("kind", ["mamba", "falcon_mamba"])
def test_a_model_that_reads_a_weight_itself_still_runs(kind):
    config = transformers.AutoConfig.for_model(
        kind, num_hidden_layers=2, vocab_size=99, hidden_size=64
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    tokens = torch.randint(99, (1, 12))
    expected = copy.deepcopy(model).float()(tokens).logits
    int8.quantize(model, lambda: model(tokens))
    assert 0 < error(model(tokens).logits, expected) < 0.05


@pytest.mark.parametrize("fault", [None, "cut short", "unwritable"])
def test_stored_weights_give_the_same_and_a_bad_store_only_costs_time(fault, tmp_path, monkeypatch):
    folder = tmp_path / "missing" if fault == "unwritable" else tmp_path
    monkeypatch.setattr(rounded, "cached_assets_path", lambda *_: folder)
    exact, rows, samples = nn.Sequential(nn.Linear(256, 128)), torch.randn(9, 256), []

    def start(revision="1"):
        model = copy.deepcopy(exact)
        stored = rounded.RoundedWeights(model, "model", revision)
        return int8.quantize(model, lambda: samples.append(model(rows)), stored)(rows)

    first = start()
    if fault == "cut short":
        [file] = tmp_path.iterdir()
        file.write_bytes(file.read_bytes()[:-9])
    assert torch.equal(start(), first)
    assert len(samples) == (2 if fault else 1)
    start("2")
    assert len(samples) == (3 if fault else 2)


def test_streams_keep_the_order_and_give_the_cores_back():
    cores = torch.get_num_threads()
    results = side_by_side(lambda item: (item, torch.get_num_threads()), range(9))
    assert results == [(item, cores // min(cores, 4)) for item in range(9)]
    assert torch.get_num_threads() == cores
