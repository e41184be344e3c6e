"""One process's turn at a run: its checks, its lock, and what earlier turns left to do."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ragenta.flows.runtime.cells import Cells
from ragenta.schemas.errors import FatalError, InputError, TransientError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.tasks.methods import check_method
from ragenta.workers.engines.defaults import GPU_MODELS
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.inputs import QuestionFile, check_questions
from ragenta.workers.search.opening import full_path, named_index, open_backends, state_of
from ragenta.workers.storage.carrying import EarlierGrid
from ragenta.workers.storage.plan import Plan, deciding_settings
from ragenta.workers.storage.progress import Progress, progress_of
from ragenta.workers.storage.redaction import redact, redact_values
from ragenta.workers.storage.shards import Tally
from ragenta.workers.storage.store import EXTRAS, RunStore

# What is kept back from a deadline to save the shards, merge them and shut down.
_RESERVE_SECONDS, _RESERVE_A_QUESTION, _RESERVE_A_SHARD = 3.0, 0.001, 0.03
_LARGEST_SHARD = 128


def default_shard_size(questions: int) -> int:
    """Small enough to lose little, large enough that Prefect's cost per task does not show."""
    return max(4, min(_LARGEST_SHARD, questions // 50))


def searches(settings: Settings) -> bool:
    return settings.retrieve and bool(settings.corpus or settings.index)


@dataclass
class Attempt:
    settings: Settings
    store: RunStore
    plan: Plan
    # What is kept of earlier attempts.
    before: Progress
    # Another run is in the way, and is to be deleted once this one can start.
    replaces: bool
    # On the clock of `time.monotonic`.
    started: float
    # The same names may stand for other models now, which only loading them can tell.
    doubts_models: bool = False
    # With `each`.
    cells: Cells | None = None
    # A grid of other questions or documents, whose cells are kept where they still stand.
    carried: EarlierGrid | None = None

    @property
    def is_complete(self) -> bool:
        """Whether there is nothing to do, as far as can be told before the models load."""
        return not self.doubts_models and self._is_unchanged

    @property
    def _is_unchanged(self) -> bool:
        return (
            self.before.is_complete(self.plan.input_hash, self.settings)
            and self.before.plan.source_stamp == self.plan.source_stamp
        )

    @property
    def cutoff(self) -> float | None:
        """When work on the questions has to end, for the files to be there by the deadline."""
        if not self.settings.deadline:
            return None
        allowed, plan = parse_duration(self.settings.deadline), self.plan
        reserve = _RESERVE_A_QUESTION * plan.questions + _RESERVE_A_SHARD * plan.shards
        return self.started + allowed - min(_RESERVE_SECONDS + reserve, allowed / 4)

    @property
    def resumed_model(self) -> str | None:
        """The default model that the run began with on a GPU. Today's choice might be another."""
        settings = self.settings
        if settings.model or settings.overwrite or not self.before.shards:
            return None
        models = self.before.plan.models
        names = (model.name for role, model in models.items() if role not in settings.agent_models)
        return next((name for name in names if name in GPU_MODELS), None)

    def settle(self, models: dict[str, ModelIdentity], index: str | None) -> None:
        """Now that the models and the index are known, refuse to mix them with others."""
        earlier = self.carried.progress if self.carried else self.before
        if earlier.shards and (changes := earlier.plan.changes(models, index)):
            if not self.carried or self.carried.store is self.store:
                _refuse_unless_overwriting(self.store, self.settings, changes)
            earlier = self.before = _nothing_done(self.plan)
            self.replaces, self.carried = True, None
        self.plan.models = earlier.plan.models | models
        self.plan.index = index or earlier.plan.index

    def save_plan(self) -> None:
        if self.carried and self.cells:
            # After an outage, the plan may be saved already.
            if self.store.plan() != self.plan:
                shards = self.carried.shards_for(self.plan, self.cells.questions)
                self.store.replace_shards(self.plan, shards)
            self.before = progress_of(self.store, running=True) or self.before
            return
        if self.replaces:
            self.store.clear()
        if not self._is_unchanged:
            self.store.save_plan(self.plan)


@contextmanager
def begin_attempt(
    questions: str, out: str, settings: Settings, started: float | None, like: str | None = None
) -> Iterator[Attempt]:
    """Makes every check that needs no model, and holds the run's lock.

    A new grid starts with the cells that it shares with the run at `like`.
    """
    started = time.monotonic() if started is None else started
    source = check_questions(questions, settings.limit, settings)
    check_method(settings)
    if settings.retrieve and not (searches(settings) or settings.retriever or source.with_passages):
        raise InputError(
            f"There are no passages to answer from: {redact(questions)} holds none. "
            "Give --corpus or --index, or use --method closed-book."
        )
    store = RunStore(out)
    with _as_refusal():
        cells = Cells(questions, settings) if settings.each else None
        _check_destination(store, questions)
        store.lock.acquire()
    try:
        with _as_refusal():
            store.folder.discard_drafts()
            attempt = _continue(
                store, new_plan(questions, source, settings, cells), settings, started
            )
            attempt.cells = cells
            begun = store.plan() if like else None
            if like and not (begun and store.summaries()):
                attempt.carried = earlier_grid(like, attempt.plan, settings)
                attempt.plan.generation = begun.generation + 1 if begun else 0
        yield attempt
    finally:
        store.lock.release()


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except (FatalError, TransientError) as error:
        raise InputError(str(error)) from None


def _check_destination(store: RunStore, questions: str) -> None:
    folder = store.folder
    present = store.public_files() | (folder.names() & set(EXTRAS))
    foreign = store.foreign_files() if store.plan() or store.manifest() else present
    if foreign:
        raise InputError(
            f"{folder.location} holds {min(foreign)}, which is not from a run and would be "
            "written over. Move it, or use another --out."
        )
    spelled = os.path.realpath if folder.is_local else str
    source = questions if "://" in questions else os.path.realpath(questions)
    if source.rpartition("://")[2] in {spelled(folder.path(name)) for name in present}:
        raise InputError(f"The run would write over its own input, {questions}. Use another --out.")


def new_plan(questions: str, source: QuestionFile, settings: Settings, cells: Cells | None) -> Plan:
    count = len(cells.grid) if cells else source.count
    size = settings.shard_size or default_shard_size(count)
    if cells and source.count <= max(size, _LARGEST_SHARD):
        # Whole rows, so that a document's questions are searched and read together.
        size = max(1, size // source.count) * source.count
    return Plan(
        input_path=redact(questions),
        input_hash=source.hash,
        questions=count,
        shard_size=size,
        settings=deciding_settings(settings),
        # A grid knows the version of each of its documents.
        source_stamp=None if cells else source_stamp(settings),
        grid=cells.grid if cells else None,
    )


def earlier_grid(location: str, plan: Plan, settings: Settings) -> EarlierGrid | None:
    """The run at `location`, if it is a grid that was made with these settings."""
    store = RunStore(location)
    progress = progress_of(store, running=False)
    if not (plan.grid and progress and progress.plan.grid):
        return None
    differs = progress.plan.differences(progress.plan.input_hash, settings)
    return None if differs else EarlierGrid(store, progress)


def source_stamp(settings: Settings) -> str | None:
    if not searches(settings):
        return None
    if settings.corpus:
        return Corpus(full_path(settings.corpus)).fingerprint()
    index = named_index(settings)
    return None if index.services else state_of(open_backends(settings))


def _continue(store: RunStore, plan: Plan, settings: Settings, started: float) -> Attempt:
    before, manifest = progress_of(store, running=True), store.manifest()
    if before and (before.shards or before.finished):
        differences = before.plan.differences(plan.input_hash, settings)
        if before.plan.grid and plan.grid:
            differences = before.plan.differences(before.plan.input_hash, settings)
            if lost := before.plan.grid.questions_missing_from(plan.grid):
                _refuse_unless_overwriting(
                    store, settings, [f"question {lost[0]} is reworded or gone"]
                )
        servers = _servers(redact_values(settings.model_dump(mode="json")))
        has_moved = manifest is not None and _servers(manifest.settings) != servers
        # A server may move, so only --overwrite takes another address for another model.
        if not differences and not (has_moved and settings.overwrite):
            if not before.plan.has_layout_of(plan):
                plan.generation = before.plan.generation + 1
                earlier = EarlierGrid(store, before)
                return Attempt(
                    settings, store, plan, _nothing_done(plan), False, started, carried=earlier
                )
            plan.shard_size, plan.generation = before.plan.shard_size, before.plan.generation
            doubts = has_moved or settings.overwrite
            return Attempt(settings, store, plan, before, False, started, doubts)
        _refuse_unless_overwriting(store, settings, differences)
    elif manifest:
        _refuse_unless_overwriting(store, settings, ["it is a copy that cannot be resumed"])
    return Attempt(settings, store, plan, _nothing_done(plan), True, started)


def _servers(settings: dict[str, Any]) -> dict[str, str | None]:
    """The address of each model's server. The default one has no name."""
    own = {model: server["base_url"] for model, server in settings.get("servers", {}).items()}
    return own | {"": settings.get("base_url")}


def _nothing_done(plan: Plan) -> Progress:
    return Progress(plan, {}, Tally(), finished=False, running=True)


def _refuse_unless_overwriting(store: RunStore, settings: Settings, reasons: list[str]) -> None:
    if not settings.overwrite:
        raise InputError(
            f"{store.folder.location} holds another run: {'; '.join(reasons[:5])}. "
            "Use another --out, or --overwrite to replace it."
        )
