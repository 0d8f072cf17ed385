"""The summary that a committee signs: at most two printed pages, in its own words."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from reaudit.base.metrics import GAPS, LIKE_FOR_LIKE_GAP
from reaudit.report import summary_words
from reaudit.report.context import Context
from reaudit.report.glance import Glance, glances
from reaudit.report.inputs import AuditResults
from reaudit.report.page import is_defined, render
from reaudit.report.response_words import response_sentences
from reaudit.report.sketches import sparkline
from reaudit.report.words import listed, named

MAX_WORDS = 590
_LENGTHS = [(9, 6), (8, 5), (7, 4), (6, 4), (5, 3), (4, 3), (4, 2), (3, 2), (2, 1), (1, 1)]
"""Rows of the picture, and entries of each list. The first that fits is used."""


def section(results: AuditResults, verdict: str, context: Context) -> Markup:
    month = results.month
    every = glances(month, context)
    parts = {
        "context": context,
        "review": month.review,
        "verdict": verdict,
        "size": summary_words.size(results),
        "lead": summary_words.lead(every, month, context),
        "changed": summary_words.changed(month, context),
        "like_for_like": summary_words.like_for_like(every, results.measured, context),
        "alternative": summary_words.alternative(
            results.alternatives, context, is_cleared=month.review.verdict == "cleared"
        ),
        "unknowns": summary_words.unknowns(results, context),
        "responses": response_sentences(month.review, context, max_length=200),
        "unanswered": sum(entry.answer is None for entry, _ in month.review.problems),
        "sparkline": sparkline,
        "names": lambda rows: listed((_name(row) for row in rows), 3),
    }
    for rows, entries in _LENGTHS:
        shown = _chosen(every, rows)
        left = [glance for glance in every if not any(glance is other for other in shown)]
        page = render(
            "summary", **parts, blocks=_blocks(shown, context), left=left, entries=entries
        )
        if len(Markup(str(page).replace("<", " <")).striptags().split()) <= MAX_WORDS:
            break
    return page


def _name(row: dict[str, Any]) -> str:
    return named(row, "group") + (f" within {row['stratum']}" if row["stratum"] else "")


def _chosen(every: list[Glance], count: int) -> list[Glance]:
    """The most serious, and room for what was not tested and for each kind of gap."""
    firsts: dict[str, int] = {}
    for at, glance in enumerate(every):
        if glance.row["metric"] in GAPS and not glance.is_untested:
            firsts.setdefault(glance.heading, at)
    kept = list(firsts.values())
    kept = sorted(kept, key=lambda at: every[at].row["metric"] != LIKE_FOR_LIKE_GAP)[: count // 2]
    untested = [at for at, glance in enumerate(every) if glance.is_untested][: count // 2]
    order = list(dict.fromkeys([*range(len(every))[:1], *untested, *kept, *range(len(every))]))
    return [every[at] for at in sorted(order[:count])]


def _blocks(shown: list[Glance], context: Context) -> list[dict[str, Any]]:
    by_heading: dict[str, list[Glance]] = defaultdict(list)
    for glance in shown:
        by_heading[glance.heading].append(glance)
    blocks = []
    for heading, own in by_heading.items():
        period, *others = {glance.row["period"] for glance in own}
        shared = "" if others or period == context.snapshot else period
        blocks.append({"heading": heading, "period": shared, "glances": own, "place": _scale(own)})
    return blocks


def _scale(block: list[Glance]) -> Callable[[float], str]:
    """From a figure to its place in the plot. Limits far past every figure run off the edge."""
    rows = [glance for glance in block if glance.is_shown]
    marks = [x for g in rows for x in (g.equal, g.breach_line, g.row["value"]) if is_defined(x)]
    limits = [g.row[side] for g in rows for side in ("low", "high") if is_defined(g.row[side])]
    low, high = min(marks, default=0), max(marks, default=1)
    reach = 3 * (high - low) or float("inf")
    low, high = max(min([low, *limits]), low - reach), min(max([high, *limits]), high + reach)
    return lambda x: f"{4 + 92 * (min(max(x, low), high) - low) / ((high - low) or 1):.1f}%"
