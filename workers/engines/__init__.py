"""Language-model engines behind one protocol, and the choice among them."""

import importlib.util
from collections.abc import Callable
from typing import Any, Protocol, get_args

from ragenta.schemas.errors import FatalError, InputError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Agent, Generate, Generation, ScoreYesNo, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.workers.engines.defaults import CPU_MODEL, default_model
from ragenta.workers.hardware import usable_gpus
from ragenta.workers.plugins import load_plugin

# For llguidance: JSON as models write it, without free white space in which a small one gets lost.
JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}

_BUILT_IN = {
    "transformers": "ragenta.workers.engines.transformers_engine:TransformersEngine",
    "vllm": "ragenta.workers.engines.vllm_engine:VllmEngine",
    "openai": "ragenta.workers.engines.openai_engine:OpenAIEngine",
}


class EngineDeadError(FatalError):
    """The engine will serve nothing more. Only a new process can replace it."""


class Engine(Protocol):
    """One language model, built as `Engine(model, settings)`. Calls arrive concurrently."""

    # Set by the time that `start` returns.
    identity: ModelIdentity

    async def start(self) -> None: ...

    async def generate(self, request: Generate) -> Generation: ...

    async def score(self, request: ScoreYesNo) -> YesNoScore: ...

    async def close(self) -> None: ...


def engine_name(settings: Settings) -> str:
    """`settings.engine`, with `auto` resolved for this machine."""
    if settings.engine != "auto":
        return settings.engine
    # The smallest default is seldom called, and its GPU has no room for vLLM's buffers.
    if not usable_gpus(settings).cards or set(agent_models(settings).values()) == {CPU_MODEL}:
        return "transformers"
    return "vllm" if importlib.util.find_spec("vllm") else "transformers"


def agent_models(settings: Settings) -> dict[Agent, str]:
    """Each agent's model. An empty name stands for the only model of a server."""
    shared = settings.model or default_model(settings, usable_gpus(settings))
    return {agent: settings.agent_models.get(agent, shared) for agent in get_args(Agent)}


def active_agents(settings: Settings) -> list[Agent]:
    """The agents whose models are loaded at the start."""
    return [agent for agent in get_args(Agent) if agent in settings.preload]


def engine_class(model: str, settings: Settings) -> Callable[[str, Settings], Engine]:
    name = "openai" if model in settings.servers else engine_name(settings)
    if name == "vllm" and not importlib.util.find_spec("vllm"):
        raise InputError("vLLM needs an extra: pip install 'ragenta-batch[vllm]'.")
    return load_plugin(_BUILT_IN.get(name, name))
