"""Downloads the jobs' documents, which keep their owners' licences.

python -m benchmarks.jobs JOBS
"""

import argparse
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import httpx

from benchmarks.jobs import FOLDER, HELD_OUT, TUNING


def download(job: str, out: Path, client: httpx.Client) -> None:
    contents: dict[str, bytes] = defaultdict(bytes)
    for line in (FOLDER / job / "sources.tsv").read_text(encoding="utf-8").splitlines():
        name, *place = line.split("\t")
        contents[name] += client.get(quote("/".join(place))).raise_for_status().content
    folder = out / job / "documents"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--url", default="https://raw.githubusercontent.com")
    options = parser.parse_args()
    with httpx.Client(base_url=options.url, follow_redirects=True, timeout=60) as session:
        for each in (*TUNING, *HELD_OUT):
            download(each, options.out, session)
