"""memory.json: what an audit leaves for later ones, besides its counts."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from reaudit.disparity.attributes import attributes_of, group_key
from reaudit.disparity.findings import Finding
from reaudit.settings.columns import Columns, OutcomeRule
from reaudit.settings.ingest import Ingest
from reaudit.settings.policy import Policy


class Definitions(BaseModel):
    """What the counts mean. Months are pooled and compared only where this agrees."""

    label: dict[str, Any] | None
    decision: dict[str, Any] | None
    weighted: bool
    rows: dict[str, Any]
    """The row filter."""
    attributes: dict[str, list[list[float] | None]]
    """The bins of each attribute's parts."""

    @classmethod
    def of(cls, columns: Columns, ingest: Ingest) -> Self:
        return cls(
            label=_meaning(columns.label),
            decision=_meaning(columns.decision),
            weighted=columns.weight is not None,
            rows={
                name: rule.model_dump(exclude_defaults=True) for name, rule in ingest.keep.items()
            },
            attributes={
                name: [columns.protected[part].bins for part in parts]
                for name, parts in attributes_of(columns).items()
            },
        )

    def differences(self, earlier: "Definitions") -> list[str]:
        """What makes the audited outcome another thing than it was."""
        same = {
            "the decision rule": self.decision == earlier.decision,
            "the label rule": self.decision is not None or self.label == earlier.label,
            "the weighting": self.weighted == earlier.weighted,
            "the row filter": self.rows == earlier.rows,
        }
        return [name for name, is_same in same.items() if not is_same]

    def shared_attributes(self, earlier: "Definitions") -> list[str]:
        return [
            name for name, bins in self.attributes.items() if earlier.attributes.get(name) == bins
        ]


class Memory(BaseModel):
    format: Literal[1] = 1
    definitions: Definitions
    breached: list[Finding]
    cleared: list[Finding]
    """Cleared in some window of this audit, and breached in none."""
    champion: dict[str, Any] | None = None


class OpenFinding(BaseModel):
    finding: Finding
    since: str
    last_breach: str


OpenFindings = dict[tuple[str, ...], OpenFinding]
"""By `Finding.key`."""


def replay(months: list[tuple[str, Memory]], start: OpenFindings) -> OpenFindings:
    """A breach opens a finding. It stays open, whatever later months say, until one clears it."""
    still_open = dict(start)
    for snapshot, memory in months:
        for finding in memory.cleared:
            still_open.pop(finding.key, None)
        for finding in memory.breached:
            since = still_open[finding.key].since if finding.key in still_open else snapshot
            still_open[finding.key] = OpenFinding(
                finding=finding, since=since, last_breach=snapshot
            )
    return still_open


def can_be_cleared(finding: Finding, then: Definitions, columns: Columns, policy: Policy) -> bool:
    """False once params have stopped judging it, so that no month could ever close it."""
    strata = columns.strata if policy.within_strata else []
    return (
        finding.subject == columns.subject
        and finding.metric in policy.metrics
        and finding.attribute in Definitions.of(columns, Ingest()).shared_attributes(then)
        and (not finding.stratum or finding.stratum.startswith(tuple(f"{s}=" for s in strata)))
    )


def _meaning(outcome: OutcomeRule | None) -> dict[str, Any] | None:
    if outcome is None:
        return None
    if outcome.favourable is not None:
        return {"name": outcome.name, "favourable": sorted(map(group_key, outcome.favourable))}
    return outcome.model_dump(include={"name", "at_least", "below"}, exclude_none=True)
