"""Fixtures that start real services."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.minio import Minio, find_minio


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    if not find_minio():
        pytest.skip("MinIO is not installed: run infra/install-minio.sh")
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch):
    """`s3://NAME` of a new, empty bucket. This process and its new children can reach it."""
    import s3fs

    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    # fsspec keeps its clients, and each has read the endpoint once.
    s3fs.S3FileSystem.clear_instance_cache()
    yield minio.new_bucket()
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture(scope="session")
def shared_session(request, tmp_path_factory):
    """One Prefect server and one Ray for all tests. Its workers can reach `bucket`."""
    from ragenta.flows.session import Session
    from tests.fakes import fake_settings

    variables = request.getfixturevalue("minio").environment if find_minio() else {}
    user_cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    variables = variables | {
        "HF_HOME": os.environ.get("HF_HOME", str(user_cache / "huggingface")),
        "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("workers-cache")),
    }
    with ExitStack() as exits:
        # Ray's workers keep the variables that they start with.
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            session = exits.enter_context(Session(fake_settings(cache="off")))
            session.run(session.pool())
        yield session
