"""The small models: embedder, reranker, extractive reader and verifier."""

from collections.abc import Sequence
from typing import Any, Protocol

from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Embed, Entail, Extract, Request, Rerank
from ragenta.schemas.settings import Settings
from ragenta.workers.plugins import is_plugin, load_plugin

# A role is also the name of the setting that chooses its model.
_ROLES: dict[type, str] = {
    Embed: "embedder",
    Rerank: "reranker",
    Extract: "reader",
    Entail: "verifier",
}


class Encoder(Protocol):
    """Built as `Encoder(name, settings)`."""

    identity: ModelIdentity

    def run(self, requests: Sequence[Any]) -> list[Any]: ...


def active_roles(settings: Settings) -> list[str]:
    """The encoders that these settings call on."""
    searches = settings.retrieve and (settings.corpus or settings.index)
    needed = {
        "embedder": searches and settings.alpha > 0,
        "reranker": settings.rerank,
        "reader": settings.rerank and settings.read,
        "verifier": settings.verify,
    }
    return [role for role, active in needed.items() if active]


class Encoders:
    """Loads each model on first use. Every method blocks."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loaded: dict[str, Encoder] = {}

    def preload(self) -> None:
        for role in active_roles(self._settings):
            self._encoder(role)

    def identities(self) -> dict[str, ModelIdentity]:
        return {role: encoder.identity for role, encoder in self._loaded.items()}

    def identity_for(self, request: Request[Any]) -> ModelIdentity:
        return self._encoder(_ROLES[type(request)]).identity

    def run(self, requests: Sequence[Request[Any]]) -> list[Any]:
        replies = {}
        for kind in {type(request) for request in requests}:
            own = [request for request in requests if type(request) is kind]
            replies[kind] = iter(self._encoder(_ROLES[kind]).run(own))
        return [next(replies[type(request)]) for request in requests]

    def _encoder(self, role: str) -> Encoder:
        if role not in self._loaded:
            name = getattr(self._settings, role)
            built_in = f"{__name__}.{role}:{role.title()}"
            path = name if is_plugin(name) else built_in
            if role == "embedder" and name in self._settings.servers:
                path = f"{__name__}.served_embedder:ServedEmbedder"
            kind = load_plugin(path)
            self._loaded[role] = kind(name, self._settings)
        return self._loaded[role]
