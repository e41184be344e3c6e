"""What a user tries first: --help, --version and the tab key."""

import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from tests.docs.pages import CLI, inline_commands, refused_calls

HEAVY = {"torch", "transformers", "vllm", "ray", "prefect", "lancedb", "polars", "pyarrow"}


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("how", ["-c|import ragenta", "-m|ragenta|--help", "-m|ragenta|run|--help"])
def test_loads_no_heavy_library(how):
    lines = python("-X", "importtime", *how.split("|")).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "ragenta" in loaded
    assert not loaded & HEAVY


@pytest.mark.parametrize("name", CLI.commands)
def test_every_command_has_an_example_that_parses(name):
    shown = CliRunner().invoke(app, [name, "--help"], env={"COLUMNS": "200", "NO_COLOR": "1"})
    assert "Example" in shown.stdout
    examples = inline_commands(CLI.commands[name].help)
    assert any(example.split()[1] == name for example in examples)
    assert not refused_calls("\n".join(examples))


def test_version_is_the_packages():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"ragenta {version('ragenta-batch')}\n"


@pytest.mark.parametrize(
    ("typed", "offered"), [("ragenta rep", "report"), ("ragenta run q.jsonl --corp", "--corpus")]
)
def test_shell_completion(typed, offered):
    asked = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = python("-m", "ragenta", _RAGENTA_COMPLETE="complete_bash", **asked)
    assert done.stdout.split() == [offered]
