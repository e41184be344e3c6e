"""Chooses the profile by the language model, and the models that a run loads."""

import asyncio

from ragenta.schemas.records import ModelIdentity, Profile
from ragenta.schemas.requests import Identify, Models, ScoreYesNo
from ragenta.schemas.settings import Settings
from ragenta.tasks.methods import steps_of
from ragenta.tasks.prompts import chat
from ragenta.workers.engines import agent_models
from ragenta.workers.engines.defaults import CPU_MODEL, GPU_MODELS, LARGE_PARAMETERS

_PROBE_PASSAGE = (
    "The harbour of Port Ellery was built in 1896 by Marit Halloran. Her brother Tomas built the "
    "lighthouse in 1902. The harbour held 35 boats in 1900 and 48 in 1910."
)
# A model that may verify has to get every one right.
_PROBE = {
    "Marit Halloran built the harbour.": True,
    "Tomas Halloran built the harbour.": False,
    "The lighthouse was built after the harbour.": True,
    "The harbour held 48 boats in 1900.": False,
    "The harbour held more boats in 1910 than in 1900.": True,
    "Marit Halloran was born in Port Ellery.": False,
}


def with_preload(settings: Settings) -> Settings:
    """With the models to load at the start. While the profile is open, those that both need."""
    settings = _with_known_profile(settings)
    profiles = ("small", "large") if settings.profile == "auto" else (settings.profile,)
    first, *others = (_roles(_with(settings, profile)) for profile in profiles)
    shared = [role for role in first if all(role in each for each in others)]
    return settings.model_copy(update={"preload": list(dict.fromkeys(shared + settings.preload))})


async def prepare_models(
    settings: Settings, models: Models
) -> tuple[Settings, dict[str, ModelIdentity]]:
    """The settings with their profile chosen, and the models that it needs, loaded, by role."""
    settings = await with_profile(settings, models)
    return settings, {role: await models.call(Identify(role)) for role in _roles(settings)}


async def with_profile(settings: Settings, models: Models) -> Settings:
    settings = _with_known_profile(settings)
    if settings.profile != "auto":
        return settings
    return _with(settings, "large" if await _is_large(settings, models) else "small")


def _with_known_profile(settings: Settings) -> Settings:
    if settings.profile != "auto":
        return settings
    if settings.method != "verified" or not settings.write:
        return _with(settings, "small")
    defaults: dict[str, Profile] = {CPU_MODEL: "small", **dict.fromkeys(GPU_MODELS, "large")}
    return _with(settings, defaults.get(agent_models(settings)["writer"], "auto"))


async def _is_large(settings: Settings, models: Models) -> bool:
    if size := (await models.call(Identify("writer"))).parameters:
        return size >= LARGE_PARAMETERS
    chats = [chat("verifier", settings, passage=_PROBE_PASSAGE, claim=each) for each in _PROBE]
    scores = await asyncio.gather(*(models.call(ScoreYesNo("writer", each)) for each in chats))
    return [score.value > 0 for score in scores] == list(_PROBE.values())


def _roles(settings: Settings) -> list[str]:
    return list(
        dict.fromkeys(role for each in steps_of(settings) for role in each.models(settings))
    )


def _with(settings: Settings, profile: str) -> Settings:
    return settings.model_copy(update={"profile": profile})
