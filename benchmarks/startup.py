"""Start-up of `run` and `--help`, against starting Prefect, Ray and the models one after another.

python -m benchmarks.startup

The baseline's Prefect database is already migrated, and its Ray has no dashboard or monitors.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ragenta.workers.storage.run import Run
from tests.faulty import write_questions

REPEATS = 3
PARTS = {
    "Prefect": "import ragenta, prefect; prefect.flow(lambda: None, name='start')()",
    "Ray": """
from ragenta.workers.cluster.connection import connect, disconnect
import ray
connect(None)
ray.get(ray.remote(lambda: None).remote())
""",
    "Models": """
import asyncio
from ragenta.schemas.settings.loading import load_settings
from ragenta.tasks.profiles import with_preload
from ragenta.workers.host import ModelHost
asyncio.run(ModelHost.start(with_preload(load_settings(cache="off"))))
""",
}
# A part is timed until it is up, without its shutdown.
READY = "\nimport time; print(time.time())"


def python(*arguments: str, home: str) -> str:
    variables = os.environ | {"PREFECT_HOME": home, "PREFECT_LOGGING_LEVEL": "ERROR"}
    variables["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "120"
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=variables, text=True)


def measure(folder: str, round_: int) -> dict[str, float]:
    seconds = {}
    for name, code in PARTS.items():
        began, ending = time.time(), "\ndisconnect()" if name == "Ray" else ""
        seconds[name] = float(python("-c", code + READY + ending, home=folder).split()[-1]) - began
    seconds["One after another"] = sum(seconds.values())
    began = time.time()
    python("-m", "ragenta", "--help", home=folder)
    seconds["`ragenta --help`"] = time.time() - began
    questions, out = write_questions(Path(folder, "q.jsonl"), 1, passages=1), f"{folder}/{round_}"
    python("-m", "ragenta", "run", questions, "--out", out, "--cache", "off", home=folder)
    # The run's own clock starts after the interpreter and the command line, as --help ends.
    seconds["`ragenta run`"] = Run(out).manifest.startup_seconds + seconds["`ragenta --help`"]
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        python("-c", PARTS["Prefect"], home=folder)
        rounds = [measure(folder, round_) for round_ in range(REPEATS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print("| Start of | Seconds | Against one after another |\n| --- | --- | --- |")
    for name, seconds in medians.items():
        print(f"| {name} | {seconds:.1f} | {seconds / medians['One after another']:.2f}× |")


if __name__ == "__main__":
    main()
