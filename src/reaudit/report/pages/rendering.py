"""Renders the templates. Text is escaped unless it is Markup."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reaudit.base.matching import counted
from reaudit.records.stamping import UNSTAMPED
from reaudit.report.sentences import names, text

MAX_ROWS = 60
"""A longer table is cut after its most serious rows. The CSV files keep every row."""
VERDICTS = {"action": "action needed", "warning": "look closer", "not_assessable": "not assessable"}
"""What a page calls a verdict, where that differs from its name in summary.json."""


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(f"{template}.html.jinja").render(values))


def document(title: str, body: Markup, *, footer: str = "") -> str:
    """One offline page, with its styles inside. A footer is printed beside the revision."""
    in_css = "".join(c if c.isalnum() or c == " " else f"\\{ord(c):06x} " for c in footer)
    return str(render("document", title=title, body=body, footer=Markup(in_css)))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("reaudit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (text.number, text.count, text.percent, text.significant, text.capital, text.prose)
    environment.filters.update({f.__name__: f for f in (*filters, text.listed, counted)})
    environment.globals.update(
        unstamped=UNSTAMPED, names=names, max_rows=MAX_ROWS, verdicts=VERDICTS
    )
    environment.tests.update(known=text.is_defined)
    return environment
