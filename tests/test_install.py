"""The wheel, in a clean environment, in a folder whose own modules have the names of our layers."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.fakes import FAKE_FLAGS

ROOT = Path(__file__).parents[1]
LAYERS = ("flows", "tasks", "workers", "schemas")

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
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source distribution, so that one is checked too."""
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH")
    folder = tmp_path_factory.mktemp("dist")
    call("uv", "build", "--out-dir", folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    """The bin/ of a new environment with the wheel, and the locked versions of what it needs."""
    folder = tmp_path_factory.mktemp("environment")
    # Compiling every library would take minutes.
    uncompiled = "--no-compile-bytecode"
    only_needs = ("--frozen", "--no-dev", "--no-install-project")
    call("uv", "sync", *only_needs, uncompiled, UV_PROJECT_ENVIRONMENT=str(folder))
    call("uv", "pip", "install", "--python", folder, "--no-index", uncompiled, wheel)
    yield folder / "bin"
    shutil.rmtree(folder)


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


def test_the_wheel_holds_every_source_file_and_one_top_level_package(wheel):
    listed = call("git", "ls-files", "--", "ragenta", *LAYERS).stdout.splitlines()
    files = [name for name in listed if (ROOT / name).is_file()]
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
