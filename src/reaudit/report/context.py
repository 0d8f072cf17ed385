"""What every section of the report knows about the audit."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from reaudit.base import rows as schema
from reaudit.base.metrics import GAPS, IMPACT_RATIO, MEAN_GAP, METRICS
from reaudit.base.outcomes import DECISION, LABEL, Outcome
from reaudit.base.premises import ONE_ROW_EACH
from reaudit.disparity.measures import Measure, measures_of
from reaudit.report.page import is_defined, number, significant
from reaudit.settings.params import Params

_OF_AVERAGES = (MEAN_GAP, "median_gap")
_FAVOURED = "given the favourable decision"


@dataclass(frozen=True)
class Context:
    snapshot: str
    params: Params
    stage: str = ""
    """Its words stand in for the decision's."""
    unit: str = "people"
    """What the counts are of: rows, where ids repeat."""

    def counting(self, failed_premises: Iterable[str]) -> Self:
        return replace(self, unit="rows" if ONE_ROW_EACH.name in set(failed_premises) else "people")

    def about(self, subject: str) -> Self:
        return replace(self, stage=subject if subject in self.params.columns.funnel else "")

    def measure(self, row: Mapping[str, Any]) -> Measure:
        """That of a row of this audit's findings, premises or changes."""
        return self._measures[row["subject"], row["metric"]]

    @cached_property
    def _measures(self) -> dict[tuple[str, str], Measure]:
        return {
            (m.subject, m.metric): m for m in measures_of(self.params.columns, self.params.policy)
        }

    @property
    def favoured(self) -> str:
        """Follows "people were": the user's words for a favourable decision."""
        if self.stage:
            last = self.params.columns.funnel[self.stage][-1]
            return last.words or f"advanced at {last.name}"
        decision = self.params.columns.deployed
        return (decision and decision.words) or _FAVOURED

    @property
    def deserving(self) -> str:
        """Follows "people were": the user's words for a favourable label."""
        label = self.params.columns.label
        return (label and label.words) or "labelled favourable"

    @property
    def refused(self) -> str:
        return self.happened(DECISION.opposite)

    @property
    def undeserving(self) -> str:
        return self.happened(LABEL.opposite)

    @property
    def audited(self) -> str:
        """Follows "people were": the favourable outcome that findings are about."""
        return self.favoured if self.params.columns.deployed else self.deserving

    def happened(self, outcome: Outcome) -> str:
        """Follows "people were": the user's words for an outcome, whoever is eligible."""
        is_label = outcome.on(self.params.columns.subject).column == schema.LABEL
        words = self.deserving if is_label else self.favoured
        if outcome.favourable:
            return words
        if words == _FAVOURED:
            return "refused"
        return words.removeprefix("not ") if words.startswith("not ") else f"not {words}"

    def ratio_name(self, metric: str) -> str:
        """Plain "ratio", where the policy judges only the usual one."""
        if metric in GAPS:
            return "gap" if metric == MEAN_GAP else "unexplained gap"
        return "ratio" if self.judges_impact_only else metric.replace("_", " ")

    @property
    def judges_impact_only(self) -> bool:
        return self.params.policy.judged == [IMPACT_RATIO]

    def ratio(self, value: float) -> str:
        """Two decimals, or as many as it takes to show on which side of a limit it lies."""
        if not is_defined(value):
            return "infinity" if value == math.inf else number(value)
        policy = self.params.policy
        limits = {policy.floor, *map(policy.limit, policy.judged)}

        def sides(shown: float) -> list[tuple[bool, bool]]:
            return [(shown < limit, shown > limit) for limit in limits]

        return number(
            value, next((d for d in range(2, 6) if sides(round(value, d)) == sides(value)), 6)
        )

    def figure(self, row: Mapping[str, Any], value: float) -> str:
        """A value of the row's metric: a ratio, or a gap in points, percent or units."""
        if row["metric"] in METRICS:
            return self.ratio(value)
        return self.gap(row["subject"], value, is_ratio_less_1=row["metric"] in _OF_AVERAGES)

    def gap(self, subject: str, value: float, *, is_ratio_less_1: bool = False) -> str:
        amount = self.params.columns.measured_amounts.get(subject)
        if not is_defined(value):
            return number(value)
        sign = "+" if value > 0 else ""
        if amount is None:
            return f"{sign}{number(100 * value, 1)} points"
        if amount.scale == "log":
            return f"{sign}{number(100 * (value if is_ratio_less_1 else math.expm1(value)), 1)}%"
        text = significant(value)
        return sign + (text.rstrip("0").rstrip(".") if "." in text else text)

    @property
    def footer(self) -> str:
        """Names the audit on every printed page."""
        title = self.params.report.title
        return f"{title if len(title) <= 40 else title[:39] + '…'}: {self.snapshot}"

    def in_order(self, attribute: str, groups: Iterable[str]) -> list[str]:
        """Bands rise. Other groups stay as they are given."""
        protected = self.params.columns.protected.get(attribute)
        bands = protected.bin_names if protected else []
        return sorted(groups, key=lambda name: bands.index(name) if name in bands else len(bands))

    def shows_finding(self, row: Mapping[str, Any]) -> bool:
        """The figure of an amount is also withheld where many rows are of only a few people."""
        is_withheld = row["metric"] in GAPS and not is_defined(row["value"])
        return not is_withheld and self.shows(min(row["n"], row["reference_n"]))

    def shows(self, people: float) -> bool:
        """Whether a figure on this many people may stand in the page."""
        return bool(people >= self.params.report.suppress_below)
