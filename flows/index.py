"""Builds or updates an index: Ray tasks parse and cut the documents, the replicas embed them."""

import asyncio
import functools
from contextlib import nullcontext

from ragenta.flows.session import Session
from ragenta.schemas.errors import FatalError, InputError, QuestionError, RagentaError
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.method import PRESETS
from ragenta.schemas.settings.operations import parse_duration
from ragenta.tasks.indexing.cache import using_cached_index
from ragenta.tasks.indexing.chunking import Chunker, Cut
from ragenta.tasks.indexing.embedders import with_embedder
from ragenta.tasks.indexing.prepare import progress_bar
from ragenta.tasks.indexing.update import IndexReport, Update, chunker_for
from ragenta.tasks.retrieval.checks import impatient, refusing
from ragenta.workers.io.corpus.finding import Corpus
from ragenta.workers.io.corpus.sources import Source
from ragenta.workers.retry import RetryPolicy
from ragenta.workers.search.opening import full_path, open_backends

_MOST_IN_FLIGHT = 64


def index_corpus(settings: Settings, session: Session | None = None) -> IndexReport:
    """Puts `settings.corpus` in `settings.index`, or else where `--corpus` looks for it.

    Every backend that the index has is updated, whatever `alpha` is, so that they stay in step.
    """
    if not settings.corpus:
        raise InputError("Name the corpus to index.")
    Corpus(full_path(settings.corpus), settings.question_files).check()
    settings = with_embedder(settings.model_copy(update={"retrieve": True}))
    backends = open_backends(impatient(settings), unweighted=True)
    # Of the models, only the embedder is loaded.
    only_search = {
        "method": "retrieve",
        "steps": [],
        "retrieve": True,
        "alpha": float("dense" in backends),
    }
    settings = settings.model_copy(update=PRESETS["retrieve"] | only_search)
    with using_cached_index(settings):
        with refusing():
            for backend in backends.values():
                backend.check_writable()
        # Nobody could look at a temporary server, and it takes as long to start as the embedder.
        with nullcontext(session) if session else Session(settings, needs_prefect=False) as session:
            return session.run(_run_flow(settings, session))


async def _run_flow(settings: Settings, session: Session) -> IndexReport:
    import ray

    from ragenta.workers.cluster.replica import driver_import_path

    pool = await session.pool(settings)
    cores = int(ray.cluster_resources().get("CPU", 1))
    in_flight = min(_MOST_IN_FLIGHT, max(cores, 2 * pool.size))
    cut_on_ray = ray.remote(num_cpus=0.5, max_retries=2)(_cut)
    chunking = settings.model_dump_json(include={"embedder", "chunk_tokens"})

    async def cut(sources: list[Source]) -> list[Cut]:
        task = cut_on_ray.remote(chunking, driver_import_path(), sources)
        try:
            async with asyncio.timeout(parse_duration(settings.call_timeout)):
                outcome = await task
        except (TimeoutError, ray.exceptions.WorkerCrashedError):
            ray.cancel(task, force=True)
            if len(sources) > 1:
                return [(await cut([source]))[0] for source in sources]
            problem = f"its reader crashed, or took over {settings.call_timeout}"
            return [Cut(problem=problem, may_pass=True)]
        except ray.exceptions.RayError as error:
            raise FatalError(f"Ray could not read {sources[0].place}: {error}") from None
        if isinstance(outcome, RagentaError):
            raise outcome
        return outcome

    # The parameters are for Prefect's pages. The settings, which may hold secrets, are not.
    async def index(corpus: str, to: str | None) -> IndexReport:
        with progress_bar() as progress:

            async def attempt() -> IndexReport:
                backends = open_backends(settings, unweighted=True)
                return await Update(
                    settings, pool, backends, cut=cut, in_flight=in_flight, progress=progress
                ).run()

            try:
                return await RetryPolicy.for_outages(settings).retry(attempt)
            except QuestionError as error:
                raise FatalError(str(error)) from None

    if session.has_prefect:
        from prefect import flow

        await session.prefect_ready()
        index = flow(name="ragenta-index", flow_run_name="{corpus}", persist_result=False)(index)
    return await index(settings.corpus or "", settings.index)


@functools.lru_cache(maxsize=1)
def _chunker_for(settings: str) -> Chunker:
    return chunker_for(Settings.model_validate_json(settings))


def _cut(chunking: str, import_path: list[str], sources: list[Source]) -> list[Cut] | RagentaError:
    from ragenta.workers.cluster.actor import adopt_import_path

    adopt_import_path(import_path)
    try:
        chunker = _chunker_for(chunking)
    except RagentaError as error:
        return error
    return [chunker.cut(source) for source in sources]
