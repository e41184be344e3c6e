"""The scheduler and runners on tiny random models, against transformers' own `generate`."""

import functools

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from ragenta.workers.engines import int8
from ragenta.workers.engines.runners import PackedRunner, SerialRunner, create_runner
from ragenta.workers.engines.scheduler import Scheduler
from ragenta.workers.engines.sequence import Sequence

SIZES = {
    "vocab_size": 128,
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,
    "eos_token_id": None,
}
LABELS = ([3, 4], [5])
TEXT = torch.randint(128, (100,), generator=torch.Generator().manual_seed(0)).tolist()


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def build(kind, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | options)
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def drain(scheduler, *sequences):
    for sequence in sequences:
        scheduler.add(sequence)
    finished = []
    while not scheduler.idle:
        finished += scheduler.step()
    return finished


@pytest.mark.parametrize(
    ("kind", "options", "runner_type"),
    [
        ("llama", {}, PackedRunner),
        ("mistral", {"sliding_window": 20}, PackedRunner),
        ("gemma2", {"head_dim": 32}, SerialRunner),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, SerialRunner),
        ("t5", {"decoder_start_token_id": 0, "d_ff": 64, "num_decoder_layers": 1}, SerialRunner),
    ],
)
def test_replies_equal_those_of_generate(kind, options, runner_type):
    model = build(kind, **options)
    prompts = [TEXT[:70], TEXT[:50] + TEXT[80:], TEXT[5:9]]
    expected = [
        model.generate(
            torch.tensor([each]), attention_mask=torch.ones(1, len(each)), max_new_tokens=6
        )[0, -6:].tolist()
        for each in prompts
    ]
    runner = create_runner(model)
    assert type(runner) is runner_type
    if runner_type is PackedRunner:
        runner.step_tokens = 45
    sequences = [Sequence(list(each), 6) for each in prompts]
    drain(Scheduler(runner), *sequences)
    assert [each.reply for each in sequences] == expected
    assert all(each.truncated for each in sequences)


def test_a_score_is_the_log_odds_of_the_summed_spellings():
    model = build("llama")
    chances = model(torch.tensor([TEXT])).logits[0, -1].softmax(-1)
    [sequence] = drain(Scheduler(create_runner(model)), Sequence(list(TEXT), 1, label_ids=LABELS))
    expected = ((chances[3] + chances[4]) / chances[5]).log().item()
    assert sequence.odds.score == pytest.approx(expected, abs=1e-3)


@functools.cache
def quantized_model():
    model = build("llama")
    return int8.quantize(model, lambda: model(torch.tensor([TEXT])))


@pytest.mark.skipif(not int8.is_supported(), reason="int8 needs an x86 CPU with AVX2")
@settings(max_examples=20)
@given(
    shapes=st.lists(st.tuples(st.integers(0, 90), st.integers(1, 40), st.booleans()), max_size=5),
    step_tokens=st.integers(16, 200),
    memory_tokens=st.integers(0, 600),
)
def test_int8_results_are_the_same_to_the_bit_in_any_batch(shapes, step_tokens, memory_tokens):
    def sequences():
        return [
            Sequence(TEXT[:shared] + TEXT[-own:], 3, label_ids=LABELS if scored else None)
            for shared, own, scored in shapes
        ]

    runner = create_runner(quantized_model())
    alone = [drain(Scheduler(runner), each)[0] for each in sequences()]
    runner.step_tokens, runner.memory_tokens = step_tokens, memory_tokens
    together = sequences()
    drain(Scheduler(runner), *together)
    assert [(each.reply, each.odds) for each in together] == [(a.reply, a.odds) for a in alone]


def test_a_shared_prefix_is_read_once_even_by_requests_that_arrive_together():
    sequences = [Sequence([*TEXT[:60], last, 7], 2) for last in (1, 2, 3)]
    drain(Scheduler(create_runner(build("llama"))), *sequences)
    assert [each.usage.cached_tokens for each in sequences] == [0, 60, 60]


def test_a_second_call_overtakes_the_queue_that_would_evict_its_prefix():
    runner = create_runner(build("llama"))
    runner.memory_tokens = 200
    scheduler = Scheduler(runner)
    drain(scheduler, Sequence(TEXT[:60], 2, prefix_key="passage"))
    others = [Sequence([first, *TEXT[:60]], 2) for first in range(8)]
    second = Sequence([*TEXT[:60], 1], 1, label_ids=LABELS, prefix_key="passage")
    assert drain(scheduler, *others, second)[0] is second
    assert second.reused == 60
    assert sum(each.capacity for each in others if each.memory) <= 200


def test_a_stop_token_ends_a_reply_and_an_abandoned_one_costs_no_more():
    scheduler = Scheduler(create_runner(build("llama")))
    [free] = drain(scheduler, Sequence(TEXT[:20], 5))
    stopped = Sequence(TEXT[:20], 5, stop_ids=frozenset(free.reply[1:2]))
    abandoned = Sequence(TEXT[30:50], 500)
    scheduler.add(abandoned)
    scheduler.step()
    abandoned.abandoned = True
    assert drain(scheduler, stopped) == [stopped]
    assert (len(stopped.reply), stopped.truncated, len(abandoned.reply)) == (2, False, 1)


def test_a_reply_cannot_stop_before_it_has_begun():
    sequence = Sequence([5, 6], 9, stop_ids=frozenset({0}))
    for _ in range(2):
        sequence.advance(torch.tensor([3.0, 1.0, 2.0]))
    assert (sequence.reply, sequence.finished) == ([2, 0], True)
