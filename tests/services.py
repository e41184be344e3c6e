"""Fixtures that start real services."""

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
def shared_session():
    """One Prefect server and one Ray for all tests. Ray's workers cannot reach `bucket`."""
    from ragenta.flows.session import Session
    from tests.fakes import fake_settings

    with Session(fake_settings(cache="off")) as session:
        yield session
