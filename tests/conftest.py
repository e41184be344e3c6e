import os
from pathlib import Path

import pytest
from hypothesis import settings

import ragenta  # noqa: F401  Keeps the libraries local, before any test imports one.

# No test may look for real credentials, on disk or at a cloud's metadata address.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="test-access",
    AWS_SECRET_ACCESS_KEY="test-secret",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
)
for name in list(os.environ):
    if name.startswith("RAGENTA_") or name in ("AWS_PROFILE", "PREFECT_API_URL", "RAY_ADDRESS"):
        del os.environ[name]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.model_server", "tests.services"]


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public evaluation data is not in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Indexes and model results go to a new folder. Downloaded models stay where they are."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(user_cache / "huggingface")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
