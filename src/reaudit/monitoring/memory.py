"""memory.json: what an audit leaves for later ones, besides its counts."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from reaudit.base.answers import regrouped
from reaudit.base.matching import JOINT, name_key
from reaudit.disparity.attributes import attributes_of
from reaudit.disparity.findings import FindingName
from reaudit.disparity.people import People
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest
from reaudit.settings.outcomes import is_same_rule


class Definitions(BaseModel):
    """The definitions behind a month's counts. Months are pooled only where these agree."""

    label: dict[str, Any] | None
    decision: dict[str, Any] | None
    weighted: bool
    rows: dict[str, Any]
    """The row filter."""
    attributes: dict[str, list[list[float] | None]]
    """The bins of each attribute's parts."""
    merged: dict[str, dict[str, str]] = {}
    """Each `Protected.merged` that is not empty, by its column's `name_key`."""
    split: dict[str, tuple[str, str]] = {}
    """Each `Protected.split_at` with its `several`, by its column's `name_key`."""
    inferred: list[str] = []
    """The `name_key` of each attribute under `infer`."""
    stages: dict[str, list[dict[str, Any]]] = {}
    """By subject, the `OutcomeRule.meaning` of a stage and of those before it."""
    amounts: dict[str, str] = {}
    """Each amount's scale, by subject."""
    coverage: dict[str, dict[str, Any]] = {}
    """Each `Amount.coverage` that is not empty, by subject."""
    controls: list[str] = []
    counts_skippers: bool = False
    """Whether a refusal after a skipped stage counted. Before 0.3.0 it was taken as pending."""

    @classmethod
    def of(cls, columns: Columns, ingest: Ingest) -> Self:
        return cls(
            label=columns.label.meaning if columns.label else None,
            decision=columns.deployed.meaning if columns.deployed else None,
            weighted=columns.weight is not None,
            rows={
                name: rule.model_dump(exclude_defaults=True) for name, rule in ingest.keep.items()
            },
            attributes={
                name: [columns.protected[part].bins for part in parts]
                for name, parts in attributes_of(columns).items()
            },
            merged=columns.merges,
            split=columns.splits,
            inferred=[name_key(n) for n, p in columns.protected.items() if p.infer],
            stages={
                s: [step.meaning for step in steps] for s, steps in columns.other_rates.items()
            },
            amounts={s: amount.scale for s, amount in columns.measured_amounts.items()},
            coverage={s: a.coverage for s, a in columns.measured_amounts.items() if a.coverage},
            controls=sorted(map(name_key, columns.controls)),
            counts_skippers=True,
        )

    def differences(self, earlier: "Definitions") -> list[str]:
        """The names of the definitions of the audited outcome that have changed since `earlier`."""
        same = {
            "the decision rule": is_same_rule(self.decision, earlier.decision),
            "the label rule": self.decision is not None or is_same_rule(self.label, earlier.label),
            "the weighting": self.weighted == earlier.weighted,
            "the row filter": self.rows == earlier.rows,
        }
        return [name for name, is_same in same.items() if not is_same]

    def shares_subject(self, subject: str, earlier: "Definitions") -> bool:
        """Whether a stage or amount is defined as before. For other subjects, see `differences`."""
        ours, theirs = (
            [own.get(subject) for own in (d.stages, d.amounts, d.coverage)] for d in (self, earlier)
        )
        return ours == theirs

    def shared_attributes(self, earlier: "Definitions") -> dict[str, str]:
        """Map earlier attribute names to current ones, where they are binned and inferred alike."""
        ours = {name_key(name): name for name in self.attributes}
        unlike = set(self.inferred) ^ set(earlier.inferred)
        return {
            name: ours[name_key(name)]
            for name, bins in earlier.attributes.items()
            if name_key(name) in ours
            and self.attributes[ours[name_key(name)]] == bins
            and unlike.isdisjoint(map(name_key, name.split(JOINT)))
        }

    def renamed(self, finding: FindingName) -> FindingName:
        return finding.model_copy(
            update={"group": self.group_name(finding.attribute, finding.group)}
        )

    def group_name(self, attribute: str, group: str) -> str:
        return regrouped(attribute, group, self.merged, self.split)


class Memory(BaseModel):
    format: Literal[1] = 1
    definitions: Definitions
    breached: list[FindingName]
    cleared: list[FindingName]
    """The findings whose overall status in this audit, across all windows, was cleared."""
    champion: dict[str, Any] | None = None
    challengers: list[dict[str, Any]] = []
    ended_acceptances: list[str] = []
    """Hashes of the acceptances that ended because their finding worsened. They never resume."""
    people: People | None = None
