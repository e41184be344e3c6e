"""Reads users' files: rows of any table-like file, and the questions or claims in them."""

from ragenta.workers.io.inputs.claims import ClaimToVerify, read_claims
from ragenta.workers.io.inputs.fields import find_field
from ragenta.workers.io.inputs.questions import (
    QuestionFile,
    check_questions,
    question_from_text,
    read_questions,
)
from ragenta.workers.io.inputs.rows import MalformedFileError, is_table_file, read_rows

__all__ = [
    "ClaimToVerify",
    "MalformedFileError",
    "QuestionFile",
    "check_questions",
    "find_field",
    "is_table_file",
    "question_from_text",
    "read_claims",
    "read_questions",
    "read_rows",
]
