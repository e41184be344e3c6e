"""Chooses `shortlist` passages that say different things, by their words. It calls no model."""

from ragenta.tasks.state import Candidate, Context, QuestionState
from ragenta.tasks.steps import step
from ragenta.tasks.text.word_overlap import stems

# It chooses among this many times `shortlist` of the best.
_POOL = 3


@step("judge", lambda settings: settings.retrieve)
async def diversify(state: QuestionState, context: Context) -> None:
    """Never keeps more than before. Straight after `rerank`, it may swap in what that cut off."""
    sub, shortlist = state.current, context.settings.shortlist
    dropped = [each for each in sub.ranked() if each.dropped_by]
    spare = dropped if all(each.dropped_by == "rerank" for each in dropped) else []
    pool = [*sub.kept, *spare][: _POOL * shortlist]
    words = {each: stems(each.passage.text) for each in pool}
    asked, chosen = stems(sub.text), sub.kept[:1]

    def worth(candidate: Candidate) -> float:
        """What it adds of the question's words, less what it repeats, less its place."""
        own = words[candidate]
        added = (own & asked).difference(*(words[each] for each in chosen))
        repeated = max(len(own & words[each]) for each in chosen) / max(len(own), 1)
        place = pool.index(candidate) / (_POOL * shortlist)
        return len(added) / max(len(asked), 1) - repeated - place

    while len(chosen) < min(shortlist, len(sub.kept)):
        chosen.append(max((each for each in pool if each not in chosen), key=worth))
    sub.keep([each for each in pool if each in chosen], "diversify")
