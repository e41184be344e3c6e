"""What a finished run tells its user, on the terminal and in Prefect."""

import re

from ragenta.flows.runtime.display import clock
from ragenta.schemas.records import Manifest
from ragenta.workers.storage.shards import Tally

_CAUSES_SHOWN = 5


def summarise(location: str, manifest: Manifest, tally: Tally) -> list[tuple[str, str]]:
    """Rows of a label and its value."""
    usage, working = manifest.usage, manifest.seconds - manifest.startup_seconds
    timing = [f"{clock(manifest.seconds)} ({clock(manifest.startup_seconds)} to start)"]
    if working > 0:
        timing.append(f"{3600 * tally.done / working:,.0f} questions an hour")
    if manifest.engine_busy is not None:
        timing.append(f"models busy {manifest.engine_busy:.0%}")
    # With the cache off, equal requests that are in flight together still share one reply.
    is_off = manifest.settings.get("cache") == "off"
    spared = "shared with an equal request" if is_off else "from the result cache"
    calls = f"{usage.calls:,}"
    if usage.cache_hits or not is_off:
        calls += f", and {usage.cache_hits:,} {spared}"
    rows = [
        (
            "Cells" if manifest.settings.get("each") else "Questions",
            f"{tally.done:,}: {tally.answered:,} answered, {tally.abstained:,} abstained, "
            f"{tally.failed:,} failed",
        ),
        ("Model calls", calls),
        (
            "Tokens",
            f"{usage.prompt_tokens:,} in ({usage.cached_tokens:,} reused), "
            f"{usage.completion_tokens:,} out",
        ),
        ("Time", ", ".join(timing)),
    ]
    if usage.cost:
        rows.append(("Cost", f"{usage.cost:,.4f}"))
    if tally.gave_up:
        advice = "Run again without --deadline to redo them"
        rows.append(("Deadline", f"{tally.gave_up:,} questions gave up optional work. {advice}"))
    for cause, count in list(tally.failures.items())[:_CAUSES_SHOWN]:
        rows.append(("Failed", f"{count:,}: {' '.join(cause.split())}"))
    return [*rows, ("Answers", f"{location.rstrip('/')}/answers.jsonl, .parquet")]


def as_markdown(rows: list[tuple[str, str]]) -> str:
    """A cause of failure can quote a user's text, which must not become markup."""
    lines = ["| Run | |", "| --- | --- |"]
    for label, value in rows:
        escaped = re.sub(r"[\\`*_\[\]<>|&!~]", lambda mark: f"&#{ord(mark[0])};", value)
        lines.append(f"| {label} | {escaped} |")
    return "\n".join(lines)
