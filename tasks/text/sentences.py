"""Sentence boundaries, the same for chunks, answers, evidence and submissions."""

import re

import sentencex


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Start and end of each sentence, without the space around it."""
    # sentencex panics on some spaces outside ASCII. One for one, the offsets stay right.
    text = re.sub(r"[^\S\x00-\x7f]", " ", text)
    spans: list[tuple[int, int]] = []
    position = 0
    for piece in sentencex.segment(language, text):
        if sentence := piece.strip():
            start = text.index(sentence, position)
            # A name such as --collector.<name> goes on after its dot.
            is_cut = start == position and text[start - 1 : start] == "." and sentence[0] in "<{$*_"
            start, position = spans.pop()[0] if spans and is_cut else start, start + len(sentence)
            spans.append((start, position))
    return spans


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]
