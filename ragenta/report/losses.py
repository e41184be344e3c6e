"""Whether an answer is right by its gold, and if it is not, at which step it was lost."""

from collections.abc import Sequence
from typing import Literal

from ragenta.evaluation import Scored
from ragenta.evaluation.text_metrics import contains
from ragenta.schemas.records import Answer, Judgment

Loss = Literal[
    "not_retrieved", "filtered_out", "unseen", "elsewhere", "miswritten", "withheld", "invented"
]

# In the order of the steps: name and meaning.
LOSSES: dict[Loss, tuple[str, str]] = {
    "not_retrieved": ("Not retrieved", "The search did not find what the answer needs."),
    "filtered_out": ("Filtered out", "What the answer needs was retrieved, and then dropped."),
    "unseen": (
        "Not retrieved or filtered out",
        "No kept passage holds the gold answer. A run does not store the text of dropped ones.",
    ),
    "elsewhere": (
        "Right document, no answer",
        "The gold answer is in another part of the document, or in other words.",
    ),
    "miswritten": ("Miswritten", "The writer was shown what it needs, and wrote something else."),
    "withheld": ("Withheld", "The kept passages hold what it needs, but the run abstained."),
    "invented": ("Should have abstained", "The gold says that this question has no answer."),
}

# The metrics that say right or wrong. Overlap with a long gold answer says neither.
_VERDICTS = ("accuracy", "str_em", "correct_abstention")


def is_right(scored: Scored, wrote: bool) -> bool | None:
    """None where the gold cannot tell. A run that only retrieves must find a gold document."""
    if not wrote:
        recalls = [score for name, score in scored.scores.items() if name.startswith("recall@")]
        return any(recalls) if recalls else None
    return next((scored.scores[name] == 1 for name in _VERDICTS if name in scored.scores), None)


def where_lost(answer: Answer, scored: Scored, candidates: Sequence[Judgment]) -> Loss | None:
    """For a wrong answer. None if it failed, used no passages, or its gold points at none."""
    gold = scored.gold
    if answer.status == "failed":
        return None
    if gold.unanswerable:
        return "invented"
    if not candidates and not answer.passages:
        return None

    # Gold ids that no question's search ever found may name another corpus, and are not scored.
    scored_documents = any("@" in metric for metric in scored.scores)
    documents = {name for name, grade in gold.documents.items() if grade > 0 and scored_documents}
    missing = documents - {name for passage in answer.passages for name in passage.doc_IDs}
    # A passage need not say "yes" to show that the answer is yes.
    parts = [part for part in gold.parts or [gold.answers] if not _is_yes_or_no(part)]
    wanted = [part for part in parts if part and not contains(scored.answer, part)]
    shown = "\n".join(f"{passage.title}\n{passage.passage}" for passage in answer.passages)
    absent = [part for part in wanted if not contains(shown, part, whole_words=True)]
    late: Loss = "withheld" if answer.status == "abstained" else "miswritten"

    # Another document may hold the answer too, unless the question needs several together.
    if wanted and not absent and (len(documents) < 2 or not missing):
        return late
    if missing:
        return (
            "filtered_out" if missing <= {each.doc_id for each in candidates} else "not_retrieved"
        )
    if not absent:
        return late if documents else None
    dropped = [each for each in candidates if not each.kept]
    drafts = "\n".join(each.draft or "" for each in dropped)
    if all(contains(drafts, part, whole_words=True) for part in absent):
        return "filtered_out"
    if any(each.doc_id in documents or not documents for each in dropped):
        return "unseen"
    return "elsewhere" if documents else "not_retrieved"


def _is_yes_or_no(answers: Sequence[str]) -> bool:
    return all(text.casefold().strip(".") in ("yes", "no", "true", "false") for text in answers)
