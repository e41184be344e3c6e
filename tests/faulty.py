"""Engines that wait or misbehave, and question files for them."""

import asyncio
import json
import os
import re
from pathlib import Path

from ragenta.schemas.errors import QuestionError, TransientError
from ragenta.workers.engines import EngineDeadError
from tests.fakes import FakeEmbedder, FakeEngine


def write_questions(path, count, passages=3, notes=None, two_parts=False):
    """Question N is about `itemN`. `notes` adds words to some questions, by number."""
    with Path(path).open("w") as file:
        for number in range(count):
            question = f"Which colour has item{number}?"
            if two_parts:
                question += f" And who polishes gadget{number} daily?"
            texts = [f"The colour of item{number} is shade{number}."]
            texts += [f"Shelf {n} near item{number} stands empty." for n in range(1, passages)]
            row = {
                "id": number,
                "question": f"{question} {(notes or {}).get(number, '')}".strip(),
                "ctxs": [{"id": f"d{number}-{n}", "text": text} for n, text in enumerate(texts)],
            }
            file.write(json.dumps(row) + "\n")
    return str(path)


class _Hooked(FakeEngine):
    async def generate(self, request):
        await self.before(request.messages[-1].content)
        return await super().generate(request)

    async def score(self, request):
        await self.before(request.messages[-1].content)
        return await super().score(request)


class ObedientEngine(_Hooked):
    """Does what a word in the prompt says. `WORD:PATH` holds only while that file exists."""

    async def start(self):
        self.identity.dtype = f"{os.environ.get('OMP_NUM_THREADS')} threads"

    async def before(self, prompt):
        if "SHOUT" in prompt:
            print(f"The engine shouts {os.environ.get('HF_TOKEN')}", flush=True)
        found = re.search(r"\b(CRASH|DIE|HANG|REFUSE|BUG|OUTAGE|LEAK)\b(?::(\S+\w))?", prompt)
        if not found or (found[2] and not Path(found[2]).exists()):
            return
        if found[1] == "CRASH":
            os._exit(1)
        if found[1] == "HANG":
            await asyncio.Event().wait()
        raise {
            "DIE": EngineDeadError("The engine's core has stopped."),
            "REFUSE": QuestionError("Refused."),
            "BUG": ZeroDivisionError("a bug"),
            "OUTAGE": TransientError("The server is down."),
            "LEAK": ValueError(f"bad key {os.environ.get('OPENAI_API_KEY')}"),
        }[found[1]]


class FragileEmbedder(FakeEmbedder):
    """The word SHATTER ends its process. `DOWN:PATH` is an outage while that file exists."""

    def run(self, requests):
        text = " ".join(text for request in requests for text in request.texts)
        if "SHATTER" in text:
            os._exit(1)
        if (down := re.search(r"DOWN:(\S+)", text)) and Path(down[1]).exists():
            raise TransientError("The service is down.")
        return super().run(requests)


class WaitingEngine(_Hooked):
    """The model `PLACES/SECONDS[/LOG]` serves that many calls at once, each for that long.

    It appends the number of each call's question to the file LOG.
    """

    def __init__(self, model, settings):
        super().__init__(model, settings)
        places, seconds, *log = model.split("/", 2)
        self._places, self._seconds = asyncio.Semaphore(int(places)), float(seconds)
        self._log = Path("/", *log) if log else None

    async def before(self, prompt):
        async with self._places:
            if self._log and (item := re.search(r"item(\d+)", prompt)):
                with self._log.open("a") as log:
                    log.write(f"{item[1]}\n")
            await asyncio.sleep(self._seconds)
