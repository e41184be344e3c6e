"""Prints a run's answers with their sources: python examples/show_answers.py RUN"""

import sys

from ragenta.cli.presenting import present
from ragenta.workers.storage.run import Run

for answer in Run(sys.argv[1]).records():
    print(f"\n{answer.question}\n{present(answer) or answer.error}")
