"""Where sources differ on a fact, the best-ranked one is not always the one that was meant."""

from ragenta.tasks.finders.quoting import quote_fact
from ragenta.tasks.state import Context, DraftAnswer, QuestionState
from ragenta.tasks.steps import step
from ragenta.tasks.text.word_overlap import share_found


@step("write", lambda settings: settings.write and settings.other_answers, optional="follow_ups")
async def other_answers(state: QuestionState, context: Context) -> None:
    """Quotes the runners-up in which the reader is sure of another answer."""
    sub, room = state.current, context.settings.other_answers
    for candidate in sub.ranked() if sub.draft.claims and state.effort.follow_ups else ():
        reading, said = candidate.reading, " ".join(claim.text for claim in sub.draft.claims)
        if room and reading and reading.score > 0 and share_found(reading.answer, said) < 0.5:
            other = DraftAnswer()
            quote_fact(other, candidate.passage, reading.unit, reading.answer)
            other.claims[0].from_other_source = True
            sub.draft.merge(other)
            sub.keep(list(dict.fromkeys([*sub.kept, candidate])), "write")
            room -= 1
