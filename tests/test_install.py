"""A zip of the repository, installed for development and as a wheel, in a clean environment.

The wheel runs in a folder whose own modules have the names of our layers.
"""

import json
import os
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.fakes import FAKE_FLAGS

ROOT = Path(__file__).parents[1]
LAYERS = ("flows", "tasks", "workers", "schemas")

# Compiling every library would take minutes.
UNCOMPILED = "--no-compile-bytecode"

SCRIPT = """
import sys
from importlib.util import find_spec

import ragenta
import tasks
from ragenta import RAGentA

assert tasks.OWNER == "user"
assert ragenta.__file__.startswith(sys.prefix), ragenta.__file__
assert not any(map(find_spec, ["vllm", "mauve", "pytest"]))
print(RAGentA(corpus="examples/docs").answer("How many arches does the Gannet Viaduct have?"))
"""


def call(*command, cwd=ROOT, status=0, **variables):
    own = ("PYTHONPATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
    inherited = {name: value for name, value in os.environ.items() if name not in own}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """As a download of the repository would be, with any changes to tracked files."""
    if not shutil.which("uv") or not (ROOT / ".git").exists():
        pytest.skip("it needs uv on PATH, and a git checkout")
    path = tmp_path_factory.mktemp("archive") / "source.zip"
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    changes = call("git", *identity, "stash", "create").stdout.strip()
    call("git", "archive", "--output", path, changes or "HEAD")
    with zipfile.ZipFile(path) as opened:
        yield opened


@pytest.fixture(scope="module")
def source(archive, tmp_path_factory):
    """The zip unpacked, and installed in its own .venv as `make setup` does it."""
    folder = tmp_path_factory.mktemp("source")
    archive.extractall(folder)
    call("uv", "sync", "--frozen", "--no-dev", UNCOMPILED, cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def wheel(source):
    """Built from the source distribution, so that one is checked too."""
    call("uv", "build", cwd=source)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def programs(wheel, source):
    """The bin/ of that environment, once the wheel has taken the source's place in it."""
    options = ("--python", source / ".venv", "--no-index", UNCOMPILED)
    call("uv", "pip", "install", *options, "--reinstall-package", "ragenta-batch", wheel)
    return source / ".venv/bin"


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "tasks.py").write_text("OWNER = 'user'\n")
    for name in ("flows", "workers", "schemas"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the wrong package')\n")
    (tmp_path / "tests").mkdir()
    for name in ("__init__.py", "fakes.py"):
        shutil.copy(ROOT / "tests" / name, tmp_path / "tests")
    return tmp_path


def test_the_zip_holds_no_link_and_runs_once_installed(archive, source, folder):
    """It comes first, since the later tests install the wheel in the same environment."""
    assert not [each for each in archive.infolist() if stat.S_ISLNK(each.external_attr >> 16)]
    variables = FAKE_FLAGS | {"PYTHONPATH": str(folder)}
    line = (source / ".venv/bin/ragenta", "verify", "examples/claims.jsonl")
    done = call(*line, cwd=folder, **variables)
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 2


def test_the_wheel_holds_every_source_file_and_one_top_level_package(archive, wheel):
    folders = tuple(f"{name}/" for name in ("ragenta", *LAYERS))
    files = [name for name in archive.namelist() if name.startswith(folders) and name[-1] != "/"]
    expected = {name if name.startswith("ragenta/") else f"ragenta/{name}" for name in files}
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert expected <= held
    assert {name.partition("/")[0] for name in held} == {"ragenta"}
    assert {".html", ".css", ".js", ".yaml"} <= {Path(name).suffix for name in held}


@pytest.mark.cluster
def test_the_main_job_runs_beside_the_users_own_modules(programs, folder):
    def ragenta(line):
        # With the folder on the path, in Ray's workers too, its modules would shadow ours.
        variables = FAKE_FLAGS | {"PYTHONPATH": str(folder)}
        return call(programs / "ragenta", *line.split(), cwd=folder, **variables)

    ragenta("run examples/questions.jsonl --corpus examples/docs --out runs/first")
    lines = (folder / "runs/first/answers.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(lines) == len((folder / "examples/questions.jsonl").read_bytes().splitlines())
    answer = json.loads(lines[1])
    assert answer["status"] == "answered" and answer["passages"][0]["doc_IDs"] == ["route.md"]

    page = folder / ragenta("report runs/first").stdout.strip()
    assert answer["claims"][0]["text"] in page.read_text(encoding="utf-8")


def test_the_python_api_runs_from_a_script_there(programs, folder):
    (folder / "script.py").write_text(SCRIPT)
    done = call(programs / "python", "script.py", cwd=folder, **FAKE_FLAGS)
    assert "Gannet Viaduct" in done.stdout and "[1]" in done.stdout


def test_a_missing_extra_is_named(programs, folder):
    line = ("ask", "Why?", "--method", "closed-book", "--engine", "vllm")
    done = call(programs / "ragenta", *line, cwd=folder, status=2)
    assert "install" in done.stderr and "[vllm]" in done.stderr
