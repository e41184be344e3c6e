"""Servers and helpers for the tests and benchmarks of search."""
