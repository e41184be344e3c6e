"""Hybrid retrieval: a dense and a keyword search, fused."""

from ragenta.tasks.retrieval.checks import check_source
from ragenta.tasks.retrieval.hybrid import HybridRetriever

__all__ = ["HybridRetriever", "check_source"]
