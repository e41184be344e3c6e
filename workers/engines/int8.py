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
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from ragenta.workers.engines.allocator import release_freed_memory
from ragenta.workers.engines.rounded import RoundedWeights
from ragenta.workers.engines.streams import side_by_side

_BLOCK = 32
# Smaller layers, such as a classifier's head, cost little and decide much.
_FEWEST_OUTPUTS = 64
# A few rows of a weight at a time stay in the CPU's cache, and need no new memory.
_ROWS = 256
_TINY = 1e-20
# A table with more rows than this holds tokens, and not positions.
_VOCABULARY = 20_000


def is_supported() -> bool:
    has_kernels = "fbgemm" in torch.backends.quantized.supported_engines
    return has_kernels and torch.backends.cpu.get_cpu_capability().startswith("AVX")


@torch.no_grad()
def quantize(
    model: nn.Module,
    run_sample: Callable[[], object] | None = None,
    stored: RoundedWeights | None = None,
) -> nn.Module:
    """Replace the linear layers of a model on a CPU, in place. The rest computes in float32.

    `run_sample` runs the model once, on a fixed text. It is optional, and lowers the error.
    """
    layers = {
        path: layer
        for path, layer in model.named_modules()
        if type(layer) is nn.Linear and layer.out_features >= _FEWEST_OUTPUTS
        # Mamba's layers multiply by this one's weight themselves.
        if not path.endswith("dt_proj")
    }
    # Those layers stay as the checkpoint has them, mapped from its file, until their turn.
    for module in set(model.modules()) - set(layers.values()):
        _widen(module)
    if stored and (read := stored.open()):
        _replace_all(model, layers, read)
    else:
        tensors = _round_all(layers, run_sample)
        if stored:
            stored.write(tensors)
        _replace_all(model, layers, lambda name: tensors.pop(name, None))
        # One tensor that still lies in the checkpoint would keep all that was read of it mapped.
        tables = [vars(each)["weight"] for each in model.modules() if "weight" in vars(each)]
        for tensor in (*model.parameters(), *tables):
            tensor.data = tensor.data.clone()
    release_freed_memory()
    return model


def _widen(module: nn.Module) -> None:
    is_vocabulary = type(module) is nn.Embedding and module.num_embeddings > _VOCABULARY
    if is_vocabulary and module.weight.dtype != torch.float32:
        # As a plain attribute it stays in the checkpoint's file, and only the rows in use are read.
        table = module.weight.data
        del module.weight
        module.weight = table
        module.register_forward_hook(lambda _, __, rows: rows.float())
    for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
        if tensor.is_floating_point():
            tensor.data = tensor.data.float()


def _round_all(
    layers: dict[str, nn.Linear], run_sample: Callable[[], object] | None
) -> dict[str, torch.Tensor]:
    """Each layer's `integers` and `scales`, and any `balance`, under names that extend its path."""
    balances = _balances(list(layers.values()), run_sample) if run_sample else {}

    def round_one(path: str) -> dict[str, torch.Tensor]:
        weight, balance = layers[path].weight.detach(), balances.get(layers[path])
        integers, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
        for start in range(0, len(weight), _ROWS):
            rows = slice(start, start + _ROWS)
            integers[rows], scales[rows] = _round(weight[rows], balance)
        own = {f"{path}.integers": integers, f"{path}.scales": scales}
        return own if balance is None else own | {f"{path}.balance": balance.clone()}

    return {name: each for own in side_by_side(round_one, [*layers]) for name, each in own.items()}


def _replace_all(
    model: nn.Module, layers: dict[str, nn.Linear], read: Callable[[str], Any]
) -> None:
    inputs: dict[bytes, _Inputs] = {}

    def replace(path: str) -> None:
        balance, bias = read(f"{path}.balance"), layers.pop(path).bias
        # Layers that read the same input have the same balance.
        key = b"" if balance is None else balance.numpy().tobytes()
        shared = inputs.setdefault(key, _Inputs(balance))
        integers, scales = read(f"{path}.integers"), read(f"{path}.scales")
        model.set_submodule(path, Int8Linear(integers, scales, bias, shared))

    # Packing a weight uses one core however many there are.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")
        side_by_side(replace, [*layers])


class _Inputs:
    """Prepares an input once for all layers that read it, such as query, key and value."""

    # Such layers run one after another. A slot for each would keep every activation alive.
    _thread = threading.local()

    def __init__(self, balance: torch.Tensor | None) -> None:
        self.balance = balance

    def prepare(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Rotated rows scaled to -1..1, and the scale of each."""
        last = getattr(self._thread, "last", None)
        if last is None or last[0] is not self or last[1] is not values:
            rows = _rotate(values if self.balance is None else values * self.balance)
            scales = torch.maximum(rows.amax(1), -rows.amin(1)).clamp_min_(_TINY)[:, None]
            last = self._thread.last = self, values, rows.div_(scales), scales
        return last[2], last[3]


class Int8Linear(nn.Module):
    def __init__(
        self,
        integers: torch.Tensor,
        scales: torch.Tensor,
        bias: torch.Tensor | None,
        inputs: _Inputs,
    ) -> None:
        super().__init__()
        self.out_features, self.in_features = integers.shape
        self.bias = None if bias is None else bias.detach().to(torch.float32, copy=True)
        # Some models read a layer's weight to learn its dtype.
        self.weight = torch.empty(0)
        self._inputs = inputs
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


def _balances(
    layers: list[nn.Linear], run_sample: Callable[[], object]
) -> dict[nn.Linear, torch.Tensor]:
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
    balances: dict[nn.Linear, torch.Tensor] = {}
    for values, group in readers.items():
        activations = _column_sizes(nn.functional.normalize(values.flatten(0, -2)))
        weights = sum(_column_sizes(layer.weight) for layer in group)
        # The square root, in coarse steps that the sample's last bits all but never move.
        balance = ((weights / activations).log2().mul(2).round() / 4).exp2()
        balances |= dict.fromkeys(group, balance)
    return balances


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
