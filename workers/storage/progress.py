"""How far a run has come, from its files alone."""

import os
from dataclasses import dataclass

from ragenta.schemas.settings import Settings
from ragenta.workers.storage.plan import Plan
from ragenta.workers.storage.shards import ShardSummary, Tally
from ragenta.workers.storage.store import MANIFEST, RESULTS, RunStore


@dataclass(frozen=True)
class Progress:
    plan: Plan
    shards: dict[int, ShardSummary]
    # Over the saved shards: counts by status, failures by cause, tokens.
    tally: Tally
    # run.json and the other public files are there.
    finished: bool
    # A live process holds the run.
    running: bool

    @property
    def total(self) -> int:
        return self.plan.questions

    @property
    def seconds(self) -> float:
        """Wall time over all attempts, until the last shard was saved."""
        return max((shard.run_seconds for shard in self.shards.values()), default=0.0)

    @property
    def startup_seconds(self) -> float:
        return max((shard.startup_seconds for shard in self.shards.values()), default=0.0)

    @property
    def questions_per_hour(self) -> float | None:
        working = self.seconds - self.startup_seconds
        return 3600 * self.tally.done / working if working > 0 else None

    def questions_left(self, settings: Settings) -> int:
        """Those that running again would work on."""
        return self.total - self.tally.done + _to_redo(self.tally, settings)

    def shards_left(self, settings: Settings) -> list[int]:
        return [
            number
            for number in range(self.plan.shards)
            if number not in self.shards
            or _to_redo(tally := self.shards[number].tally, settings)
            or tally.done < len(self.plan.positions(number))
        ]

    def is_complete(self, input_hash: str, settings: Settings) -> bool:
        """Whether running this input with these settings again would find nothing to do."""
        same = not self.plan.differences(input_hash, settings)
        return same and self.finished and not self.questions_left(settings)


def _to_redo(tally: Tally, settings: Settings) -> int:
    return tally.failed + (0 if settings.deadline else tally.gave_up)


def read_progress(out: str | os.PathLike[str]) -> Progress | None:
    """None where no run has begun, or where only a run's public files were copied."""
    store = RunStore(out)
    return progress_of(store, running=store.lock.is_held())


def progress_of(store: RunStore, running: bool) -> Progress | None:
    plan = store.plan()
    if plan is None:
        return None
    finished = store.public_files() == {MANIFEST, *RESULTS}
    shards = store.summaries()
    tally = sum((shard.tally for shard in shards.values()), Tally())
    return Progress(plan, shards, tally, finished, running)
