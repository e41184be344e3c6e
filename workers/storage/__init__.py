"""Where runs live: a folder or an S3 prefix."""

from ragenta.workers.storage.progress import Progress, read_progress

__all__ = ["Progress", "read_progress"]
