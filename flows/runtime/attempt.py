"""One process's turn at a run: its checks, its lock, and what earlier turns left to do."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ragenta.schemas.errors import FatalError, InputError, TransientError
from ragenta.schemas.records import ModelIdentity
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.operations import parse_duration
from ragenta.tasks.methods import check_method
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.inputs import QuestionFile, check_questions
from ragenta.workers.search.opening import full_path, named_index, open_backends, state_of
from ragenta.workers.storage.plan import Plan, deciding_settings
from ragenta.workers.storage.progress import Progress, progress_of
from ragenta.workers.storage.redaction import redact, redact_values
from ragenta.workers.storage.shards import Tally
from ragenta.workers.storage.store import EXTRAS, RunStore

# What is kept back from a deadline to save the shards, merge them and shut down.
_RESERVE_SECONDS, _RESERVE_A_QUESTION, _RESERVE_A_SHARD = 3.0, 0.001, 0.03


def default_shard_size(questions: int) -> int:
    """Small enough to lose little, large enough that Prefect's cost per task does not show."""
    return max(4, min(128, questions // 50))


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

    def settle(self, models: dict[str, ModelIdentity], index: str | None) -> None:
        """Now that the models and the index are known, refuse to mix them with others."""
        earlier = self.before.plan
        if self.before.shards and (changes := earlier.changes(models, index)):
            _refuse_unless_overwriting(self.store, self.settings, changes)
            self.before, self.replaces = _nothing_done(self.plan), True
        self.plan.models = self.before.plan.models | models
        self.plan.index = index or self.before.plan.index

    def save_plan(self) -> None:
        if self.replaces:
            self.store.clear()
        if not self._is_unchanged:
            self.store.save_plan(self.plan)


@contextmanager
def begin_attempt(
    questions: str, out: str, settings: Settings, started: float | None
) -> Iterator[Attempt]:
    """Makes every check that needs no model, and holds the run's lock."""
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
        _check_destination(store, questions)
        store.lock.acquire()
    try:
        with _as_refusal():
            store.folder.discard_drafts()
            attempt = _continue(store, _plan(questions, source, settings), settings, started)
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


def _plan(questions: str, source: QuestionFile, settings: Settings) -> Plan:
    return Plan(
        input_path=redact(questions),
        input_hash=source.hash,
        questions=source.count,
        shard_size=settings.shard_size or default_shard_size(source.count),
        settings=deciding_settings(settings),
        source_stamp=_source_stamp(settings),
    )


def _source_stamp(settings: Settings) -> str | None:
    if not searches(settings):
        return None
    if settings.corpus:
        return Corpus(full_path(settings.corpus)).fingerprint()
    index = named_index(settings)
    return None if index.pinecone or index.opensearch else state_of(open_backends(settings))


def _continue(store: RunStore, plan: Plan, settings: Settings, started: float) -> Attempt:
    before, manifest = progress_of(store, running=True), store.manifest()
    if before and (before.shards or before.finished):
        differences = before.plan.differences(plan.input_hash, settings)
        servers = _servers(redact_values(settings.model_dump(mode="json")))
        has_moved = manifest is not None and _servers(manifest.settings) != servers
        # A server may move, so only --overwrite takes another address for another model.
        if not differences and not (has_moved and settings.overwrite):
            plan.shard_size = before.plan.shard_size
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
