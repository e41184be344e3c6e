"""Throughput of one replica and of four, with an engine that only waits.

python -m benchmarks.replicas
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from ragenta.flows.run import run_questions
from ragenta.flows.session import Session
from ragenta.schemas.records import Manifest
from ragenta.schemas.settings import Settings
from tests.fakes import fake_settings
from tests.faulty import write_questions


def waiting(**overrides: object) -> Settings:
    """A replica serves 8 calls at once, each for 0.1 s."""
    usual = {"engine": "tests.faulty:WaitingEngine", "model": "8/0.1", "method": "ragenta"}
    return fake_settings(**usual | overrides, cache="off")


def load(session: Session, settings: Settings) -> None:
    """Wait for every replica, so that loading is not timed as work."""

    async def all_ready() -> None:
        pool = await session.pool(settings)
        while pool.ready < pool.size:
            await pool.pick()
            await asyncio.sleep(0.1)
        await session.prefect_ready()

    session.run(all_ready())


def working_seconds(manifest: Manifest) -> float:
    return manifest.seconds - manifest.startup_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=600)
    count = parser.parse_args().questions
    rows, alone = [], None
    with tempfile.TemporaryDirectory() as folder, Session(waiting(replicas=1)) as session:
        questions = write_questions(Path(folder, "questions.jsonl"), count, passages=5)
        for replicas in (1, 4):
            settings = waiting(replicas=replicas)
            load(session, settings)
            manifest = run_questions(questions, f"{folder}/{replicas}", settings, session).manifest
            rate = 3600 * count / working_seconds(manifest)
            alone = alone or rate
            busy = f"{manifest.engine_busy:.0%}"
            rows.append(f"| {replicas} | {rate:,.0f} | {rate / alone:.2f}× | {busy} |")
    print("| Replicas | Questions an hour | Against one | Engine busy |\n| --- | --- | --- | --- |")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
