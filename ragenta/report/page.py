"""Puts the templates, styles, scripts and data into one page."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2
from markupsafe import Markup

from ragenta.report import comparison, wording
from ragenta.report.listing import list_questions
from ragenta.report.losses import LOSSES
from ragenta.report.sources import SourceLinks
from ragenta.report.summary import WEAK_BELOW, Summary
from ragenta.submissions.workbooks.wording import LOW_CONFIDENCE

_STYLES = ("page.css", "totals.css", "questions.css", "grid.css")
_SCRIPTS = (
    *("elements.js", "passage.js", "candidates.js", "question.js"),
    *("list.js", "grid.js", "main.js"),
)


def render_report(
    summaries: Sequence[Summary], links: Sequence[SourceLinks], unfinished: Sequence[str]
) -> str:
    """With several runs, the first is the baseline. `unfinished` names the runs left out."""
    style, script = _read(_STYLES), _read(_SCRIPTS)
    page = _templates().get_template("page.html")
    return page.render(
        summaries=summaries,
        listings=[
            list_questions(summary, own, share=1 / len(summaries))
            for summary, own in zip(summaries, links, strict=True)
        ],
        unfinished=unfinished,
        style=style,
        script=script,
        policy=_security_policy(style, script),
    )


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ragenta.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        comparison=comparison,
        group_metrics=wording.group_metrics,
        losses=LOSSES,
        unsure_below=LOW_CONFIDENCE,
        weak_below=WEAK_BELOW,
    )
    templates.filters.update(
        duration=wording.duration,
        metric_name=wording.metric_name,
        metric_value=wording.metric_value,
        money=wording.money,
        number=wording.number,
        setting_text=comparison.setting_text,
    )
    templates.tests.update(share=wording.is_share)
    return templates


def _read(names: Sequence[str]) -> Markup:
    folder = files("ragenta.report") / "assets"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _security_policy(style: str, script: str) -> str:
    """Only this style and this script apply, no string becomes markup, and nothing is fetched."""

    def source(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {source(style)}; script-src {source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
