"""Spares an encoder on a CPU the work that does not change its result."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from transformers.activations import NewGELUActivation


def take_shortcuts(model: Any) -> None:
    positions = functools.cache(lambda: model.base_model.encoder.get_rel_embedding().detach()[None])
    for path, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            # The same formula in one pass over the values, and not eight.
            model.set_submodule(path, nn.GELU("tanh"))
        elif getattr(module, "share_att_key", False):
            # DeBERTa projects its 512 positions in each pass, which costs as much as 85 tokens.
            for layer in (module.query_proj, module.key_proj):
                layer.forward = _remembering(layer.forward, positions())


def _remembering(
    forward: Callable[[torch.Tensor], torch.Tensor], known: torch.Tensor
) -> Callable[[torch.Tensor], torch.Tensor]:
    result = functools.cache(lambda: forward(known))
    return lambda values: result() if torch.equal(values, known) else forward(values)
