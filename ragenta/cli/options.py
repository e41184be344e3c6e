"""The settings flags that commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

# name: (type, help). Written out, so that --help need not import the settings.
_FLAGS: dict[str, tuple[type, str]] = {
    "config": (str, "Settings file, or a competition's name. Default: config.yaml, if present."),
    "corpus": (str, "Documents to search. Indexed on first use."),
    "index": (str, "An index built by `ragenta index`, or a name from the settings file."),
    "run_file": (str, "A TREC run that ranks each question's documents, in place of a search."),
    "embedder": (str, "The dense side's model."),
    "method": (str, "verified (default), ragenta, main-rag, rag, closed-book or retrieve."),
    "profile": (str, "Who plans, reads and verifies: small, large or auto (default)."),
    "instructions": (str, "Tone, audience, language or format, for the writer."),
    "answer_as": (str, "auto (default), text, yes_no, number, date or list."),
    "n": (float, "Keep judge scores of at least mean - n standard deviations."),
    "alpha": (float, "Weight of the dense side, 0 to 1. Default: 0.65."),
    "top_k": (int, "Passages retrieved for a question. Default: 20."),
    "order": (str, "Kept passages in the prompt: descending, ascending or random."),
    "max_words": (int, "The longest answer."),
    "abstain": (bool, "Abstain where the passages hold no answer (default), or always try."),
    "abstain_below": (float, "The least confidence, 0 to 1, that an answer needs."),
    "verifier": (str, "The entailment model that checks sentences."),
    "min_support": (float, "The support, 0 to 1, that a sentence needs. Default: 0.5."),
    "engine": (str, "auto (default), vllm, transformers or openai."),
    "model": (str, "Hub name or folder of the language model."),
    "device": (str, "Where local models run: auto (default), cpu or cuda."),
    "base_url": (str, "Server for --engine openai."),
    "cache": (str, "Where model results are kept: a folder, s3://… or off."),
    "replicas": (int, "Engine actors. Default: one per GPU."),
    "ray_address": (str, "An existing Ray cluster. Default: a private local one."),
    "shard_size": (int, "Questions per shard."),
    "sheet": (str, "The workbook's sheets to read. Default: all that have questions."),
    "question_column": (str, "The questions' column, by header or letter. Default: found."),
    "id_column": (str, "The ids' column, by header or letter, or none. Default: found."),
    "each": (
        str,
        "Ask every question of each document, or of each top folder: document or folder.",
    ),
    "limit": (int, "Only the first N questions."),
    "deadline": (str, "End within this time, such as 2h, with a record for every question."),
    "max_cost": (float, "Stop, resumably, before spending more. Needs the setting `prices`."),
    "overwrite": (bool, "Replace a run that was made from other input or settings."),
}
_SPELLINGS = {
    "top_k": ("--top-k", "--top_k"),
    "abstain": ("--abstain/--no-abstain",),
}

MODEL = ("config", "engine", "model", "device", "base_url", "cache")
SEARCH = ("corpus", "index", "run_file", "embedder", "alpha", "top_k")
METHOD = (
    *("method", "profile", "instructions", "answer_as"),
    *("n", "order", "max_words", "abstain", "abstain_below"),
)
LAYOUT = ("sheet", "question_column", "id_column")
ALL = tuple(_FLAGS)

Command = Callable[..., None]


def settings_flags(*names: str) -> Callable[[Command], Command]:
    """Add these flags to a command, whose `flags` parameter gets the ones that were given.

    The command resolves them with `load_settings(**flags)`.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def collect(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in names}
            given = {name: value for name, value in values.items() if value is not None}
            command(flags=given, **arguments)

        own = inspect.signature(command).parameters
        parameters = [own[name] for name in own if name != "flags"] + [*map(_parameter, names)]
        collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        collect.__annotations__ = {each.name: each.annotation for each in parameters}
        return collect

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, description = _FLAGS[name]
    spellings = _SPELLINGS.get(name, ("--" + name.replace("_", "-"),))
    option = typer.Option(*spellings, help=description, rich_help_panel="Settings")
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )
