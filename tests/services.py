"""Fixtures that start real services."""
