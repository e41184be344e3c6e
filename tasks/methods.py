"""A method is a list of steps. The settings' switches turn single steps off."""

import functools
import inspect
from typing import get_args

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Agent
from ragenta.schemas.settings import Settings
from ragenta.tasks.prompts import check_prompts
from ragenta.tasks.retrieval import check_source
from ragenta.tasks.steps import Step, step
from ragenta.tasks.steps.analyze_claims import analyze_claims
from ragenta.tasks.steps.draft import draft, repair
from ragenta.tasks.steps.follow_up import follow_up
from ragenta.tasks.steps.judge import judge
from ragenta.tasks.steps.narrow import narrow
from ragenta.tasks.steps.other_answers import other_answers
from ragenta.tasks.steps.plan import plan
from ragenta.tasks.steps.rate import rate
from ragenta.tasks.steps.read import read
from ragenta.tasks.steps.rerank import rerank
from ragenta.tasks.steps.retrieve import retrieve
from ragenta.tasks.steps.search_tables import search_tables
from ragenta.tasks.steps.threshold import threshold
from ragenta.tasks.steps.verify import verify
from ragenta.tasks.steps.write import write
from ragenta.workers.encoders import ROLES
from ragenta.workers.plugins import is_plugin, load_plugin

# `ragenta`. The presets of `main-rag` and the baselines switch more of it off.
PUBLISHED = (retrieve, rerank, judge, threshold, write, verify, analyze_claims)
# `verified`, by profile.
LARGE = (plan, retrieve, rerank, judge, threshold, write, verify, rate, follow_up)
SMALL = (
    *(plan, retrieve, narrow, search_tables, rerank, read, threshold),
    *(draft, verify, repair, rate, other_answers, follow_up),
)
BUILT_IN = {each.name: each for each in (*PUBLISHED, *LARGE, *SMALL)}


def steps_of(settings: Settings) -> list[Step]:
    """The steps that these settings run, in order. The profile `auto` counts as `small`."""
    verified = LARGE if settings.profile == "large" else SMALL
    listed = verified if settings.method == "verified" else PUBLISHED
    return [each for each in [*map(_named, settings.steps)] or listed if each.when(settings)]


def check_method(settings: Settings) -> None:
    """Raises `InputError` for a prompt, a step or a source of passages that cannot be used."""
    check_source(settings)
    check_prompts(settings)
    if not steps_of(settings):
        raise InputError("These settings switch every step off.")
    if unknown := set(settings.preload) - {*get_args(Agent), *ROLES.values()}:
        raise InputError(f"preload: no agent or encoder is called {min(unknown)}.")
    if settings.retriever and (settings.corpus or settings.index):
        raise InputError("A retriever replaces the search. Give no corpus or index with it.")
    if settings.retriever and not hasattr(load_plugin(settings.retriever), "search"):
        raise InputError(f"The retriever {settings.retriever} has no method `search`.")


@functools.cache
def _named(name: str) -> Step:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if not is_plugin(name):
        raise InputError(
            f"No step is called {name}. Give module:function, or one of: {', '.join(BUILT_IN)}."
        )
    found = load_plugin(name)
    if not isinstance(found, Step) and not inspect.iscoroutinefunction(found):
        raise InputError(f"The step {name} has to be an `async def` of (state, context).")
    return found if isinstance(found, Step) else step()(found)
