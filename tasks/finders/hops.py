"""A fact that takes several passages. The reasoner reads them together."""

import re

from ragenta.schemas.questions import Passage
from ragenta.tasks.finders.quoting import closest, quotable, quote_fact
from ragenta.tasks.finders.reasoning import check_answer, short_reply
from ragenta.tasks.prompts.passages import with_heading
from ragenta.tasks.state import Candidate, Context, DraftAnswer, Finding, SubQuestion
from ragenta.tasks.text import english
from ragenta.tasks.text.units import Unit
from ragenta.tasks.text.word_overlap import share_found, stems

_PASSAGES, _WINDOW_WORDS = 3, 80


async def find_hop(sub: SubQuestion, context: Context) -> Finding | None:
    chain = _chain(sub) if sub.is_english and not sub.explain else []
    if not chain:
        return None
    text = "\n".join(
        _digest(each.passage, closest(sub.text, each.passage), _WINDOW_WORDS) for each in chain
    )
    reply = await short_reply("reasoner_answer", sub, text, context)
    holders = [
        (each.passage, unit)
        for each in chain
        for unit in quotable(each.passage)
        if stems(reply.text) and stems(reply.text) <= stems(unit.text)
    ]
    if not holders:
        return None
    source, unit = max(
        holders,
        key=lambda pair: (
            reply.text in pair[1].text,
            share_found(sub.text, with_heading(pair[0], pair[1].text)),
        ),
    )
    draft = DraftAnswer(typed=sub.answer_type.extract(reply.text, unit.text))
    if sub.is_typed and sub.answer_type.schema and not draft.typed:
        return None
    quote_fact(draft, source, unit, reply.text)
    # The other half of the hop gives most of the question's words that are still missing.
    missing = " ".join(stems(sub.text) - stems(with_heading(source, unit.text)))
    others = [(c.passage, closest(missing, c.passage)) for c in chain if c.passage is not source]
    bridge, link = max(others, key=lambda pair: share_found(missing, pair[1].text))
    bridged = share_found(missing, with_heading(bridge, link.text))
    # Shared words alone would add a sentence about anything.
    is_linked = any(
        title and share_found(title, other) >= 0.5
        for title, other in ((bridge.title, f"{sub.text} {source.text}"), (source.title, link.text))
    )
    if bridged >= 0.5 and (is_linked or not bridge.title) and not quote_fact(draft, bridge, link):
        draft.claims[-1].citations.append(draft.number(bridge))
    signals = {
        "likelihood": max(-4, reply.log_probability),
        "check": await check_answer(sub, text, reply.text, context),
        "relevance": max(each.rerank_score or 0 for each in chain),
        "coverage": share_found(sub.text, text),
        "near": share_found(sub.text, with_heading(source, unit.text)),
        "bridged": bridged if missing else 1,
        "computes": float(english.asks_to_compute(sub.text)),
    }
    return Finding("hop", draft, signals, reply.text)


def _digest(passage: Passage, around: Unit, most_words: int) -> str:
    """The unit, the passage's opening, and as many of the unit's neighbours as fit."""
    own = quotable(passage)
    middle, kept, words = own.index(around), [], 0
    for k in sorted(range(len(own)), key=lambda k: abs(k - middle + 0.25) if k else 0.5):
        words += len(own[k].text.split())
        if k == middle or words <= most_words:
            kept.append(k)
    return with_heading(passage, " ".join(own[k].text for k in sorted(kept)))


def _chain(sub: SubQuestion) -> list[Candidate]:
    """For a question that needs several passages: those that it names, and one that they name."""
    ranked = [each for each in sub.ranked() if quotable(each.passage)]

    def is_named(candidate: Candidate, text: str) -> bool:
        name = re.sub(r" \(.*|,.*", "", candidate.passage.title)
        return bool(name) and bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text))

    chain = {each.passage.title: each for each in ranked[:1]}
    for each in [each for each in ranked if is_named(each, sub.text)][:2]:
        chain.setdefault(each.passage.title, each)
    said = " ".join(each.passage.text for each in chain.values())
    linked = [each for each in ranked if each.passage.title not in chain and is_named(each, said)]
    is_described = english.may_have_hops(sub.text)
    if not (is_described or (english.is_involved(sub.text) and (linked or len(chain) > 1))):
        return []
    found = list(dict.fromkeys([*chain.values(), *linked[:1], *ranked]))[:_PASSAGES]
    return found if found[1:] else []
