"""Which language models run, and on what."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from ragenta.schemas.requests import Agent, Usage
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


class Price(SettingsGroup):
    input: float = Field(ge=0, description="For a million tokens of prompt.")
    cached_input: float | None = Field(None, ge=0, description="If the server had them cached.")
    output: float = Field(ge=0, description="For a million tokens written, thinking included.")

    def of(self, usage: Usage) -> float:
        saved = 0 if self.cached_input is None else self.input - self.cached_input
        prompt = usage.prompt_tokens * self.input - usage.cached_tokens * saved
        return (prompt + usage.completion_tokens * self.output) / 1e6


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
    device: Annotated[Literal["auto", "cpu", "cuda"], OPERATIONAL] = Field(
        "auto", description="Where local models run. `auto` is a GPU that torch can use, if any."
    )
    dtype: Literal["auto", "int8", "float32", "bfloat16", "float16"] = Field(
        "auto", description="Numeric format of local models. `auto` is the device's fastest."
    )
    context_tokens: int = Field(
        32768, ge=128, description="The longest prompt with its reply, if model and memory allow."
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
    prices: Annotated[dict[str, Price], OPERATIONAL] = Field(
        {}, description="By a model's name in `model` or `agent_models`, in any one currency."
    )
    max_cost: Annotated[float | None, OPERATIONAL] = Field(
        None, gt=0, description="A run stops, resumably, before this attempt spends more."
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

    @model_validator(mode="after")
    def _priced_if_limited(self) -> Self:
        models = {self.agent_models.get(agent, self.model or "") for agent in get_args(Agent)}
        unpriced = [name for name in models - self.prices.keys() if self.server_for(name)]
        if self.max_cost and (unpriced or not models & self.prices.keys()):
            name = min(unpriced or models) or "the model, named with --model"
            raise ValueError(f"max_cost needs an entry in `prices` for {name}.")
        return self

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
