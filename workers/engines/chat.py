"""A local model's view of a chat: its revision, its prompt tokens, and its Yes and No tokens."""

import hashlib
import math
import re
import uuid
from collections.abc import Sequence
from pathlib import Path

import jinja2
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoTokenizer

from ragenta.schemas.errors import InputError, PromptTooLongError
from ragenta.schemas.requests import Message
from ragenta.workers.engines.labels import NO, YES, spellings

# Marks where a prompt is cut before it is tokenized. Random, so that no text can hold it.
_CUT = uuid.uuid4().hex


def find_revision(model: str) -> str:
    """The hub's commit, or for a folder a hash of its files' names, sizes and times."""
    if Path(model).is_dir():
        files = [(path.name, path.stat()) for path in sorted(Path(model).iterdir())]
        listing = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]
        return "folder-" + hashlib.sha256(repr(listing).encode()).hexdigest()[:16]
    return Path(hf_hub_download(model, "config.json")).parent.name


class ChatFormat:
    def __init__(self, model: str, context_tokens: int) -> None:
        try:
            self.revision = find_revision(model)
            # What to pass to a loader, so that every file is of the recorded revision.
            self.hub_revision = None if Path(model).is_dir() else self.revision
            self.config = AutoConfig.from_pretrained(model, revision=self.hub_revision)
            self.tokenizer = AutoTokenizer.from_pretrained(model, revision=self.hub_revision)
        except (OSError, ValueError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"Cannot load the model {model}: {reason}") from error
        own_limit = getattr(self.config.get_text_config(), "max_position_embeddings", math.inf)
        self.context_tokens = int(min(context_tokens, own_limit))
        self.yes_ids, self.no_ids = self._label_ids(YES), self._label_ids(NO)
        if not (self.yes_ids and self.no_ids):
            raise InputError(f"The model {model} has no single tokens for Yes and No.")
        control = [
            re.escape(token.content)
            for token in self.tokenizer.added_tokens_decoder.values()
            if len(token.content) > 1 and (token.special or token.content[0] in "<[")
        ]
        self._control_tokens = re.compile("|".join(control) or "(?!)")

    def encode(self, messages: Sequence[Message], reply_tokens: int) -> list[int]:
        """The prompt's tokens. Raises `PromptTooLongError` if they leave no room for the reply."""
        # A control token in a message is tokenized in two pieces, and so stays text.
        turns = [
            {"role": each.role, "content": self._control_tokens.sub(_cut, each.content)}
            for each in messages
        ]
        if self.tokenizer.chat_template:
            tokens = self._tokenize(self._render(turns))
        else:
            tokens = self._wrap(self._tokenize("\n\n".join(turn["content"] for turn in turns)))
        room = self.context_tokens - reply_tokens
        if len(tokens) > room:
            raise PromptTooLongError(
                f"A prompt of {len(tokens)} tokens and a reply of up to {reply_tokens} do not fit "
                f"the model's {self.context_tokens}.",
                fits=max(room, 0) / len(tokens),
            )
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        ).strip()

    def _render(self, turns: list[dict[str, str]]) -> str:
        try:
            text = self.tokenizer.apply_chat_template(
                turns,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
                thinking=False,
            )
        except jinja2.TemplateError:
            if len(turns) < 2 or turns[0]["role"] != "system":
                raise
            # Some templates refuse a system message.
            system, first, *rest = turns
            merged = {"role": "user", "content": f"{system['content']}\n\n{first['content']}"}
            return self._render([merged, *rest])
        # Some templates open a thought whatever they are told.
        return text + "\n</think>\n\n" if text.rstrip().endswith("<think>") else text

    def _tokenize(self, text: str) -> list[int]:
        pieces = self.tokenizer(text.split(_CUT), add_special_tokens=False, verbose=False)
        return [token for piece in pieces["input_ids"] for token in piece]

    def _wrap(self, tokens: list[int]) -> list[int]:
        """Add the start or end token that a model without a chat template expects."""
        marks = self.tokenizer.encode("")
        ends = [mark for mark in marks[-1:] if mark != self.tokenizer.bos_token_id]
        return marks[: len(marks) - len(ends)] + tokens + ends

    def _label_ids(self, label: str) -> list[int]:
        encoded = self.tokenizer(spellings(label), add_special_tokens=False)["input_ids"]
        return sorted({tokens[0] for tokens in encoded if len(tokens) == 1})


def _cut(control_token: re.Match[str]) -> str:
    return control_token[0][0] + _CUT + control_token[0][1:]
