"""Fits an answer to a competition's limits."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ragenta.schemas.submissions import Limits

Source = TypeVar("Source", bound=Hashable)


@dataclass(frozen=True)
class Cited(Generic[Source]):
    text: str
    # Strongest first.
    sources: list[Source]


@dataclass(frozen=True)
class Fitted(Generic[Source]):
    sentences: list[Cited[Source]]
    # The cited ones first.
    sources: list[Source]
    # Some text had to go.
    cut: bool
    # A sentence had to give up citations.
    thinned: bool


def fit(
    sentences: Sequence[Cited[Source]],
    sources: Sequence[Source],
    limits: Limits,
    render: Callable[[Cited[Source]], str] = lambda sentence: sentence.text,
) -> Fitted[Source]:
    """Keep the leading sentences that fit, and every source that they cite.

    `sources` is best first. `render` gives a sentence as its words will be counted.
    """
    room = limits.sources or len(sources)
    kept: list[Cited[Source]] = []
    cited: set[Source] = set()
    words, cut, thinned = 0, False, False
    for whole in sentences:
        own = [*dict.fromkeys(whole.sources)]
        sentence = Cited(whole.text, own[:room][: limits.citations_per_sentence])
        words += limits.count_words(render(sentence))
        if cut := words > limits.words or len(cited.union(own[:room])) > room:
            if kept:
                break
            sentence = _shorten(sentence, limits, render)
        kept.append(sentence)
        cited.update(own[:room])
        thinned |= len(sentence.sources) < len(own)
        if cut:
            break
    ordered = sorted(dict.fromkeys(sources), key=lambda source: source not in cited)
    return Fitted(kept, ordered[:room], cut, thinned)


def _shorten(
    sentence: Cited[Source], limits: Limits, render: Callable[[Cited[Source]], str]
) -> Cited[Source]:
    """A first sentence that is over the limit by itself is better cut than left out."""
    words = sentence.text.split()[: limits.words]
    while True:
        sentence = dataclasses.replace(sentence, text=" ".join(words))
        if limits.count_words(render(sentence)) <= limits.words:
            return sentence
        words = words[:-1] or [words[0][: len(words[0]) // 2]]
