"""Hits in the order of a TREC run file. The search only supplies each document's best passage."""

import asyncio

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Hit
from ragenta.schemas.submissions import run_column
from ragenta.tasks.state import Context, QuestionState
from ragenta.workers.search.run_file import read_run_file


async def ranked_by_run_file(state: QuestionState, top_k: int, context: Context) -> list[Hit]:
    """Raises `QuestionError` if the file lacks the question, or the index one of its documents."""
    path, retriever, question = context.settings.run_file, context.retriever, state.question
    assert path and retriever
    if question.within:
        raise QuestionError("`within` limits a search, and the run file replaces that.")
    ranking = read_run_file(path).rankings.get(run_column(str(question.id)), [])[:top_k]
    if not ranking:
        raise QuestionError(f"The run file {path} has no topic {question.id}.")

    async def best_passage(doc_id: str) -> list[Hit]:
        try:
            return await retriever.search(state.current.query, 1, (doc_id,))
        except QuestionError as error:
            raise QuestionError(f"The run file ranks {doc_id!r}. {error}") from None

    found = await asyncio.gather(*map(best_passage, ranking))
    return [
        Hit(hit.passage, 1 - place / len(ranking))
        for place, hits in enumerate(found)
        for hit in hits[:1]
    ]
