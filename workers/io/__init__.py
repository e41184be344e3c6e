"""Reads users' files: questions, claims and documents."""
