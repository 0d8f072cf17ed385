"""Renders the templates. Text is escaped unless it is Markup."""

import math
from functools import cache
from numbers import Real
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reaudit.base.matching import counted
from reaudit.records.stamping import UNSTAMPED

UNDEFINED = "–"


def is_defined(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def number(value: Any, digits: int = 2) -> str:
    return f"{value:z,.{digits}f}".replace("-", "−") if is_defined(value) else UNDEFINED


def significant(value: Any) -> str:
    """An amount in the user's own units: three figures, or all that come before the point."""
    if not is_defined(value) or not value:
        return number(value, 0)
    return number(value, min(max(2 - math.floor(math.log10(abs(value))), 0), 6))


def count(value: Any) -> str:
    return number(value, 0)


def percent(value: Any, digits: int = 0) -> str:
    """Never rounds to 0% or 100% a share that is neither."""
    if not is_defined(value):
        return UNDEFINED
    step = 10**-digits
    if 0 < 100 * value <= step / 2:
        return f"<{number(step, digits)}%"
    if 100 - step / 2 <= 100 * value < 100:
        return f">{number(100 - step, digits)}%"
    return f"{number(100 * value, digits)}%"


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
    environment.filters.update(number=number, count=count, percent=percent, significant=significant)
    environment.filters.update(counted=counted)
    environment.globals.update(unstamped=UNSTAMPED)
    environment.tests.update(known=is_defined)
    return environment
