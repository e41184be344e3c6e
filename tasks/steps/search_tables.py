"""Searches again for a figure's table, which prose on the same topic crowds out of a search."""

from contextlib import suppress

from ragenta.schemas.errors import QuestionError
from ragenta.schemas.questions import Passage
from ragenta.tasks.finders.owners import named_documents
from ragenta.tasks.prompts.passages import last_heading
from ragenta.tasks.state import Candidate, Context, QuestionState
from ragenta.tasks.steps import step
from ragenta.tasks.text import english
from ragenta.tasks.text.dates import DATE
from ragenta.tasks.text.periods import is_other_period
from ragenta.tasks.text.tables import TABLE
from ragenta.tasks.text.word_overlap import share_found

# Of these, the tables are kept.
_HITS = 30


@step("retrieve", lambda settings: settings.retrieve and settings.read and not settings.run_file)
async def search_tables(state: QuestionState, context: Context) -> None:
    """In the statements' own words, and within the documents that the question names."""
    sub = state.current
    has_tables = any(TABLE.search(each.passage.text) for each in sub.candidates)
    is_account = english.names_account(sub.text) or english.asks_for_account(sub.text)
    if not context.retriever or not (is_account or (has_tables and DATE.search(sub.text))):
        return
    named = named_documents(sub.text, (each.passage for each in sub.candidates))
    if is_account:
        sub.keep([c for c in sub.kept if _may_answer(sub.text, c.passage, named)], "search_tables")
    if sub.explain or sub.depth:
        return
    # A retriever of the user's own need not know `within`.
    is_narrowed = named and not context.settings.retriever
    within = tuple(named) if is_narrowed else state.question.within
    owner = frozenset().union(*named.values()) if is_narrowed else frozenset()
    query = english.as_row_label(DATE.sub(" ", sub.text), owner)
    known = {each.passage.id for each in sub.candidates}
    # The first search has already given something to answer from.
    with suppress(QuestionError):
        hits = await context.retriever.search(query, _HITS, *[within] * bool(within))
        sub.candidates += [
            Candidate(hit, dropped_by="search_tables")
            for hit in hits
            if hit.passage.id not in known and TABLE.search(hit.passage.text)
        ]


def _may_answer(question: str, passage: Passage, named: dict[str, frozenset[str]]) -> bool:
    """Every company's report says "our revenue", and a quarter's section reads like a year's."""
    is_owned = (
        passage.doc_id in named
        or not named
        or any(share_found(" ".join(words), passage.text) == 1 for words in named.values())
    )
    is_other = english.asks_for_account(question) and is_other_period(
        question, last_heading(passage)
    )
    return is_owned and not is_other
