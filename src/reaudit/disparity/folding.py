"""One problem is one finding: an intersection or a stratum folds under its whole group."""

from collections.abc import Iterable

from reaudit.base.tables import Row
from reaudit.disparity.attributes import JOINT
from reaudit.disparity.findings import Finding, finding_of


def parents_of(finding: Finding, among: Iterable[Finding]) -> list[Finding]:
    """Those on the same outcome and metric whose people include all of this one's."""
    own = _people(finding)
    return [other for other in among if other.key[:2] == finding.key[:2] and _people(other) < own]


def folded(findings: list[Finding]) -> dict[Finding, list[Finding]]:
    """Each finding that has no parent, with those that fold under it."""
    parents = {finding: parents_of(finding, findings) for finding in findings}
    return {
        finding: [child for child in findings if finding in parents[child]]
        for finding in findings
        if not parents[finding]
    }


def warned_apart(statuses: list[Row]) -> list[Row]:
    """The warnings that are neither open, nor part of a group that is open or has one."""
    behind = [row for row in statuses if row["open_since"] or row["status"] == "warning"]
    findings = list(map(finding_of, behind))
    return [r for r in behind if not (r["open_since"] or parents_of(finding_of(r), findings))]


def _people(finding: Finding) -> set[tuple[str, ...]]:
    """The conditions that its people meet."""
    *_, attribute, group, stratum = finding.key
    columns = attribute.split(JOINT)
    parts = zip(columns, group.split(JOINT, len(columns) - 1), strict=False)
    return {*parts, *([(stratum,)] if stratum else [])}
