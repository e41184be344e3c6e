"""Whether an answer is right by its gold, and if it is not, at which step it was lost."""

from collections.abc import Sequence
from typing import Literal

from ragenta.evaluation import Scored
from ragenta.evaluation.text_metrics import contains
from ragenta.schemas.records import Answer, Judgment

Loss = Literal[
    "errored",
    "closed_book",
    "not_retrieved",
    "filtered_out",
    "unseen",
    "elsewhere",
    "miswritten",
    "wrong_value",
    "withheld",
    "gave_none",
    "invented",
]

# In the order of the steps: name and meaning.
LOSSES: dict[Loss, tuple[str, str]] = {
    "errored": ("Failed", "An error stopped the question."),
    "closed_book": ("No passages", "The run does not search, so the model had only its memory."),
    "not_retrieved": ("Not retrieved", "The search did not find what the answer needs."),
    "filtered_out": ("Filtered out", "What the answer needs was retrieved, and then dropped."),
    "unseen": (
        "Not retrieved or filtered out",
        "No stored passage holds the gold answer, and the text of some dropped ones is not stored.",
    ),
    "elsewhere": (
        "Right document, no answer",
        "The gold answer is in another part of the document, or in other words.",
    ),
    "miswritten": ("Miswritten", "The writer was shown what it needs, and wrote something else."),
    "wrong_value": (
        "Wrong option or value",
        "The answer had to be worked out from the passages, and the run came to another.",
    ),
    "withheld": ("Withheld", "The kept passages hold what it needs, but the run abstained."),
    "gave_none": (
        "No option or value",
        "The answer had to be worked out from the passages, and the run abstained.",
    ),
    "invented": ("Should have abstained", "The gold says that this question has no answer."),
}


def is_right(scored: Scored, wrote: bool) -> bool | None:
    """None where the gold cannot tell. A run that only retrieves must find a gold document."""
    if wrote:
        return scored.right
    recalls = [score for name, score in scored.scores.items() if name.startswith("recall@")]
    return any(recalls) if recalls else None


def where_lost(
    answer: Answer, scored: Scored, candidates: Sequence[Judgment], searched: bool = True
) -> Loss:
    """The one cause of a wrong answer, so that the causes add up to the wrong answers."""
    gold, abstained = scored.gold, answer.status == "abstained"
    if answer.status == "failed":
        return "errored"
    if gold.unanswerable:
        return "invented"
    if not candidates and not answer.passages:
        return "not_retrieved" if searched else "closed_book"

    kept = {each.passage_id for each in candidates if each.kept}
    dropped = {each.passage_id: each for each in candidates if each.passage_id not in kept}
    # An abstention's passages are the nearest ones, which the writer may not have seen.
    shown = [each for each in answer.passages if each.passage_id not in dropped]
    texts = {name: each.text for name, each in dropped.items()}
    texts |= {each.passage_id: each.passage for each in answer.passages}

    # Gold ids that no question's search ever found may name another corpus, and are not scored.
    scored_documents = any("@" in metric for metric in scored.scores)
    documents = {name for name, grade in gold.documents.items() if grade > 0 and scored_documents}
    missing = documents - {name for passage in shown for name in passage.doc_IDs}
    wanted = _wanted_words(scored)
    absent = _absent(wanted, [f"{each.title}\n{each.passage}" for each in shown])
    # A draft stands in for a text that is not stored. Beside one, it may be a model's memory.
    unseen = [f"{each.title}\n{texts[name] or each.draft or ''}" for name, each in dropped.items()]
    late: Loss = "withheld" if abstained else "miswritten"

    # Another document may hold the answer too, unless the question needs several together.
    if wanted and (len(documents) < 2 or not missing) and not _absent(absent, unseen):
        return "filtered_out" if absent else late
    if missing:
        retrieved = missing <= {each.doc_id for each in candidates}
        return "filtered_out" if retrieved else "not_retrieved"
    # No passage need state an option, a yes or a sum in so many words.
    if gold.choice or not wanted:
        return late if documents else "gave_none" if abstained else "wrong_value"
    suspects = (name for name, each in dropped.items() if each.doc_id in documents or not documents)
    if any(texts[name] is None for name in suspects):
        return "unseen"
    return "elsewhere" if documents else "not_retrieved"


def _wanted_words(scored: Scored) -> list[list[str]]:
    """For each thing that the answer lacks, the wordings that a passage could hold it in."""
    gold = scored.gold
    if gold.truth is not None:
        return []
    option = [each.text for each in gold.choices if each.label == gold.choice]
    parts = gold.parts or [[item] for item in gold.items] or [option or gold.answers]
    parts = [part for part in parts if part]
    # The right figure in the wrong scale lacks none.
    return [part for part in parts if not contains(scored.answer, part)] or parts


def _absent(parts: Sequence[list[str]], texts: Sequence[str]) -> list[list[str]]:
    return [part for part in parts if not contains("\n".join(texts), part, whole_words=True)]
