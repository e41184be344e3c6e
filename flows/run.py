"""The main job: a question file in, a run's files out."""

import os
from collections.abc import Iterator
from contextlib import nullcontext

from ragenta.flows.runtime.attempt import begin_attempt
from ragenta.flows.runtime.display import Meter, showing
from ragenta.flows.runtime.spool import spooled
from ragenta.flows.session import Session
from ragenta.schemas.errors import InputError
from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing.cache import using_cached_index
from ragenta.tasks.indexing.embedders import with_embedder
from ragenta.workers.io.inputs import read_questions
from ragenta.workers.storage.run import Run


def run_questions(
    questions: str | os.PathLike[str],
    out: str | os.PathLike[str],
    settings: Settings,
    session: Session | None = None,
    *,
    started: float | None = None,
    like: str | None = None,
) -> Run:
    """Answer the questions that `out` has no final record of, and write its files.

    Questions that fail are counted in `run.manifest.counts` and raise nothing. `InputError` means
    that nothing was done, and `FatalError` that the same call will resume. A deadline counts from
    `started`, a reading of `time.monotonic()`, or else from this call. With `each`, a new run
    starts with the cells that it shares with the run at `like`.
    """
    questions, out = os.fspath(questions), os.fspath(out)
    settings = settings.asking(questions)
    settings = with_embedder(settings, _texts(questions, settings))
    with begin_attempt(questions, out, settings, started, like) as attempt:
        if attempt.is_complete:
            return Run(out)
        plan = attempt.plan
        meter = Meter(plan.questions, before=0)
        # A grid's cells are made a shard at a time.
        asked = () if attempt.cells else read_questions(questions, settings.limit, settings)
        with (
            using_cached_index(settings),
            showing(meter),
            nullcontext(session) if session else Session(settings) as session,
            spooled(asked, plan.shard_size) as spool,
        ):
            if not attempt.cells and spool.questions != plan.questions:
                raise InputError(f"{plan.input_path} changed while it was being read.")
            # Imported while the session starts, and never for a run that is refused.
            from ragenta.flows.runtime.flow import Job

            session.run(Job(attempt, spool, session, meter).run())
    return Run(out)


def _texts(questions: str, settings: Settings) -> Iterator[str]:
    """The file is opened only if they are needed."""
    for question in read_questions(questions, settings.limit, settings):
        yield question.text
