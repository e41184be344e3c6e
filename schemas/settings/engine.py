"""Which language models run, and on what."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ragenta.schemas.requests import Agent
from ragenta.schemas.settings.base import OPERATIONAL, SettingsGroup

ENGINES = ("auto", "vllm", "transformers", "openai")
# A key has no place in an address, so the only query allowed is Azure's.
_ADDRESS = r"^https?://[^/@?#\s]+(/[^?#\s]*)?(\?api-version=[\w.-]+)?$"


class ServerSettings(SettingsGroup):
    base_url: str = Field(pattern=_ADDRESS, description="An OpenAI-compatible server.")
    model: str | None = Field(None, description="Its name for the model. Default: the entry's.")
    api_key_env: str | None = Field(
        None, pattern=r"^[A-Z_][A-Z0-9_]*$", description="The variable that holds its key, if any."
    )


class EngineSettings(SettingsGroup):
    engine: str = Field(
        "auto",
        description="`auto` (vLLM on a CUDA GPU, else transformers), `vllm`, `transformers`, "
        "`openai`, or `module:Class` for your own.",
    )
    model: str | None = Field(
        None,
        min_length=1,
        description="Hub name or folder. Default: by hardware, or a server's only model.",
    )
    agent_models: dict[Agent, str] = Field({}, description="Another model for some agents.")
    dtype: Literal["auto", "int8", "float32", "bfloat16", "float16"] = Field(
        "auto", description="Numeric format of local models. `auto` is the device's fastest."
    )
    context_tokens: int = Field(
        32768, ge=128, description="The longest prompt with its reply, if a local model allows it."
    )
    tensor_parallel: Annotated[int, OPERATIONAL] = Field(1, ge=1, description="GPUs a replica.")
    gpu_memory_share: Annotated[float, OPERATIONAL] = Field(
        0.85, gt=0, le=1, description="vLLM's share of the GPU memory that the encoders left free."
    )
    vllm_args: dict[str, Any] = Field(
        {}, description="More of vLLM's engine arguments, such as `quantization`."
    )
    base_url: Annotated[str | None, OPERATIONAL] = Field(
        None,
        pattern=_ADDRESS,
        description="Server for the `openai` engine. Its key is read from OPENAI_API_KEY.",
    )
    servers: Annotated[dict[str, ServerSettings], OPERATIONAL] = Field(
        {}, description="Models on servers of their own, by the name that other settings use."
    )
    server_concurrency: Annotated[int, OPERATIONAL] = Field(
        32, ge=1, le=4096, description="Requests that a replica has open at the `openai` server."
    )
    server_timeout: Annotated[float, OPERATIONAL] = Field(
        300, gt=0, description="Seconds that the `openai` server may take over one request."
    )
    server_patience: Annotated[float, OPERATIONAL] = Field(
        600, ge=0, description="Seconds to wait out an outage of the `openai` server."
    )
    cache: Annotated[str | None, OPERATIONAL] = Field(
        None, description="Model results: a folder, `s3://…` or `off`. Default: your cache folder."
    )
    cache_size_gb: Annotated[float, OPERATIONAL] = Field(
        10, ge=0.01, description="Beyond this size, the cache drops its oldest results."
    )

    def server_for(self, model: str) -> ServerSettings | None:
        """The server of a language model, if it has one."""
        if model not in self.servers and self.engine == "openai" and self.base_url:
            return ServerSettings(base_url=self.base_url, api_key_env="OPENAI_API_KEY")
        return self.servers.get(model)

    @field_validator("engine")
    @classmethod
    def _known_engine(cls, name: str) -> str:
        if name not in ENGINES and ":" not in name:
            raise ValueError(f"must be one of {', '.join(ENGINES)}, or module:Class")
        return name

    @field_validator("cache", mode="before")
    @classmethod
    def _bare_off(cls, value: Any) -> Any:
        # YAML reads `cache: off` as false.
        return "off" if value is False else value
