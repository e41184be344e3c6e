"""A user's own package, with a step and a search."""

from ragenta.schemas.questions import Hit, Passage
from ragenta.tasks.steps import step

NOTES = {
    "public": "The ferry leaves Port Ellery at nine.",
    "draft": "The ferry leaves Port Ellery at noon, this draft says.",
}


class Notes:
    def __init__(self, settings):
        pass

    async def search(self, query, top_k):
        return [Hit(Passage(name, name, text)) for name, text in sorted(NOTES.items())][:top_k]


@step(stage="retrieve")
async def skip_drafts(state, context):
    sub = state.current
    sub.keep([each for each in sub.kept if each.passage.doc_id != "draft"], "skip_drafts")


async def shout(state, context):
    for claim in state.current.draft.claims:
        claim.text = claim.text.upper()
