"""Each finding at a glance: one figure, one interval, its trend, and the committee's answer."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from reaudit.base.metrics import MEAN_GAP, METRICS
from reaudit.base.tables import Row
from reaudit.disparity.findings import FindingName
from reaudit.disparity.measures import DEFAULT_TOLERANCE
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.standing import OpenFinding
from reaudit.report.change_words import RATIO_KEY, telling_test
from reaudit.report.context import Context
from reaudit.report.page import is_defined, percent, significant
from reaudit.report.stage_words import steps_of
from reaudit.report.words import limit_words, named, rate_words

_TREND_POINTS = 12


@dataclass(frozen=True)
class Glance:
    row: Row
    """Of findings.csv, from the finding's most telling window."""
    entry: OpenFinding | None
    within: list[Row]
    """The open intersections and strata that fold under it."""
    month: MonthAudit
    context: Context

    @property
    def is_shown(self) -> bool:
        row = self.row
        is_assessed = row["status"] != "not_assessable"
        return is_assessed and self.context.shows_finding(row)

    @property
    def is_untested(self) -> bool:
        return self.entry is None and self.row["status"] == "not_assessable"

    @property
    def is_amount(self) -> bool:
        return self.row["subject"] in self.context.params.columns.measured_amounts

    @property
    def equal(self) -> int:
        return self.context.measure(self.row).parity

    @property
    def breach_line(self) -> float:
        """The figure that a breach must surely be past."""
        is_strict = self.context.measure(self.row).any_gap_breaches
        return self.equal if is_strict else float(self.row["limit"])

    @property
    def heading(self) -> str:
        """Findings with one heading share a scale."""
        row, context = self.row, self.context
        if row["metric"] in METRICS:
            name = context.ratio_name(row["metric"]).capitalize()
            what, limit = f"{name} to the reference group", limit_words(row["metric"], context).name
        elif row["metric"] == MEAN_GAP:
            what, limit = f"Gap in the mean {row['subject']}", "tolerance"
        else:
            where = f" in {row['subject']}" if self.is_amount else ""
            what, limit = f"Like for like: the unexplained gap{where}", "tolerance"
        if context.measure(row).any_gap_breaches:
            return f"{what}. Any sure gap is a breach"
        if context.measure(row).limit is None:
            return f"{what}. The tolerance is {DEFAULT_TOLERANCE:.0%} of the reference's"
        if not is_defined(row["limit"]):
            return what
        return f"{what}. The {limit} is {self.figure('limit')}"

    @property
    def detail(self) -> str:
        row, context = self.row, self.context.about(self.row["subject"])
        where = steps_of(context, "at the {} stage").get(row["subject"], "")
        if not self.is_shown:
            return where
        against = named(row, "reference")
        if row["metric"] in METRICS:
            own = f"{percent(row['rate'])} {rate_words(row['metric'], context)} {where}".strip()
            return f"{own}, against {percent(row['reference_rate'])} for {against}"
        if row["metric"] == MEAN_GAP:
            rate, theirs = significant(row["rate"]), significant(row["reference_rate"])
            return f"{rate}, against {theirs} for {against}"
        outcome = "" if self.is_amount else f"{context.audited} {where}".strip() + ", "
        return f"{outcome}against {against}"

    def figure(self, column: str = "value") -> str:
        return self.context.figure(self.row, self.row[column])

    @property
    def trend(self) -> list[float | None]:
        """Against the finding's own reference, in each of the latest snapshots."""
        rows = self._own(self.month.history)
        rows = rows[
            (rows["window"] == "") & rows[["n", "reference_n"]].min(axis=1).map(self.context.shows)
        ]
        values = dict(zip(rows["snapshot"], rows["value"], strict=True))
        months = self.month.review.compared[-_TREND_POINTS:]
        return [round(values[m], 6) if is_defined(values.get(m)) else None for m in months]

    @property
    def change(self) -> str:
        tests = [
            t
            for t in self._own(self.month.changes).to_dict("records")
            if self.context.shows(t["n"])
        ]
        if not (tests and self.is_shown):
            return ""
        test = telling_test(tests)
        if not test["changed"]:
            return "no clear change"
        has_fallen = test["after"] < test["before"]
        how = "worse" if has_fallen == (self.row["worse"] == "lower") else "better"
        return f"{how} since {test['then']}"

    def as_published(self) -> dict[str, Any]:
        """What the index needs of an open finding, in summary.json."""
        return {
            "figure": self.figure() if self.is_shown else "",
            "period": self.row["period"],
            "measure": self.context.ratio_name(self.row["metric"]),
            "trend": self.trend,
            "breach_line": self.breach_line if is_defined(self.row["limit"]) else None,
            "change": self.change,
            "within": [FindingName.of(row).model_dump() for row in self.within],
        }

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        """Strata are not tracked."""
        key = [*RATIO_KEY, "reference"]
        is_own = (table[key] == [self.row[name] for name in key]).all(axis=1)
        return table[is_own & (not self.row["stratum"])]


def glances(month: MonthAudit, context: Context) -> list[Glance]:
    """Gravest first, and those that ask for action before those that are accepted."""
    rows = {FindingName.of(row).key: row for row in month.statuses.to_dict("records")}
    entries = {entry.finding.key: entry for entry in month.review.open_findings}
    problems = {entry.finding.key: within for entry, within in month.review.problems}
    warned = {name.key for name in month.review.warned}
    found = []
    for key, row in rows.items():
        if key in problems:
            keys = {finding.key for finding in problems[key]}
            within = [other for its_key, other in rows.items() if its_key in keys]
            found.append(Glance(row, entries[key], within, month, context))
        elif key not in entries and (glance := Glance(row, None, [], month, context)).is_shown:
            is_whole = row["attribute"] in context.params.columns.protected and not row["stratum"]
            if is_whole or key in warned:
                found.append(glance)
    untested = month.not_tested[
        month.not_tested["attribute"].isin(context.params.columns.protected)
    ]
    found += [Glance(row, None, [], month, context) for row in untested.to_dict("records")]
    return sorted(found, key=lambda g: (g.entry is None, bool(g.entry and g.entry.is_accepted)))
