"""What a server says of a model. Many say nothing, which is no fault."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from typing import Any

from ragenta.schemas.errors import InputError, RagentaError
from ragenta.workers.engines.server import Server

_SECONDS = 15
_SCALES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}


@dataclass(frozen=True)
class ModelCard:
    """An entry of `/models`, with Ollama's own entry for the model laid over it."""

    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return self.fields["id"]

    @property
    def root(self) -> str:
        """Where vLLM loaded the model from."""
        return self.fields.get("root") or ""

    @property
    def weights(self) -> list[Any]:
        """What changes with the weights and not with a restart, as `created` does."""
        meta = self.fields.get("meta") or {}
        return [self.root, self.fields.get("digest"), meta.get("n_params"), meta.get("size")]

    @property
    def parameters(self) -> int | None:
        size = (self.fields.get("details") or {}).get("parameter_size") or ""
        if written := re.fullmatch(r"(\d+(?:\.\d+)?)([KMBT])", size):
            return round(float(written[1]) * _SCALES[written[2]])
        return (self.fields.get("meta") or {}).get("n_params")

    @property
    def context_tokens(self) -> int | None:
        own = self.fields.get("max_model_len") or self.fields.get("context_length")
        return own or (self.fields.get("meta") or {}).get("n_ctx")


async def find_model(server: Server, name: str) -> ModelCard:
    """With no name, the server's only model."""
    if not name and "/deployments/" in server.url:
        # Azure's older addresses name the model.
        name = server.url.rpartition("/")[2]
    cards: dict[str, Any] = {}
    try:
        async with asyncio.timeout(_SECONDS):
            listing = await server.retry(lambda: server.send("/models"))
        cards = {card["id"]: card for card in listing["data"]}
        offer = f"The server has: {', '.join(cards) or 'none'}"
    except (RagentaError, TimeoutError, KeyError, TypeError) as error:
        offer = f"The server lists none. {error if isinstance(error, RagentaError) else ''}"
    if not name and len(cards) != 1:
        raise InputError(f"Choose a model with --model. {offer}".strip())
    name = name or next(iter(cards))
    # Some servers take names that they do not list.
    return ModelCard((cards.get(name) or {}) | {"id": name})


async def with_ollama_details(server: Server, card: ModelCard) -> ModelCard:
    """Ollama's own lists have the digest and the size, and for a loaded model the context."""
    names = (card.name.lower(), f"{card.name.lower()}:latest")
    for path in ("tags", "ps"):
        with contextlib.suppress(RagentaError, KeyError, TypeError):
            for entry in (await server.send(f"{server.root}/api/{path}"))["models"]:
                if entry["name"].lower() in names:
                    card = ModelCard(card.fields | entry)
    return card
