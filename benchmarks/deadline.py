"""500 questions in a third of the time that the full method takes, on an engine that only waits.

python -m benchmarks.deadline
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.replicas import load, waiting
from ragenta.flows.run import run_questions
from ragenta.flows.session import Session
from ragenta.submissions.export import export_run
from ragenta.submissions.validation import validate_file
from tests.faulty import write_questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--call-seconds", type=float, default=0.03, help="for each of 8 at once")
    options = parser.parse_args()
    full = waiting(model=f"8/{options.call_seconds}", top_k=16)
    rows = []
    with tempfile.TemporaryDirectory() as folder, Session(full) as session:
        questions = write_questions(Path(folder, "q.jsonl"), options.questions, 24, two_parts=True)

        def timed(label: str, out: str, deadline: str | None) -> float:
            began, settings = time.monotonic(), full.model_copy(update={"deadline": deadline})
            run = run_questions(questions, f"{folder}/{out}", settings, session)
            seconds = time.monotonic() - began
            gave_up = Counter(work for answer in run.records() for work in answer.gave_up)
            export_run(run, "liverag", f"{folder}/export.jsonl")
            problems = validate_file(f"{folder}/export.jsonl", "liverag", questions).problems
            rows.append(
                f"| {label} | {seconds:.1f} | {run.manifest.counts['answered']} "
                f"| {gave_up['follow_ups']} | {gave_up['judged_passages']} | {len(problems)} |"
            )
            return seconds

        load(session, full)
        third = f"{timed('No deadline', 'full', None) / 3:.1f}s"
        timed(f"Deadline of {third}", "third", third)
    print("| Run | Seconds | Answered | Gave up follow-ups | Judged fewer | Export's problems |")
    print("| --- | --- | --- | --- | --- | --- |", *rows, sep="\n")


if __name__ == "__main__":
    main()
