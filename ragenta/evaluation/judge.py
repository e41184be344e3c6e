"""The Yes or No questions that a judge model is asked, and where its Yes begins."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from ragenta.schemas.requests import Message, Models, ScoreYesNo
from ragenta.tasks.calibration import Calibration


@dataclass(frozen=True)
class Query:
    text: str
    # Plain cases, as a context and a statement, to try a judge on.
    yes: tuple[tuple[str, str], ...]
    no: tuple[tuple[str, str], ...]


_BEES = "Honey bees live in colonies. A colony has one queen, who lays all the eggs."
_RIVER = "The Danube rises in Germany and flows into the Black Sea."
_ON_BEES, _ON_RIVER = (
    "Question: Who lays the eggs in a hive?",
    "Question: Where does the Danube end?",
)
_QUEEN, _SEA = "The queen lays the eggs.", "The Danube flows into the Black Sea."
_DRONES, _BALTIC = "The drones lay the eggs.", "The Danube flows into the Baltic."

SUPPORTS = Query(
    "Does the passage support the statement?",
    yes=((f"Passage: {_BEES}", _QUEEN), (f"Passage: {_RIVER}", _SEA)),
    no=((f"Passage: {_BEES}", _SEA), (f"Passage: {_RIVER}", _BALTIC)),
)
COVERS = Query(
    "Does the reply say what the statement says?",
    yes=((f"{_ON_BEES}\n\nReply: {_BEES}", _QUEEN), (f"{_ON_RIVER}\n\nReply: {_RIVER}", _SEA)),
    no=((f"{_ON_BEES}\n\nReply: {_DRONES}", _QUEEN), (f"{_ON_RIVER}\n\nReply: {_BEES}", _SEA)),
)
ANSWERS = Query(
    "Does the statement directly answer the question?",
    yes=((_ON_BEES, _QUEEN), (_ON_RIVER, _SEA)),
    no=((_ON_BEES, "Bees also make wax."), (_ON_RIVER, "The Danube is popular with cyclists.")),
)
RELATES = Query(
    "Is the statement on the question's subject, or an answer to it?",
    yes=((_ON_BEES, _QUEEN), (_ON_RIVER, _SEA)),
    no=((_ON_BEES, _SEA), (_ON_RIVER, _QUEEN)),
)
QUERIES = (SUPPORTS, COVERS, ANSWERS, RELATES)


@dataclass
class Judge:
    models: Models
    # The score above which a reply counts as Yes, where that is not 0.
    thresholds: dict[Query, float] = field(default_factory=dict)
    # The queries on which it scored a plain No as high as a plain Yes.
    confused: list[Query] = field(default_factory=list)

    @classmethod
    async def calibrated(cls, models: Models) -> Self:
        """A small model may rank cases well and still say No to them all."""
        judge = cls(models)
        for query in QUERIES:
            plain = await Calibration.measure(
                *([judge._score(query, *case) for case in cases] for cases in (query.yes, query.no))
            )
            if plain.yes <= plain.no:
                judge.confused.append(query)
            elif plain.threshold:
                judge.thresholds[query] = plain.threshold
        return judge

    async def ask(self, query: Query, context: str, statements: Sequence[str]) -> list[bool]:
        scores = await asyncio.gather(*(self._score(query, context, each) for each in statements))
        return [score > self.thresholds.get(query, 0) for score in scores]

    async def _score(self, query: Query, context: str, statement: str) -> float:
        prompt = f"{context}\n\nStatement: {statement}\n\n{query.text} Reply Yes or No."
        request = ScoreYesNo("judge", (Message("user", prompt),), prefix_key=context)
        return (await self.models.call(request)).value
