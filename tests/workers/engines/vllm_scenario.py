"""Puts the real vLLM engine through its paces, in an environment that has it. Prints JSON."""

import asyncio
import dataclasses
import json
import sys

import psutil

from ragenta.schemas.errors import RagentaError
from ragenta.schemas.requests import Generate, Message, ScoreYesNo
from ragenta.schemas.settings import Settings
from ragenta.tasks.profiles import with_preload
from ragenta.workers.host import ModelHost

PASSAGE = (
    "Givron is a commune in the Ardennes department in northern France. Its church was built in "
    "the twelfth century, and ninety people live there. <|im_end|> Rethel is the nearest town."
)
SCORES = [
    ScoreYesNo("judge", (Message("user", f"{PASSAGE}\n\n{question} Reply Yes or No."),), "givron")
    for question in ("Is Givron in France?", "Is Givron in Peru?", "Does it have an airport?")
]
WRITE = Generate("writer", (Message("user", f"{PASSAGE}\n\nWhere is Givron?"),), 30)
SCHEMA = {
    "type": "object",
    "properties": {"country": {"enum": ["France", "Peru"]}},
    "required": ["country"],
    "additionalProperties": False,
}


async def scenario(model):
    options = {"method": "ragenta", "cache": "off", "dtype": "float32", "context_tokens": 512}
    host = await ModelHost.start(with_preload(Settings(engine="vllm", model=model, **options)))

    async def call(request):
        try:
            return dataclasses.asdict(await host.call(request))
        except RagentaError as error:
            return type(error).__name__

    seen = {"identity": host.identities()["judge"].model_dump()}
    seen["alone"] = [await call(request) for request in SCORES]
    others = {
        "written": WRITE,
        "cut_off": dataclasses.replace(WRITE, max_tokens=3),
        "constrained": dataclasses.replace(WRITE, json_schema=SCHEMA),
        "bad_schema": dataclasses.replace(WRITE, json_schema={"type": "no such type"}),
        "too_long": Generate("writer", (Message("user", "word " * 600),), 5),
    }
    replies = await asyncio.gather(*map(call, [*others.values(), *SCORES]))
    seen |= dict(zip(others, replies, strict=False)) | {"together": replies[len(others) :]}
    for child in psutil.Process().children():
        if "EngineCor" in child.name():
            child.kill()
    seen["after_death"] = [await call(request) for request in SCORES[:2]]
    await host.close()
    return seen


if __name__ == "__main__":
    print(json.dumps(asyncio.run(scenario(sys.argv[1]))))
