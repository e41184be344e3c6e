"""The prompts, a Jinja template each. The setting `prompts` replaces any of them by name.

Users' text is only ever a variable's value, and is never read as a template.
"""

import functools
from importlib.resources import files
from typing import Any

import jinja2
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import SandboxedEnvironment

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Message
from ragenta.schemas.settings import Settings

_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined)
# Without one of these, a model would be asked about nothing.
_NEEDED = {"question", "passage", "passages", "claim", "answer_format"}
_SAMPLES = {"passages": ["a"], "options": ["a"], "max_words": 1, "most_parts": 1}
BUILT_IN = {
    file.name.removesuffix(".jinja"): file.read_text(encoding="utf-8")
    for file in files(__name__).iterdir()
    if file.name.endswith(".jinja")
}

_template = functools.lru_cache(maxsize=256)(_JINJA.from_string)


def render(name: str, settings: Settings, **values: Any) -> str:
    return _template(settings.prompts.get(name, BUILT_IN[name])).render(values)


def chat(name: str, settings: Settings, **values: Any) -> tuple[Message, ...]:
    """The prompt as a user's message. One that shows passages follows the system prompt."""
    user = Message("user", render(name, settings, **values))
    if values.get("passage") or values.get("passages"):
        return Message("system", render("system", settings)), user
    return (user,)


def as_text(messages: tuple[Message, ...]) -> str:
    return "\n\n".join(message.content for message in messages)


def variables(template: str) -> set[str]:
    return find_undeclared_variables(_JINJA.parse(template))


def check_prompts(settings: Settings) -> None:
    """Raises `InputError` for a replaced prompt that could not be filled in."""
    for name, template in settings.prompts.items():
        if name not in BUILT_IN:
            raise InputError(
                f"No prompt is called {name}. There are: {', '.join(sorted(BUILT_IN))}."
            )
        try:
            used, given = variables(template), variables(BUILT_IN[name])
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"The prompt {name}, line {error.lineno}: {error.message}") from None
        if unknown := used - given:
            raise InputError(
                f"The prompt {name} has no variable {min(unknown)}. "
                f"It has: {', '.join(sorted(given)) or 'none'}."
            )
        try:
            render(name, settings, **{each: _SAMPLES.get(each, "a") for each in given})
        except (jinja2.TemplateError, TypeError) as error:
            raise InputError(f"The prompt {name} cannot be filled in: {error}") from None
        needed = _NEEDED | ({"instructions"} if settings.instructions else set())
        if missing := (given & needed) - used:
            raise InputError(f"The prompt {name} has to use {{{{ {min(missing)} }}}}.")
