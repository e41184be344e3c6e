"""Sentence boundaries, the same for chunks, answers, evidence and submissions."""

import re

import sentencex


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Start and end of each sentence, without the space around it."""
    # sentencex panics on some spaces outside ASCII. One for one, the offsets stay right.
    text = re.sub(r"[^\S\x00-\x7f]", " ", text)
    spans = []
    position = 0
    for piece in sentencex.segment(language, text):
        if sentence := piece.strip():
            start = text.index(sentence, position)
            position = start + len(sentence)
            spans.append((start, position))
    return spans


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]
