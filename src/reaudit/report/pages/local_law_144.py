"""Local Law 144's tables: in the report, and as a summary that can be published alone."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from reaudit.base import rows as schema
from reaudit.report.context import Context
from reaudit.report.pages.rendering import document, render
from reaudit.report.sections.outcomes import blocks_of
from reaudit.report.sentences.text import prose

SUMMARY = "local_law_144.html"


def section(law: pd.DataFrame, context: Context) -> Markup:
    """The decision over all people. The summary has each stage and stratum too."""
    if not context.params.local_law_144.in_report:
        return Markup()
    overall = law[(law["subject"] == schema.DECISION) & (law["stratum"] == "")]
    return _rendered(overall, context, is_alone=False)


def summary(law: pd.DataFrame, context: Context) -> str:
    title = f"Summary of a bias audit: {context.snapshot}"
    return document(title, _rendered(law, context, is_alone=True), footer=context.footer)


def _rendered(law: pd.DataFrame, context: Context, *, is_alone: bool) -> Markup:
    tables = [_table(rows, context) for _, rows in law.groupby(["subject", "stratum"], sort=False)]
    return render("local_law_144", context=context, tables=tables, is_alone=is_alone)


def _table(rows: pd.DataFrame, context: Context) -> dict[str, Any]:
    subject, stratum = rows[["subject", "stratum"]].iloc[0]
    chosen = rows[rows["metric"] == "selection_rate"]
    selected = chosen.assign(metric="selected", value=chosen["selected"].astype(float))
    apart = rows[rows["group"] == ""].set_index(["metric", "attribute"])["n"]
    where = ["The decision" if subject == schema.DECISION else prose(subject), stratum]
    return {
        "heading": ", ".join(filter(None, where)),
        "blocks": blocks_of(pd.concat([rows, selected], ignore_index=True), context),
        "is_scored": bool((rows["metric"] == "scoring_rate").any()),
        "unknown": apart["unknown_rows"].to_dict(),
        "undecided": apart["undecided_rows"].max(),
    }
