"""What the source may import, and where."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRODUCT = ("ragenta", "flows", "tasks", "workers", "schemas")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def nodes(*folders):
    """Each node of each module, with its file. A checkout's links in ragenta/ are not followed."""
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        yield from ((name, node) for node in ast.walk(ast.parse(path.read_bytes())))


def imports(*folders):
    """Each file with the dotted name of something that it imports."""
    for file, node in nodes(*folders):
        if isinstance(node, ast.Import):
            yield from ((file, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((file, f"{node.module}.{each.name}") for each in node.names)


def project_name(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


@pytest.fixture(scope="module")
def providers():
    # The extras need not be installed.
    return {"vllm": ["vllm"], "mauve": ["mauve-text"]} | dict(packages_distributions())


@pytest.mark.parametrize("folders", [PRODUCT, ("tests", "benchmarks", "docs", "examples")])
def test_every_imported_package_is_declared(folders, providers):
    groups = [PROJECT["project"]["dependencies"]]
    groups += PROJECT["project"]["optional-dependencies"].values()
    groups += [] if folders == PRODUCT else PROJECT["dependency-groups"].values()
    declared = {project_name(requirement) for group in groups for requirement in group}
    packages = {name.partition(".")[0] for _, name in imports(*folders)}
    # What is not installed, and is imported by a test, is a package of the tests' own.
    outside = packages - sys.stdlib_module_names - {"ragenta"}
    outside = outside if folders == PRODUCT else outside & set(providers) - set(folders)
    assert not {
        name for name in outside if declared.isdisjoint(map(project_name, providers.get(name, ())))
    }


def test_one_file_uses_private_names_of_ray_and_prefect():
    attributes = [
        (file, ast.unparse(node))
        for file, node in nodes(*PRODUCT)
        if isinstance(node, ast.Attribute)
    ]
    private = re.compile(r"(ray|prefect)(\.\w+)*\._[a-z]|unittest\.mock")
    users = {file for file, name in [*imports(*PRODUCT), *attributes] if private.match(name)}
    assert users == {"workers/cluster/internals.py"}


def test_one_file_opens_file_systems():
    users = {file for file, name in imports(*PRODUCT) if re.fullmatch(r"fsspec|s3fs.*", name)}
    # The settings lie below the workers, and read one file.
    assert users == {"workers/io/filesystem.py", "schemas/settings/loading.py"}
