"""Runs one question in process, on fakes whose replies a test can replace."""

import asyncio

from ragenta.schemas.questions import Hit, Passage, Question
from ragenta.schemas.requests import Generate, Generation, ScoreYesNo
from ragenta.tasks.pipeline import run_stage, schedule, stages
from ragenta.tasks.state import Context, Effort, QuestionState
from ragenta.workers.encoders import Encoders
from tests.fakes import FakeEngine, fake_settings, overlap

GIVRON = Passage("g#0", "g", "Givron is located in northern France. It has 90 houses.", "Givron")
MONA = Passage("m#0", "m", "Leonardo painted the Mona Lisa in 1503.")
CATS = Passage("c#0", "c", "Cats purr when content.")
ACCOUNTS = Passage(
    "a#0",
    "acme.pdf",
    "Results (in thousands, except per share data)\n\n"
    "| | 2019 | 2018 |\n| --- | --- | --- |\n"
    "| Revenue | $4,800 | $4,000 |\n| Costs | 3,100 | 2,900 |\n"
    "| Other income | (120) | 30 |\n| Earnings per share | 0.34 | 0.31 |",
)
LIBRARY = (CATS, GIVRON, MONA)
WHERE = "Where is Givron located?"


class Scripted:
    """`script(request)` returns a reply, or None for the fake's own."""

    def __init__(self, settings, script):
        self.requests, self._script = [], script
        self._engine, self._encoders = FakeEngine("fake", settings), Encoders(settings)

    async def call(self, request):
        self.requests.append(request)
        if (reply := self._script(request)) is not None:
            return Generation(reply) if isinstance(reply, str) else reply
        if isinstance(request, Generate):
            return await self._engine.generate(request)
        if isinstance(request, ScoreYesNo):
            return await self._engine.score(request)
        return self._encoders.run([request])[0]


class Library:
    async def search(self, query, top_k):
        ranked = sorted(LIBRARY, key=lambda passage: -overlap(query, passage.text))
        return [Hit(passage) for passage in ranked[:top_k]]


def says(**by_agent):
    return lambda request: by_agent.get(request.agent) if isinstance(request, Generate) else None


def solve(question, script=lambda _: None, passages=LIBRARY, effort=None, search=False, **settings):
    """The finished state, and every request that it made."""
    if isinstance(question, str):
        question = Question(1, question, passages=tuple(passages))
    resolved = fake_settings(**settings)
    models = Scripted(resolved, script)
    context = Context(resolved, models, Library() if search is True else search or None)
    state = QuestionState(question, effort or Effort())
    for stage in schedule(stages(resolved), [state]):
        asyncio.run(run_stage(stage, state, context))
    return state, models.requests


def ask(question, *passages, script=lambda _: None, **settings):
    return solve(question, script, passages, **settings)[0].answer


def prompts(requests, agent):
    return [r.messages[-1].content for r in requests if getattr(r, "agent", None) == agent]
