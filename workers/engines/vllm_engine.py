"""vLLM's async engine: the production path on GPUs."""

import asyncio
import contextlib
import itertools
import os
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from ragenta.schemas.errors import InputError, QuestionError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Generate, Generation, Message, ScoreYesNo, Usage, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.workers.engines import JSON_STYLE, EngineDeadError, active_agents, agent_models
from ragenta.workers.engines.chat import ChatFormat
from ragenta.workers.engines.defaults import LARGE_PARAMETERS, SMALL_PROFILE_BYTES
from ragenta.workers.engines.labels import PROBE, LabelOdds, check_answers_at_once, log_sum
from ragenta.workers.engines.vllm_errors import explained_failure
from ragenta.workers.hardware import GIB, usable_gpus

_ENVIRONMENT = {
    # A replica lives on one node. Without these, vLLM finds its address by way of a public DNS
    # server, and listens there.
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_LOGGING_LEVEL": "ERROR",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    # This process has threads, which a fork would not survive.
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
}
_CPU_ENVIRONMENT = {
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
}
_REMEMBERED_PREFIXES = 16384
# As `max_model_len`: the longest context that fits, by vLLM's own measure of the memory.
_FIT_CONTEXT = -1
# With less, most passages would be dropped.
_LEAST_CONTEXT = 4096


def engine_arguments(model: str, chat: ChatFormat, settings: Settings) -> dict[str, Any]:
    """Sets vLLM's environment too, so call this before importing vLLM."""
    import torch

    if settings.dtype == "int8":
        raise InputError("dtype int8 is for the transformers engine. Name a quantized model.")
    check_tensor_parallel(model, chat.config, settings.tensor_parallel)
    on_gpu = bool(usable_gpus(settings).cards)
    for name, value in (_ENVIRONMENT | ({} if on_gpu else _CPU_ENVIRONMENT)).items():
        os.environ.setdefault(name, value)
    arguments = {
        "model": model,
        "revision": chat.hub_revision,
        "tokenizer_revision": chat.hub_revision,
        "dtype": settings.dtype,
        "max_model_len": chat.context_tokens,
        "tensor_parallel_size": settings.tensor_parallel,
        "enable_prefix_caching": True,
        "scheduling_policy": "priority",
        "structured_outputs_config": {"backend": "guidance"},
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
    }
    if settings.tensor_parallel > 1:
        # Its default would ask Ray for GPUs, beside those that this actor holds.
        arguments["distributed_executor_backend"] = "mp"
    if on_gpu:
        free, total = torch.cuda.mem_get_info(0)
        left = free - _kept_for_encoders(settings)
        if left <= 0:
            raise InputError(
                f"The GPU has {free / GIB:.1f} GiB free, too little for {model} and the encoders. "
                "Use --profile large, --engine transformers or --device cpu."
            )
        share = settings.gpu_memory_share * share_among_models(model, settings)
        arguments |= {"gpu_memory_utilization": share * left / total, "max_model_len": _FIT_CONTEXT}
    else:
        dtype = "float32" if settings.dtype == "auto" else settings.dtype
        # A prefix is reused in whole blocks, and the default of 128 tokens is most of a passage.
        arguments |= {"dtype": dtype, "enforce_eager": True, "block_size": 32}
    return arguments | settings.vllm_args


def check_tensor_parallel(model: str, config: Any, size: int) -> None:
    """vLLM splits the attention heads evenly, and splits or copies the key-value heads."""
    config = config.get_text_config()
    if not (heads := getattr(config, "num_attention_heads", None)):
        return
    shared = getattr(config, "num_key_value_heads", None) or heads
    if not isinstance(heads, int) or not isinstance(shared, int):
        return
    divisors = (each for each in range(1, heads + 1) if heads % each == 0)
    sizes = [each for each in divisors if shared % each == 0 or each % shared == 0]
    if size not in sizes:
        raise InputError(
            f"tensor_parallel is {size}, but {model} has {heads} attention heads and {shared} "
            f"key-value heads. Use one of {', '.join(map(str, sizes))}."
        )


def _kept_for_encoders(settings: Settings) -> float:
    """While the profile is open, the small one's encoders may yet load, after vLLM."""
    if settings.profile != "auto":
        return 0
    writer = agent_models(settings)["writer"]
    if writer in settings.servers:
        return SMALL_PROFILE_BYTES
    size = count_parameters(ChatFormat(writer, settings.context_tokens).config)
    return 0 if size and size >= LARGE_PARAMETERS else SMALL_PROFILE_BYTES


def share_among_models(model: str, settings: Settings) -> float:
    """This model's part of the free memory, by size, among those that the host has yet to load."""
    models = list(dict.fromkeys(agent_models(settings)[each] for each in active_agents(settings)))
    models = [name for name in models if name not in settings.servers]
    if model not in models[:-1]:
        return 1.0
    sizes = []
    for name in models[models.index(model) :]:
        config = ChatFormat(name, settings.context_tokens).config.get_text_config()
        layers = 12 * config.num_hidden_layers * config.hidden_size**2
        # Every model also needs working memory, whatever its size: about a billion weights' worth.
        sizes.append(layers + config.vocab_size * config.hidden_size + 1e9)
    return sizes[0] / sum(sizes)


def count_parameters(config: Any) -> int | None:
    """Loads no weights. None for an architecture that only vLLM knows."""
    import torch
    from transformers import AutoModelForCausalLM

    with contextlib.suppress(ValueError, ImportError), torch.device("meta"):
        return AutoModelForCausalLM.from_config(config.get_text_config()).num_parameters()
    return None


def _start_vllm(arguments: dict[str, Any]) -> Any:
    from vllm import AsyncEngineArgs
    from vllm.usage.usage_lib import UsageContext
    from vllm.v1.engine.async_llm import AsyncLLM

    try:
        parsed = AsyncEngineArgs(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"vLLM refuses its arguments: {error}") from error
    # The context picks the batch limits, and those for offline work are the largest.
    return AsyncLLM.from_engine_args(parsed, usage_context=UsageContext.LLM_CLASS)


class VllmEngine:
    identity: ModelIdentity

    def __init__(self, model: str, settings: Settings) -> None:
        self._name, self._settings = model, settings
        self._request_ids = itertools.count()
        self._seen_prefixes: OrderedDict[str, None] = OrderedDict()
        self._llm: Any = None

    async def start(self) -> None:
        try:
            await asyncio.to_thread(self._load)
            odds, _ = await self._label_odds(PROBE)
            check_answers_at_once(self._name, odds)
        except BaseException:
            await self.close()
            raise

    async def generate(self, request: Generate) -> Generation:
        from vllm.sampling_params import StructuredOutputsParams

        # Greedy decoding would give the same empty reply on every try.
        options: dict[str, Any] = {"max_tokens": request.max_tokens, "min_tokens": 1}
        if request.json_schema:
            schema = request.json_schema | {"x-guidance": JSON_STYLE}
            options["structured_outputs"] = StructuredOutputsParams(json=schema)
        reply, usage = await self._run(request.messages, request.prefix_key, options)
        tokens, truncated = list(reply.token_ids), reply.finish_reason == "length"
        # A reply that stopped ends with its stop token.
        return Generation(self._chat.decode(tokens if truncated else tokens[:-1]), truncated, usage)

    async def score(self, request: ScoreYesNo) -> YesNoScore:
        odds, usage = await self._label_odds(request.messages, request.prefix_key)
        return YesNoScore(odds.score, usage=usage)

    async def close(self) -> None:
        if self._llm:
            self._llm.shutdown()

    def _load(self) -> None:
        self._chat = ChatFormat(self._name, self._settings.context_tokens)
        arguments = engine_arguments(self._name, self._chat, self._settings)
        with explained_failure(self._name):
            self._llm = _start_vllm(arguments)
        config = self._llm.model_config
        if arguments["max_model_len"] != _FIT_CONTEXT:
            self._chat.context_tokens = config.max_model_len
        elif config.max_model_len < min(self._chat.context_tokens, _LEAST_CONTEXT):
            raise InputError(
                f"Beside {self._name}, the GPU has room for only {config.max_model_len} tokens. "
                "Raise gpu_memory_share or tensor_parallel, or name a smaller model."
            )
        self._chat.context_tokens = min(self._chat.context_tokens, config.max_model_len)
        formats = [str(config.dtype).removeprefix("torch."), config.quantization]
        self.identity = ModelIdentity(
            name=self._name,
            revision=self._chat.revision,
            engine="vllm",
            dtype="+".join(filter(None, formats)),
            parameters=count_parameters(self._chat.config),
            context_tokens=self._chat.context_tokens,
        )

    async def _label_odds(
        self, messages: tuple[Message, ...], prefix_key: str = ""
    ) -> tuple[LabelOdds, Usage]:
        labels = self._chat.yes_ids, self._chat.no_ids
        options = {"max_tokens": 1, "logprob_token_ids": labels[0] + labels[1]}
        reply, usage = await self._run(messages, prefix_key, options)
        yes, no = (log_sum(reply.logprobs[0][token].logprob for token in ids) for ids in labels)
        return LabelOdds(yes, no), usage

    async def _run(
        self, messages: tuple[Message, ...], prefix_key: str, options: dict[str, Any]
    ) -> tuple[Any, Usage]:
        from vllm import SamplingParams
        from vllm.inputs import tokens_input
        from vllm.sampling_params import RequestOutputKind

        tokens = self._chat.encode(messages, options["max_tokens"])
        with self._translated_errors():
            parameters = SamplingParams(
                temperature=0, detokenize=False, output_kind=RequestOutputKind.FINAL_ONLY, **options
            )
            stream = self._llm.generate(
                tokens_input(tokens),
                parameters,
                str(next(self._request_ids)),
                priority=self._priority(prefix_key),
            )
            output = [each async for each in stream][-1]
            reply = output.outputs[0]
            if reply.finish_reason not in ("stop", "length"):
                raise RuntimeError(f"it ended with {reply.finish_reason}")
        return reply, Usage(1, len(tokens), output.num_cached_tokens or 0, len(reply.token_ids))

    def _priority(self, prefix_key: str) -> int:
        """A second call on a prefix goes first. Behind a long queue, it would find it evicted."""
        if prefix_key in self._seen_prefixes:
            return 0
        if prefix_key:
            self._seen_prefixes[prefix_key] = None
        if len(self._seen_prefixes) > _REMEMBERED_PREFIXES:
            self._seen_prefixes.popitem(last=False)
        return 1

    @contextlib.contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._llm.errored:
                raise EngineDeadError(f"The vLLM engine of {self._name} died.") from error
            raise QuestionError(f"vLLM failed on a request: {error.__cause__ or error}") from error
