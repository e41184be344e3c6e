import uuid

import pytest

from tests.search.library import Library
from tests.search.opensearch import IS_INSTALLED, OpenSearchServer, Proxy
from tests.search.pinecone import API_KEY, DocumentsStandIn, PineconeStandIn


@pytest.fixture(scope="package")
def opensearch_server():
    if not IS_INSTALLED:
        pytest.skip("OpenSearch is not installed: run infra/install-opensearch.sh")
    with OpenSearchServer() as server:
        yield server


@pytest.fixture
def opensearch(opensearch_server):
    """The real server behind a proxy, and the settings of a new index on it."""
    with Proxy(opensearch_server) as proxy:
        name = f"test-{uuid.uuid4().hex}"
        proxy.options = {"host": proxy.url, "index": name, "queries_per_second": 1000}
        yield proxy
    opensearch_server.http.delete(f"/{name}")


@pytest.fixture
def pinecone(monkeypatch):
    with PineconeStandIn() as server:
        monkeypatch.setenv("PINECONE_CONTROLLER_HOST", server.url)
        server.options = {"host": server.url, "index": "test", "api_key": API_KEY}
        yield server


@pytest.fixture
def pinecone_documents(monkeypatch):
    with DocumentsStandIn(lag=0.03) as server:
        monkeypatch.setenv("PINECONE_CONTROLLER_HOST", server.url)
        server.options = {"host": server.url, "index": "test", "api_key": API_KEY}
        yield server


@pytest.fixture
def on_pinecone(tmp_path, pinecone):
    return Library(tmp_path, pinecone=pinecone.options)


@pytest.fixture
def on_opensearch(tmp_path, opensearch):
    return Library(tmp_path, opensearch=opensearch.options)
