"""Answer questions from your documents, with checked evidence for every sentence."""

from typing import TYPE_CHECKING, Any

from ragenta.workers.environment import keep_libraries_local

if TYPE_CHECKING:
    from ragenta.api import RAGentA

__all__ = ["RAGentA"]
__version__ = "0.1.0"

# Every module of the product is imported through this one, in Ray's workers too.
keep_libraries_local()


def __getattr__(name: str) -> Any:
    if name == "RAGentA":
        from ragenta.api import RAGentA

        return RAGentA
    raise AttributeError(f"module 'ragenta' has no attribute {name!r}")
