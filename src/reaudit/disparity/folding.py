"""Which findings are part of another, as an intersection or a stratum is of its whole group."""

from collections.abc import Iterable

from reaudit.base.matching import JOINT
from reaudit.disparity.findings import Finding, FindingName


def parents_of(finding: FindingName, among: Iterable[FindingName]) -> list[FindingName]:
    """Those on the same outcome and metric whose people include all of this one's."""
    own = conditions_of(finding)
    return [
        other for other in among if other.key[:2] == finding.key[:2] and conditions_of(other) < own
    ]


def folded(findings: list[FindingName]) -> dict[FindingName, list[FindingName]]:
    """Each finding that has no parent, with those that fold under it."""
    parents = {finding: parents_of(finding, findings) for finding in findings}
    return {
        finding: [child for child in findings if finding in parents[child]]
        for finding in findings
        if not parents[finding]
    }


def warned_apart(findings: list[Finding]) -> list[FindingName]:
    """The warnings that are neither open, nor part of a group that is open or has one."""
    behind = [finding for finding in findings if finding.open_since or finding.status == "warning"]
    names = [finding.name for finding in behind]
    return [f.name for f in behind if not (f.open_since or parents_of(f.name, names))]


def conditions_of(finding: FindingName) -> set[tuple[str, ...]]:
    """The conditions that a finding's people meet: their groups, and any stratum."""
    *_, attribute, group, stratum = finding.key
    columns = attribute.split(JOINT)
    parts = zip(columns, group.split(JOINT, len(columns) - 1), strict=False)
    return {*parts, *([(stratum,)] if stratum else [])}
