"""The manual is true of the product.

A page's `sh` blocks are run in order by one shell, in an empty folder with a copy of examples/ and
with stand-in models. A `bash` block needs a GPU, an account, a service or much time: its `ragenta`
commands are only parsed, like those in running text.
"""

import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ragenta.workers.cluster.prefect_server import temporary_server
from tests.docs.pages import PAGES, ROOT, blocks, inline_commands, prose, refused_calls
from tests.fakes import FAKE_FLAGS

# These would act outside the test's folder, or never end.
NEEDS_MORE = re.compile(
    r"\w+://|--ray-address|\b(?:docker|kubectl|prefect|uv|pip|git|make|ragenta serve)\s"
)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def prefect_url():
    with temporary_server() as url:
        yield url


@pytest.mark.cluster
@each_page([page for page in PAGES if blocks(read(page), "sh")])
def test_commands_run(page, prefect_url, tmp_path):
    script = "\n".join(blocks(read(page), "sh"))
    assert not NEEDS_MORE.findall(script), "Such commands belong in a `bash` block."
    folder, modules, log = tmp_path / "work", tmp_path / "modules", tmp_path / "log"
    shutil.copytree(ROOT / "examples", folder / "examples")
    (modules / "tests").mkdir(parents=True)
    for name in ("__init__.py", "fakes.py"):
        shutil.copy(ROOT / "tests" / name, modules / "tests")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(modules),
        "PREFECT_API_URL": prefect_url,
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "HF_HUB_OFFLINE": "1",
        "no_proxy": "127.0.0.1,localhost",
    }
    with log.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-euxc", script],
            cwd=folder,
            env=os.environ | FAKE_FLAGS | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(timeout=300)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert shell.wait() == 0, read(log)[-4000:]


@each_page(PAGES)
def test_commands_and_flags_exist(page):
    text = read(page)
    assert not refused_calls("\n".join([*blocks(text, "sh", "bash"), *inline_commands(text)]))


def test_a_wrong_command_or_flag_is_noticed():
    script = """
        A=1 ragenta report runs/a \\
          --too page.html  # comment
        cd x && uv run ragenta repotr runs/a | head
        ragenta report "$RUN" --to 'a b.html' > log; ragenta --version
        echo ragenta nonsense
    """
    assert [line.partition(":")[0] for line in refused_calls(script)] == [
        "ragenta report runs/a --too page.html",
        "ragenta repotr runs/a",
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page(PAGES)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(read(page)))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("name", ["settings.md", "output.md"])
def test_generated_pages_are_current(name):
    write_page = runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"][name]
    assert read(ROOT / "docs" / name) == write_page(), "Run: python docs/generate.py"
