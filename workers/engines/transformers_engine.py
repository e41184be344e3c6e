"""Any transformers model, batched continuously, on whatever device there is."""

import asyncio
import functools
import sys
from typing import Any

import llguidance.hf
import torch
import transformers
from llguidance import LLMatcher, LLTokenizer

from ragenta.schemas.errors import FatalError, InputError, QuestionError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.requests import Generate, Generation, Message, ScoreYesNo, Usage, YesNoScore
from ragenta.schemas.settings import Settings
from ragenta.workers.engines import JSON_STYLE, EngineDeadError, int8
from ragenta.workers.engines.chat import ChatFormat
from ragenta.workers.engines.compute import compute
from ragenta.workers.engines.defaults import CPU_MODEL
from ragenta.workers.engines.labels import PROBE, LabelOdds, check_answers_at_once
from ragenta.workers.engines.rounded import RoundedWeights
from ragenta.workers.engines.runners import create_runner
from ragenta.workers.engines.scheduler import Scheduler
from ragenta.workers.engines.sequence import Sequence
from ragenta.workers.hardware import usable_gpus

_FEW_KEPT = 4
# Shows int8 which of a model's activations are large.
_SAMPLE = (
    Message(
        "user",
        "[1] The Karlsen Bridge (1,240 m) opened on 3 May 1987; engineers had feared that winter "
        "storms would delay it.\n\nWhen did it open, and why was that a surprise? Cite a source.",
    ),
)


class TransformersEngine:
    identity: ModelIdentity

    def __init__(self, model: str, settings: Settings) -> None:
        self._name, self._settings = model, settings
        self._pending: dict[Sequence, asyncio.Future[None]] = {}
        self._driver: asyncio.Task[None] | None = None
        self._failure: FatalError | None = None

    async def start(self) -> None:
        await compute(self._load)
        # The default is known to pass, and many runs on a CPU have no work for it.
        if self._name != CPU_MODEL:
            odds, _ = await self._label_odds(PROBE)
            check_answers_at_once(self._name, odds)

    async def generate(self, request: Generate) -> Generation:
        sequence = Sequence(
            self._chat.encode(request.messages, request.max_tokens),
            request.max_tokens,
            stop_ids=self._stop_ids,
            grammar=self._grammar(request.json_schema) if request.json_schema else None,
            prefix_key=request.prefix_key,
        )
        await self._run(sequence)
        text = self._chat.decode([each for each in sequence.reply if each not in self._stop_ids])
        return Generation(text, sequence.truncated, sequence.usage)

    async def score(self, request: ScoreYesNo) -> YesNoScore:
        odds, usage = await self._label_odds(request.messages, request.prefix_key)
        return YesNoScore(odds.score, usage=usage)

    async def close(self) -> None:
        self._fail(FatalError("The engine was closed."))
        if self._driver:
            await self._driver
        vars(self).pop("_scheduler", None)
        vars(self).pop("_model", None)

    def _load(self) -> None:
        transformers.logging.disable_progress_bar()
        self._chat = ChatFormat(self._name, self._settings.context_tokens)
        device = _choose_device(self._settings)
        dtype = _choose_dtype(self._settings.dtype, device)
        loader = (
            transformers.AutoModelForSeq2SeqLM
            if self._chat.config.is_encoder_decoder
            else transformers.AutoModelForCausalLM
        )
        try:
            model = loader.from_pretrained(
                self._name,
                revision=self._chat.hub_revision,
                dtype="auto" if dtype == "int8" else dtype,
            )
        except (OSError, ValueError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"Cannot load the model {self._name}: {reason}") from error
        self._model = model.to(device).eval()
        stops = model.generation_config.eos_token_id
        stops = [
            *(stops if isinstance(stops, list) else [stops]),
            self._chat.tokenizer.eos_token_id,
        ]
        self._stop_ids = frozenset(each for each in stops if each is not None)
        self.identity = ModelIdentity(
            name=self._name,
            revision=self._chat.revision,
            engine="transformers",
            dtype=dtype,
            parameters=model.num_parameters(),
        )

    def _prepare(self) -> None:
        if hasattr(self, "_scheduler"):
            return
        model = self._model
        if self.identity.dtype == "int8":
            sample = torch.tensor([self._chat.encode(_SAMPLE, 0)])
            seq2seq = model.config.is_encoder_decoder
            more = {"decoder_input_ids": sample} if seq2seq else {"logits_to_keep": 8}
            stored = RoundedWeights(model, self._name, self._chat.revision)
            int8.quantize(model, lambda: model(input_ids=sample, use_cache=False, **more), stored)
        # Without a Judge, no call reads an earlier one's passage again.
        is_small = self._name == CPU_MODEL and self._settings.method == "verified"
        most_kept = _FEW_KEPT if is_small and self._settings.profile != "large" else sys.maxsize
        self._scheduler: Scheduler = Scheduler(create_runner(model), most_kept)

    @functools.cached_property
    def _grammar_tokenizer(self) -> LLTokenizer:
        return llguidance.hf.from_tokenizer(self._chat.tokenizer)

    def _grammar(self, schema: dict[str, Any]) -> LLMatcher:
        grammar = LLMatcher.grammar_from_json_schema(schema, defaults=JSON_STYLE)
        matcher = LLMatcher(self._grammar_tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise QuestionError(f"The reply's schema cannot be enforced: {matcher.get_error()}")
        return matcher

    async def _label_odds(
        self, messages: tuple[Message, ...], prefix_key: str = ""
    ) -> tuple[LabelOdds, Usage]:
        labels = self._chat.yes_ids, self._chat.no_ids
        tokens = self._chat.encode(messages, 1)
        sequence = Sequence(tokens, 1, label_ids=labels, prefix_key=prefix_key)
        await self._run(sequence)
        assert sequence.odds
        return sequence.odds, sequence.usage

    async def _run(self, sequence: Sequence) -> None:
        if not (self._failure or hasattr(self, "_scheduler")):
            await compute(self._prepare)
        if self._failure:
            raise self._failure
        done = self._pending[sequence] = asyncio.get_running_loop().create_future()
        self._scheduler.add(sequence)
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        try:
            await done
        finally:
            sequence.abandoned = not sequence.finished
            del self._pending[sequence]

    async def _drive(self) -> None:
        try:
            while not (self._failure or self._scheduler.idle):
                for sequence in await compute(self._scheduler.step):
                    if (done := self._pending.get(sequence)) and not done.done():
                        done.set_result(None)
        except Exception as error:
            failure = EngineDeadError(f"The model {self._name} failed: {error!r}")
            failure.__cause__ = error
            self._fail(failure)

    def _fail(self, failure: FatalError) -> None:
        self._failure = failure
        for done in self._pending.values():
            if not done.done():
                done.set_exception(failure)


def _choose_device(settings: Settings) -> torch.device:
    if usable_gpus(settings).cards:
        return torch.device("cuda")
    # Such as Apple's. Torch also offers a CUDA GPU that is too small or too old.
    other = torch.accelerator.current_accelerator()
    if settings.device == "auto" and other and other.type != "cuda":
        return other if torch.accelerator.is_available() else torch.device("cpu")
    return torch.device("cpu")


def _choose_dtype(wanted: str, device: torch.device) -> str:
    has_int8 = device.type == "cpu" and int8.is_supported()
    if wanted == "int8" and not has_int8:
        raise InputError("dtype int8 is for x86 CPUs with AVX2. On a GPU, name a quantized model.")
    if wanted != "auto":
        return wanted
    if device.type == "cpu":
        return "int8" if has_int8 else "float32"
    old_gpu = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return "float16" if old_gpu else "bfloat16"
