"""From a corpus to an index that can be searched."""

from ragenta.tasks.indexing.prepare import prepare_index

__all__ = ["prepare_index"]
