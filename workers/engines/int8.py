"""Linear layers in int8 on x86 CPUs, with torch's FBGEMM kernels.

What sets this apart from torch's own dynamic quantization:

- Each token has a scale of its own, so its result does not depend on what shares its batch.
- A few huge activations would use up the whole range. So inputs and weights are rotated by a
  Hadamard matrix (as in QuaRot) and, given a sample, balanced against each other (as in
  SmoothQuant). Neither changes their product.
- Weights are scaled so that the 16-bit partial sums of CPUs without VNNI cannot saturate.
"""

import functools
import math
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ClassVar

import torch
from torch import nn

_BLOCK = 32
# Smaller layers, such as a classifier's head, cost little and decide much.
_FEWEST_OUTPUTS = 64
# A few rows of a weight at a time stay in the CPU's cache, and need no new memory.
_ROWS = 256
_TINY = 1e-20


def is_supported() -> bool:
    has_kernels = "fbgemm" in torch.backends.quantized.supported_engines
    return has_kernels and torch.backends.cpu.get_cpu_capability().startswith("AVX")


@torch.no_grad()
def quantize(model: nn.Module, run_sample: Callable[[], object] | None = None) -> nn.Module:
    """Replace the linear layers of a model on a CPU, in place. The rest becomes float32.

    `run_sample` runs the model once, on a fixed text. It is optional, and lowers the error.
    """
    places = {
        child: (parent, name)
        for parent in model.modules()
        for name, child in parent.named_children()
        if type(child) is nn.Linear and child.out_features >= _FEWEST_OUTPUTS
        # Mamba's layers multiply by this one's weight themselves.
        if name != "dt_proj"
    }
    # Those layers stay as the checkpoint has them, mapped from its file, until their turn.
    for module in set(model.modules()) - set(places):
        for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
            if tensor.is_floating_point():
                tensor.data = tensor.data.float()
    inputs = _balanced_inputs(list(places), run_sample) if run_sample else {}
    unbalanced = {parent: _Inputs(None) for parent, _ in places.values()}

    def replace(layer: nn.Linear) -> None:
        parent, name = places.pop(layer)
        setattr(parent, name, Int8Linear(layer, inputs.pop(layer, unbalanced[parent])))

    # Packing a weight uses one core however many there are, so the cores share out the layers.
    with warnings.catch_warnings(), _a_thread_for_each_core() as threads:
        warnings.filterwarnings("ignore", ".*deprecated")
        list(threads.map(replace, list(places)))
    return model


@contextmanager
def _a_thread_for_each_core() -> Iterator[ThreadPoolExecutor]:
    cores = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as threads:
            yield threads
    finally:
        torch.set_num_threads(cores)


class _Inputs:
    """Prepares an input once for all layers that read it, such as query, key and value."""

    # Such layers run one after another. A slot for each would keep every activation alive.
    _last: ClassVar[tuple[object, torch.Tensor, torch.Tensor, torch.Tensor] | None] = None

    def __init__(self, balance: torch.Tensor | None) -> None:
        self.balance = balance

    def prepare(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Rotated rows scaled to -1..1, and the scale of each."""
        last = _Inputs._last
        if last is None or last[0] is not self or last[1] is not values:
            rows = _rotate(values if self.balance is None else values * self.balance)
            scales = torch.maximum(rows.amax(1), -rows.amin(1)).clamp_min_(_TINY)[:, None]
            last = _Inputs._last = self, values, rows.div_(scales), scales
        return last[2], last[3]


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, inputs: _Inputs) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.bias = None if linear.bias is None else linear.bias.detach().float()
        # Some models read a layer's weight to learn its dtype.
        self.weight = torch.empty(0)
        self._inputs = inputs
        integers = torch.empty(linear.weight.shape, dtype=torch.int8)
        scales = torch.empty(self.out_features)
        for start in range(0, self.out_features, _ROWS):
            rows = slice(start, start + _ROWS)
            integers[rows], scales[rows] = _round(linear.weight.detach()[rows], inputs.balance)
        zeros = torch.zeros(len(scales), dtype=torch.long)
        weight = torch._make_per_channel_quantized_tensor(integers, scales.double(), zeros, 0)
        self._packed = torch.ops.quantized.linear_prepack(weight, None)
        self._multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        rows, scales = self._inputs.prepare(values)
        output = self._multiply(rows, 1 / 127, 128, self._packed).mul_(scales)
        if self.bias is not None:
            output += self.bias
        return output.view(*values.shape[:-1], self.out_features)


def _round(weight: torch.Tensor, balance: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
    weight = _rotate(weight.float() if balance is None else weight.float() / balance)
    # The kernel adds two neighbouring products in 16 bits, so 255 * (a + b) must fit.
    pairs = (weight[:, :-1:2] + weight[:, 1::2]).abs_().amax(1)
    scales = (torch.maximum(weight.abs().amax(1), pairs) / 127).clamp_min(_TINY)
    return weight.div_(scales[:, None]).round_(), scales


def _balanced_inputs(
    layers: list[nn.Linear], run_sample: Callable[[], object]
) -> dict[nn.Linear, _Inputs]:
    seen: dict[nn.Linear, torch.Tensor] = {}

    def in_float32(layer: nn.Linear, values: torch.Tensor) -> torch.Tensor:
        seen[layer] = values = values.float()
        output = torch.cat([values @ rows.float().T for rows in layer.weight.split(_ROWS)], -1)
        return output if layer.bias is None else output + layer.bias

    for layer in layers:
        vars(layer)["forward"] = functools.partial(in_float32, layer)
    run_sample()
    for layer in layers:
        del layer.forward
    readers: dict[torch.Tensor, list[nn.Linear]] = {}
    for layer, values in seen.items():
        readers.setdefault(values, []).append(layer)
    inputs: dict[nn.Linear, _Inputs] = {}
    for values, group in readers.items():
        activations = _column_sizes(nn.functional.normalize(values.flatten(0, -2)))
        weights = sum(_column_sizes(layer.weight) for layer in group)
        # The square root, in coarse steps that the sample's last bits all but never move.
        balance = ((weights / activations).log2().mul(2).round() / 4).exp2()
        inputs |= dict.fromkeys(group, _Inputs(balance))
    return inputs


def _column_sizes(matrix: torch.Tensor) -> torch.Tensor:
    """Relative to the median, with a floor: a column that is quiet here may be loud elsewhere."""
    squares = [rows.float().square().sum(0) for rows in matrix[:4096].split(_ROWS)]
    sizes = torch.stack(squares).sum(0).sqrt()
    return (sizes / sizes.median().clamp_min(_TINY)).clamp_min(0.5)


def _rotate(values: torch.Tensor) -> torch.Tensor:
    width = values.shape[-1]
    block = math.gcd(width, _BLOCK)
    return (values.reshape(-1, block) @ _hadamard(block)).view(-1, width)


@functools.cache
def _hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)
