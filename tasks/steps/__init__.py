"""The steps of the loop. Each works on `state.current`, the sub-question whose pass it is."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from ragenta.schemas.records import OptionalWork
from ragenta.schemas.settings import Settings
from ragenta.tasks.state import Context, QuestionState

StepFunction = Callable[[QuestionState, Context], Awaitable[None]]


@dataclass(frozen=True)
class Step:
    run: StepFunction
    # Neighbouring steps of one stage are one Prefect task, and one entry in `run.json`.
    stage: str
    # Whether these settings leave it on.
    when: Callable[[Settings], object]
    # The agents and encoders to load for it at the start. Any other loads on first use.
    models: Callable[[Settings], Iterable[str]]
    # What of its work a deadline may drop.
    optional: OptionalWork | None
    # It has nothing to do after the first pass.
    once: bool

    @property
    def name(self) -> str:
        return self.run.__name__


def step(
    stage: str | None = None,
    when: Callable[[Settings], object] = lambda _: True,
    models: Callable[[Settings], Iterable[str]] | Iterable[str] = (),
    optional: OptionalWork | None = None,
    once: bool = False,
) -> Callable[[StepFunction], Step]:
    """Makes a step of `async def name(state, context)`. Its stage has its name by default."""
    needed = models if callable(models) else lambda _: models
    return lambda run: Step(run, stage or run.__name__, when, needed, optional, once)
