"""The backends of a hybrid index, embedded or on a search service."""
