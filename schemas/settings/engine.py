"""Which language models run, and on what."""

from typing import Annotated

from pydantic import Field

from ragenta.schemas.requests import Agent
from ragenta.schemas.settings.base import OPERATIONAL, SettingsGroup


class EngineSettings(SettingsGroup):
    engine: str = Field(
        "auto",
        description="`auto` (vLLM on a CUDA GPU, else transformers), `vllm`, `transformers`, "
        "`openai`, or `module:Class` for your own.",
    )
    model: str | None = Field(None, description="Hub name or folder. Default: by hardware.")
    agent_models: dict[Agent, str] = Field({}, description="Another model for some agents.")
    base_url: Annotated[str | None, OPERATIONAL] = Field(
        None, description="Server for the `openai` engine. Its key is read from OPENAI_API_KEY."
    )
    tensor_parallel: Annotated[int, OPERATIONAL] = Field(1, ge=1, description="GPUs a replica.")
    cache: Annotated[str | None, OPERATIONAL] = Field(
        None, description="Model results: a folder, `s3://…` or `off`. Default: your cache folder."
    )
