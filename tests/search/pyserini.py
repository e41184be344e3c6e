"""A stand-in for a Pyserini REST API, with the replies that its manual and TREC RAG's describe."""

from urllib.parse import parse_qs, unquote, urlsplit

from tests.fakes import overlap
from tests.search.server import Server

TOKEN = "pyserini-test-token"


class PyseriniStandIn(Server):
    def __init__(self, documents):
        """Each document is a text, a mapping of fields, or None."""
        self.documents = documents
        super().__init__()
        self.options = {"host": self.url, "index": "web", "api_key": TOKEN}
        self.options["queries_per_second"] = 1000

    def answer(self, request):
        if request.path == "/":
            return 200, {"name": "Pyserini API", "version": "v1"}
        if request.headers["authorization"] != f"Bearer {TOKEN}":
            return 401, {"error": f"Refused: {request.headers['authorization']}"}
        if len(request.target) > 8000:
            return 414, {"error": "URI too long"}
        _, _, index, route, *rest = map(unquote, request.path.split("/"))
        if index != "web":
            return 400, {"error": f"Unable to open index: {index}"}
        if route == "doc":
            [doc_id] = rest
            if doc_id not in self.documents:
                return 404, {"error": f"Document not found: {doc_id}"}
            return 200, {"api": "v1", "docid": doc_id, "doc": self.documents[doc_id]}
        asked = {name: value for name, [value] in parse_qs(urlsplit(request.target).query).items()}
        scores = {key: overlap(asked["query"], str(doc)) for key, doc in self.documents.items()}
        best = sorted(filter(scores.get, scores), key=scores.get, reverse=True)[
            : int(asked["hits"])
        ]
        candidates = [
            {"docid": key, "score": scores[key], "rank": rank, "doc": self.documents[key]}
            for rank, key in enumerate(best, 1)
        ]
        return 200, {"api": "v1", "query": {"text": asked["query"]}, "candidates": candidates}
