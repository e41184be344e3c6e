"""Finished runs made from records, for the report's tests."""

import pyarrow.parquet

from ragenta.schemas.arrow import answers_table, judgments_table
from ragenta.schemas.records import (
    Answer,
    Claim,
    Dropped,
    FollowUp,
    Judgment,
    Manifest,
    Part,
    ShownPassage,
    StageCost,
)
from ragenta.schemas.requests import Usage
from ragenta.schemas.settings import Settings
from ragenta.tasks.text.citations import render_claims

DOCUMENTS = {
    "bridge": "The line crosses one river. The bridge has eleven arches. It opened in 1891.",
    "engines": "Three engines work the line. The oldest is called Petrel.",
    "fares": "A return ticket costs 18 pounds. Children ride free.",
    "café": "The café in Zürich closes at five.",
}


def shown(*names):
    return [
        ShownPassage(passage=DOCUMENTS[name], doc_IDs=[name], title=name.title(), passage_id=name)
        for name in names
    ]


def answered(id, question, claims, passages, **fields):
    return Answer(
        id=id,
        question=question,
        status="answered",
        answer=render_claims(claims),
        claims=claims,
        passages=passages,
        final_prompt=f"Answer from the passages: {question}",
        usage=Usage(calls=3, prompt_tokens=20 * len(question), completion_tokens=20),
        **fields,
    )


def judged(id, kept, dropped=(), round=0, drafts=None, stored=True):
    return [
        Judgment(
            id=str(id),
            round=round,
            passage_id=name,
            doc_id=name,
            title=name.title(),
            text=DOCUMENTS.get(name) if stored and name not in kept else None,
            rank=rank,
            draft=(drafts or {}).get(name, f"A draft from {name}."),
            fused_score=(4.0 if name in kept else -1.0) - rank / 2,
            threshold=0.5,
            kept=name in kept,
            dropped_by=None if name in kept else "threshold",
        )
        for rank, name in enumerate([*kept, *dropped], 1)
    ]


def railway():
    """One question of each kind: answers, judgments."""
    arches = Claim(
        text="It has eleven arches.",
        citations=[1],
        support=0.98,
        evidence="The bridge has eleven arches.",
    )
    petrel = Claim(
        text="Petrel is the oldest.",
        citations=[2],
        support=0.93,
        evidence="The oldest is called Petrel.",
    )
    guess = Claim(text="It is free.", citations=[1], support=0.55, evidence="Children ride free.")
    price = {"answers": ["18 pounds"], "document_ids": ["fares"]}
    answers = [
        answered(
            "both",
            "How many arches has the bridge, and which engine is oldest?",
            [arches, petrel],
            shown("bridge", "engines"),
            parts=[
                Part(question="How many arches has the bridge?", coverage="fully"),
                Part(question="Which engine is oldest?", coverage="partially"),
            ],
            follow_ups=[FollowUp(question="Which is oldest?", round=1, answer="Petrel [2].")],
            input={"answers": ["eleven"], "document_ids": ["bridge"]},
        ),
        answered("miswritten", "What does a ticket cost?", [guess], shown("fares"), input=price),
        answered("filtered", "What is the fare?", [arches], shown("bridge"), input=price),
        Answer(
            id="missed",
            question="When does the café in Zürich close?",
            status="abstained",
            answer="The documents do not say.",
            input={"answers": ["five"], "document_ids": ["café"]},
        ),
        Answer(id=4, question="Why?", status="failed", error="The prompt has 9,001 tokens."),
        Answer(id=5, question="How?", status="failed", error="The prompt has 870 tokens."),
    ]
    judgments = [
        *judged("both", ["bridge"], ["fares", "café"]),
        *judged("both", ["engines"], round=1),
        *judged("miswritten", ["fares"], ["bridge"]),
        *judged("filtered", ["bridge"], ["fares"]),
        *judged("missed", [], ["bridge", "engines"]),
    ]
    return answers, judgments


TABLE = """Balance sheet
In millions of dollars
|  | 2022 | 2021 |
| --- | --- | --- |
| Cash | 10,856 | 10,203 |
| Short-term investments | 817 | 846 |
| Receivables \\| net | 2,312 | 2,241 |
| Inventories | 18,571 | 17,907 |
| <b class=planted>Other</b> | 1,594 | 1,499 |
| Property |  | 24,646 |
| Total assets | 66,027 | 64,166 |
Figures are unaudited.
They are in the annual report."""
CODE = "```python\nif a < b:\n    print(items[0])\n```"


def filing():
    """Typed answers on a table and on code, and an abstention: answers, judgments."""
    table = ShownPassage(
        passage=TABLE,
        doc_IDs=["reports/q1 #2.pdf"],
        title="First quarter",
        page=4,
        section="Results > Assets",
        passage_id="table",
    )
    manual = ShownPassage(passage=f"Print it so:\n{CODE}\nThen stop.", doc_IDs=["../secret.txt"])
    row = "| Total assets | 66,027 | 64,166 |"
    grew = Claim(text="They grew by $1,861 million.", citations=[1], support=0.9, evidence=row)
    code = Claim(text=CODE, citations=[1], support=1, evidence="    print(items[0])")
    no = Claim(text="No, it is unaudited.", citations=[1], evidence="unaudited.\nThey are")
    answers = [
        answered(
            "sum",
            "By how much did total assets grow?",
            [grew],
            [table],
            value=1_861_000_000,
            unit="USD",
            working="66,027 − 64,166 = 1,861",
            confidence=0.91,
            dropped=[Dropped(step="verify", reason="unsupported", text="They doubled.")],
            input={"number": 1861.0, "scale": "million"},
        ),
        answered("code", "What’s the code to print it?", [code], [manual], confidence=0.62),
        answered(
            "audit",
            "Is the sheet audited?",
            [no],
            [table],
            value=False,
            confidence=0.34,
            input={"answers": ["yes"]},
        ),
        Answer(
            id="fees",
            question="What were the fees?",
            status="abstained",
            answer="The documents do not say.",
            reason="not_stated",
            passages=[table],
            input={"answers": []},
        ),
        answered(
            "option",
            "What does a return ticket cost?",
            [Claim(text="It is free.")],
            shown("bridge"),
            choice="A",
            value="A",
            input={"choices": ["Nothing", "18 pounds"], "answerKey": "B"},
        ),
    ]
    return answers, judged("option", ["bridge"], ["fares", "café"])


def save_run(folder, answers, judgments=(), finished_at="2026-01-05T09:30:00Z", **settings):
    folder.mkdir(parents=True)
    lines = "".join(answer.model_dump_json() + "\n" for answer in answers)
    (folder / "answers.jsonl").write_text(lines, encoding="utf-8")
    pyarrow.parquet.write_table(answers_table(answers), folder / "answers.parquet")
    pyarrow.parquet.write_table(judgments_table(judgments), folder / "judgments.parquet")
    usage = sum((answer.usage for answer in answers), Usage())
    manifest = Manifest(
        ragenta_version="0.1.0",
        input_path="questions.jsonl",
        input_hash="0" * 64,
        settings=Settings(**settings).model_dump(mode="json"),
        counts={"questions": len(answers)},
        usage=usage,
        stages={"retrieve": StageCost(seconds=2), "write": StageCost(seconds=70, usage=usage)},
        seconds=84,
        startup_seconds=12,
        finished_at=finished_at,
    )
    (folder / "run.json").write_text(manifest.model_dump_json(), encoding="utf-8")
    return str(folder)


def sweep(folder):
    """Of twelve questions, n=0 gets two right, n=0.5 three and n=1 ten."""
    wrong, right = (Claim(text=f"It has {count} arches.", citations=[1]) for count in (9, 11))
    for minute, (n, good) in enumerate({0: 2, 0.5: 3, 1: 10}.items()):
        answers = [
            answered(
                number,
                f"How many arches has bridge {number}?",
                [right if number < good else wrong],
                shown("bridge"),
                input={"answers": ["11"]},
            )
            for number in range(12)
        ]
        save_run(folder / f"n={n}", answers, finished_at=f"2026-01-05T09:0{minute}:00Z", n=n)
    return str(folder)


def contracts(documents=3, questions=4):
    """A grid's answers. The second document says nothing, and the third could not be read."""
    asked = [
        ("renews", "The agreement renews automatically.", lambda n: (n % 2 == 0, None)),
        ("notice", "How much notice ends the agreement?", lambda n: (120 - n % 500 * 3, "days")),
        ("start", "When does it start?", lambda n: (f"{2000 + n % 25}-03-01", None)),
        ("=law", "=Which <b>law</b> applies?", lambda n: (None, None)),
    ]
    asked += [(f"q{n}", f"Clause {n} is there.", asked[0][2]) for n in range(4, questions)]
    for number in range(documents):
        within = f"contract-{number}.pdf"
        for name, question, value_of in asked:
            place = {"id": f"{name}@{within}", "question_id": name, "within": within}
            quote = f"=Contract {number} settles {name}."
            passages = [ShownPassage(passage=f"Terms. {quote} End.", doc_IDs=[within], page=2)]
            if number == 1:
                yield Answer(question=question, status="abstained", reason="not_stated", **place)
            elif number == 2:
                yield Answer(question=question, status="failed", error="It is damaged.", **place)
            else:
                value, unit = value_of(number)
                yield answered(
                    question=question,
                    claims=[Claim(text=quote, citations=[1], support=0.9, evidence=quote)],
                    passages=passages,
                    value=value,
                    unit=unit,
                    confidence=0.5 if number % 7 == 3 else 0.9,
                    **place,
                )
