"""One answer as an entry of each format."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ragenta.evaluation.gold import find_gold
from ragenta.schemas.errors import InputError
from ragenta.schemas.questions import QuestionId
from ragenta.schemas.records import Answer, Claim
from ragenta.schemas.submissions import LIMITS, is_document_id, run_column
from ragenta.submissions.fitting import Cited, Fitted, fit
from ragenta.tasks.text.citations import parse_claims, render_claims, with_lead_ins

NO_ANSWER = "No answer was found."


@dataclass
class Submission:
    """Who submits, and a log of what the format made us change."""

    team_id: str
    run_id: str
    run_desc: str
    changes: dict[str, list[QuestionId]] = field(default_factory=lambda: defaultdict(list))

    def log(self, answer: Answer, change: str) -> None:
        self.changes[change].append(answer.id)

    def log_fit(self, answer: Answer, fitted: Fitted[Any]) -> None:
        if fitted.cut:
            self.log(answer, "cut to meet the limits")
        if fitted.thinned:
            self.log(answer, "with a sentence held to its strongest citations")


def liverag_entry(answer: Answer, ranking: Sequence[str], submission: Submission) -> dict[str, Any]:
    if not re.fullmatch(r"0|-?[1-9][0-9]*", str(answer.id)):
        raise InputError(f"LiveRAG needs integer ids, but a question has the id {answer.id!r}.")
    fitted = fit(
        _sentences(answer, submission),
        _by_importance(answer, ranking),
        LIMITS["liverag"],
        render=lambda each: render_claims([Claim(text=each.text, citations=each.sources)]),
    )
    submission.log_fit(answer, fitted)
    claims = [
        Claim(text=each.text, citations=[fitted.sources.index(old) + 1 for old in each.sources])
        for each in fitted.sentences
    ]
    passages = [answer.passages[number - 1] for number in fitted.sources]
    return {
        "id": int(answer.id),
        "question": answer.question,
        "passages": [{"passage": each.passage, "doc_IDs": each.doc_IDs} for each in passages],
        "final_prompt": answer.final_prompt,
        "answer": render_claims(claims),
    }


def trec_entry(
    answer: Answer, ranking: Sequence[str], submission: Submission, name: str
) -> dict[str, Any]:
    def documents(numbers: Sequence[int]) -> list[str]:
        return [doc_id for number in numbers for doc_id in answer.passages[number - 1].doc_IDs]

    limits = LIMITS[name]
    sentences = [
        Cited(each.text, documents(each.sources)) for each in _sentences(answer, submission)
    ]
    fitted = fit(sentences, documents(_by_importance(answer, ranking)), limits)
    submission.log_fit(answer, fitted)
    if not all(is_document_id(each, name) for each in fitted.sources):
        submission.log(answer, "with ids from outside the track's corpus, which it will refuse")
    body = {
        "references": fitted.sources,
        "answer": [
            {"text": each.text, "citations": [*map(fitted.sources.index, each.sources)]}
            for each in fitted.sentences
        ],
    }
    if name == "trec-rag-2024":
        length = sum(limits.count_words(each.text) for each in fitted.sentences)
        head = {"run_id": submission.run_id, "topic_id": str(answer.id), "topic": answer.question}
        return head | {"response_length": length} | body
    metadata: dict[str, Any] = {"team_id": submission.team_id, "run_id": submission.run_id}
    if name == "trec-rag-2025":
        metadata |= {"type": "automatic", "narrative_id": answer.id}
    else:
        metadata |= {"run_desc": submission.run_desc, "narrative_id": str(answer.id)}
    return {"metadata": metadata | {"narrative": answer.question}} | body


def run_lines(answer: Answer, ranking: Sequence[str], submission: Submission) -> list[str]:
    """trec_eval sorts by score and ignores the rank, so the scores count down without ties."""
    documents = [*dict.fromkeys(ranking)]
    if not documents:
        submission.log(answer, "with no documents, and so with no line")
    names = [str(answer.id), *documents]
    topic, *columns = escaped = [*map(run_column, names)]
    if escaped != names:
        submission.log(answer, "with white space in an id, written as %20")
    return [
        f"{topic} Q0 {column} {rank} {len(columns) - rank + 1} {submission.run_id}\n"
        for rank, column in enumerate(columns, 1)
    ]


def alce_entry(answer: Answer, submission: Submission) -> dict[str, Any]:
    claims = [
        Claim(text=each.text, citations=each.sources) for each in _sentences(answer, submission)
    ]
    # ALCE's script wants a long `answer` for MAUVE, and reads an output up to its first line end.
    long_answers = find_gold(answer.input).long_answers
    reference = {"answer": long_answers[0]} if long_answers else {}
    own = {
        "id": answer.id,
        "question": answer.question,
        "output": " ".join(render_claims(claims).split()),
        "docs": [
            {
                "id": each.doc_IDs[0] if each.doc_IDs else "",
                "title": each.title,
                "text": each.passage,
            }
            for each in answer.passages
        ],
    }
    return reference | answer.input | own


def _sentences(answer: Answer, submission: Submission) -> list[Cited[int]]:
    claims = []
    if answer.status == "answered":
        claims = with_lead_ins(answer.claims) or parse_claims(answer.answer, len(answer.passages))
    if sentences := [_strongest_first(claim, answer) for claim in claims if claim.text.strip()]:
        return sentences
    reason = "empty" if answer.status == "answered" else answer.status
    submission.log(answer, f"{reason}, and given the answer {NO_ANSWER!r}")
    return [Cited(NO_ANSWER, [])]


def _strongest_first(claim: Claim, answer: Answer) -> Cited[int]:
    def lacks_evidence(number: int) -> bool:
        return (claim.evidence or "") not in answer.passages[number - 1].passage

    return Cited(claim.text, sorted(claim.citations, key=lacks_evidence))


def _by_importance(answer: Answer, ranking: Sequence[str]) -> list[int]:
    """The passages' numbers by their documents' place in `ranking`, as the prompt's may not be."""
    places = {doc_id: place for place, doc_id in enumerate(dict.fromkeys(ranking))}

    def place(number: int) -> int:
        doc_ids = answer.passages[number - 1].doc_IDs
        return min((places[each] for each in doc_ids if each in places), default=len(places))

    return sorted(range(1, len(answer.passages) + 1), key=place)
