import httpx
import pytest

from benchmarks.jobs import FOLDER, HELD_OUT, TUNING
from benchmarks.jobs.__main__ import download


def sources(job):
    return [line.split("\t") for line in (FOLDER / job / "sources.tsv").read_text().splitlines()]


def test_the_held_out_jobs_share_no_document_with_the_others():
    tuned, held = (
        {(s[1], s[3]) for job in jobs for s in sources(job)} for jobs in (TUNING, HELD_OUT)
    )
    assert held
    assert not tuned & held


@pytest.mark.parametrize("job", ["statutes", "quarters"])
def test_each_document_is_its_files_in_order(job, tmp_path):
    transport = httpx.MockTransport(lambda request: httpx.Response(200, text=request.url.path))
    download(job, tmp_path, httpx.Client(base_url="http://localhost", transport=transport))
    for name, *_ in sources(job):
        paths = ["/" + "/".join(place) for own, *place in sources(job) if own == name]
        assert (tmp_path / job / "documents" / name).read_text() == "".join(paths)
