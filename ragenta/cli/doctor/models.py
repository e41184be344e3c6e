"""The doctor's checks of the models."""

import asyncio
from pathlib import Path
from typing import get_args

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Agent
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.method import model_names
from ragenta.workers.encoders import ROLES
from ragenta.workers.engines import active_agents, agent_models, engine_class
from ragenta.workers.plugins import is_plugin, load_plugin

_WEIGHTS = (".safetensors", ".bin")


def needed_models(settings: Settings) -> dict[str, list[str]]:
    """The roles of each model that a run would load."""
    models: dict[str, list[str]] = {}
    for agent in active_agents(settings):
        models.setdefault(agent_models(settings)[agent], []).append(agent)
    for role in (each for each in settings.preload if each in ROLES.values()):
        chosen = getattr(settings, role)
        for name in model_names(chosen) if role == "verifier" else [chosen]:
            models.setdefault(name, []).append(role)
    return models


def check_model(name: str, roles: list[str], settings: Settings) -> str:
    """Loads no weights."""
    is_language_model = roles[0] in get_args(Agent)
    if is_language_model and (settings.engine == "openai" or name in settings.servers):
        return asyncio.run(_served(name, settings))
    if name in settings.servers:
        from ragenta.workers.encoders.served_embedder import ServedEmbedder

        impatient = settings.model_copy(update={"server_patience": 0})
        return f"The server has {ServedEmbedder(name, impatient).identity.name}."
    plugin = settings.engine if is_language_model else name
    if is_plugin(plugin):
        load_plugin(plugin)
        return f"{plugin} can be imported."
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not _has_weights(folder):
            raise InputError(f"{name} has no config.json or no weights. Give the folder that does.")
        return f"{name} is a model's folder."
    return _on_hub(name)


async def load_models(settings: Settings) -> str:
    from ragenta.tasks.indexing import prepare_index
    from ragenta.workers.host import ModelHost

    host = await ModelHost.start(settings)
    try:
        if settings.index:
            await prepare_index(settings, host)
        return "Every model loads" + (
            ", and the embedder fits the index." if settings.index else "."
        )
    finally:
        await host.close()


async def _served(name: str, settings: Settings) -> str:
    engine = engine_class(name, settings)(name, settings.model_copy(update={"server_patience": 0}))
    try:
        await engine.start()
        return f"The server has {engine.identity.name}."
    finally:
        await engine.close()


def _on_hub(name: str) -> str:
    import huggingface_hub as hub
    from huggingface_hub import errors

    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _has_weights(Path(config).parent):
            return f"{name} is downloaded."
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=10)
    except errors.GatedRepoError:
        raise InputError(
            f"{name} is gated. Accept its terms on the hub, and set HF_TOKEN."
        ) from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.EntryNotFoundError):
        raise InputError(
            f"{name} is neither a folder nor a model on the hub. Check the spelling; "
            "a private model needs HF_TOKEN."
        ) from None
    # The hub's client raises its HTTP library's own errors.
    except Exception as error:
        raise InputError(
            f"{name} is not downloaded, and the hub did not give it ({type(error).__name__}). "
            f"Where there is a connection, run `hf download {name}`, and copy HF_HOME here."
        ) from None
    return f"{name} is on the hub. The first run downloads it."


def _has_weights(folder: Path) -> bool:
    has_config = (folder / "config.json").is_file()
    return has_config and any(path.suffix in _WEIGHTS for path in folder.iterdir())
