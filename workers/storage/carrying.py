"""Carries the answered cells of a grid over to one with other questions or documents."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ragenta.schemas.questions import Question
from ragenta.workers.storage.plan import Plan
from ragenta.workers.storage.progress import Progress
from ragenta.workers.storage.shards import Record, Shard, ShardSummary, Tally
from ragenta.workers.storage.store import RunStore

# Rows keep their order, so a new shard draws on only a few old ones.
_SHARDS_HELD = 8


@dataclass(frozen=True)
class EarlierGrid:
    store: RunStore
    progress: Progress

    def cells_kept(self, plan: Plan) -> int:
        """At most: failed cells are not told apart here."""
        return sum(1 for _ in self._positions(plan, range(plan.questions)))

    def shards_for(self, plan: Plan, questions: list[Question]) -> Iterator[tuple[int, Shard]]:
        """The new plan's shards, each with only the cells that are answered already."""
        old, stages = self.progress.plan, self.progress.tally.stages
        assert plan.grid and old.grid

        @lru_cache(_SHARDS_HELD)
        def saved(number: int) -> dict[str, Record]:
            return {str(each[0].id): each for each in self.store.read_shard(number).records()}

        for number in range(plan.shards):
            records: list[Record] = []
            for position, was in self._positions(plan, plan.positions(number)):
                found = saved(was // old.shard_size).get(old.grid.cell_id(was))
                if found and found[0].status != "failed":
                    question = questions[position % len(questions)]
                    records.append(_renamed(found, plan.grid.cell_id(position), question))
            if records:
                summary = ShardSummary(
                    tally=Tally.of([answer for answer, _ in records], stages),
                    run_seconds=self.progress.seconds,
                    startup_seconds=self.progress.startup_seconds,
                )
                # The stages' totals so far are counted once.
                stages = {}
                yield number, Shard.of(records, summary)

    def _positions(self, plan: Plan, cells: range) -> Iterator[tuple[int, int]]:
        old = self.progress.plan
        assert plan.grid and old.grid
        for position, was in plan.grid.positions_in(old.grid, cells):
            if was // old.shard_size in self.progress.shards:
                yield position, was


def _renamed(record: Record, cell_id: str, question: Question) -> Record:
    answer, judgments = record
    names = {"id": cell_id, "question_id": question.id, "input": question.fields}
    return (
        answer.model_copy(update=names),
        [each.model_copy(update={"id": cell_id}) for each in judgments],
    )
