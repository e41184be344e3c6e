"""A TREC run file, as each topic's ranking of documents."""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

from ragenta.schemas.errors import InputError
from ragenta.workers.search.backend import digest
from ragenta.workers.storage.files import numbered_lines


class RunFile(NamedTuple):
    # Each topic's document ids, best first.
    rankings: dict[str, list[str]]
    digest: str


@functools.lru_cache(maxsize=4)
def read_run_file(path: str) -> RunFile:
    """Documents go by score, as in trec_eval, and equal scores by their order in the file."""
    topics: dict[str, dict[str, float]] = defaultdict(dict)
    for number, line in numbered_lines(path):
        try:
            topic, _, document, _, written, _ = line.split()
            score = float(written)
        except ValueError:
            score = math.nan
        if math.isnan(score):
            raise InputError(
                f"{path}, line {number}: expected topic, Q0, document, rank, score and run id."
            )
        topics[topic].setdefault(document, score)
    if not topics:
        raise InputError(f"The run file {path} is empty.")
    rankings = {
        topic: sorted(scores, key=scores.__getitem__, reverse=True)
        for topic, scores in topics.items()
    }
    return RunFile(rankings, digest(*(" ".join([t, *ids]) for t, ids in rankings.items())))
