"""Reads the manual, and the command lines in it."""

import re
import shlex
import textwrap
from itertools import groupby
from pathlib import Path

import typer.main

from ragenta.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CLI = typer.main.get_command(app)

_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_BEFORE_A_COMMAND = re.compile(r"\w+=.*|uv|run|time|nohup|env|exec|do|then|until|if")


def blocks(text, *languages):
    return [textwrap.dedent(code) for _, name, code in _BLOCK.findall(text) if name in languages]


def prose(text):
    return _BLOCK.sub("", text)


def inline_commands(text):
    return [" ".join(span.split()) for span in re.findall(r"`(ragenta\s[^`]+)`", prose(text))]


def ragenta_calls(script):
    """The arguments of each `ragenta` command in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        if "ragenta " not in line:
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for _, group in groupby(lexer, key=lambda word: set(word) <= set(lexer.punctuation_chars)):
            words = list(group)
            while words and _BEFORE_A_COMMAND.fullmatch(words[0]):
                del words[0]
            if words and words[0].rpartition("/")[2] == "ragenta":
                yield words[1:]


def check_call(arguments):
    """Raises on an unknown command or flag. Values are not read, so they may be placeholders."""
    command = CLI.commands.get(arguments[0]) if arguments else None
    own = arguments[1:] if command else arguments
    command = command or CLI
    _, extra, _ = command.make_parser(command.context_class(command)).parse_args(list(own))
    if extra:
        raise ValueError(f"Unexpected: {shlex.join(extra)}")


def refused_calls(script):
    refused = []
    for arguments in ragenta_calls(script):
        try:
            check_call(arguments)
        except Exception as error:
            refused.append(f"ragenta {shlex.join(arguments)}: {error}")
    return refused
