"""The section on change: tests of each figure, drift, and earlier months' models."""

import json
from typing import Any

from markupsafe import Markup

from reaudit.records.history import History
from reaudit.report.charts.gaps import trend_chart
from reaudit.report.facts import TRACK, Facts
from reaudit.report.pages.rendering import render

_MAX_ROWS = 10


def section(facts: Facts, earlier: History) -> Markup:
    month, context, results = facts.month, facts.context, facts.results
    assert results is not None
    tests = month.changes[month.changes["n"] >= context.params.report.suppress_below]
    tests = tests.sort_values("p_value", kind="stable")
    leads = [problem.lead for problem in facts.problems]
    leads += tests[tests["changed"]].to_dict("records")
    parts = month.attribution.groupby(["attribute", "group", "then"], sort=False)
    months, baseline = [m.snapshot for m in earlier.months], context.params.monitor.baseline
    trends = (trend_chart(row, facts) for row in facts.statuses if not facts.problems)
    return render(
        "history",
        context=context,
        months=months,
        missing_baseline=baseline if baseline not in (None, *months, context.snapshot) else None,
        chart=next(filter(None, trends), ""),
        tests=tests.drop_duplicates(TRACK.split()).to_dict("records"),
        most=_MAX_ROWS,
        causes={
            key: rows.set_index("part").to_dict("index")
            for key, rows in parts
            if any((row["attribute"], row["group"]) == key[:2] for row in leads)
        },
        drifted=month.drift[month.drift["drifted"]].nlargest(_MAX_ROWS, "moved").to_dict("records"),
        features=month.drift["feature"].nunique(),
        champions=_remembered("champion", results.champion, earlier, facts),
        challengers=_remembered("challengers", results.challengers, earlier, facts),
    )


def _remembered(key: str, now: Any, earlier: History, facts: Facts) -> dict[str, Any]:
    """What each snapshot's memory.json holds under this key, if anything."""
    months = earlier.months[-facts.context.params.monitor.trend_months :]
    found = {m.snapshot: json.loads(m.files["memory.json"]).get(key) for m in months}
    return {name: value for name, value in (found | {facts.context.snapshot: now}).items() if value}
