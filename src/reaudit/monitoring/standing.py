"""Tracks which findings remain open after a sequence of months."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel

from reaudit.base.matching import name_key, stratum_key
from reaudit.disparity.findings import FindingName, Key
from reaudit.disparity.measures import measures_of
from reaudit.disparity.non_answers import is_group
from reaudit.monitoring.memory import Definitions, Memory
from reaudit.records.archive import Archive
from reaudit.settings.params import Params
from reaudit.settings.responses import Response


class Answer(BaseModel):
    response: Response
    state: str
    """An acceptance is accepted, lapsed or worsened. A remediation is remediating or overdue."""
    scope: str
    """The snapshot whose audit it answered."""


class OpenFinding(BaseModel):
    finding: FindingName
    since: str
    last_breach: str
    answer: Answer | None = None
    is_beyond_scope: bool = False
    """Whether a response names it, but was made before it opened."""

    @property
    def is_accepted(self) -> bool:
        return self.answer is not None and self.answer.state == "accepted"

    def as_published(self) -> dict[str, str]:
        """The finding as it appears in summary.json."""
        dates = {"open_since": self.since, "last_breach": self.last_breach}
        if self.answer:
            dates |= self.answer.response.model_dump(include={"reason", "owner", "until"})
            dates["response"] = self.answer.state
        return self.finding.model_dump() | dates


OpenFindings = dict[Key, OpenFinding]
"""Open findings, keyed by `FindingName.key`."""


@dataclass(frozen=True)
class Standing:
    open: OpenFindings = field(default_factory=dict)
    closed: dict[FindingName, str] = field(default_factory=dict)
    """The snapshot that closed each finding, latest last."""
    lapsed: list[OpenFinding] = field(default_factory=list)
    """Findings that were never cleared, but that the policy no longer judges."""

    @classmethod
    def of(cls, memories: Iterable[tuple[str, Memory]], params: Params) -> Self:
        """The open and closed findings after these months, under the current names and policy."""
        standing, definitions = cls(), {}
        for snapshot, memory in memories:
            standing, definitions[snapshot] = standing.after(snapshot, memory), memory.definitions
        now = Definitions.of(params.columns, params.ingest)
        standing = standing._renamed(now)
        judged = {
            key: entry
            for key, entry in standing.open.items()
            if _is_judged(entry.finding, definitions[entry.last_breach], now, params)
        }
        lapsed = [entry for key, entry in standing.open.items() if key not in judged]
        return cls(judged, standing.closed, lapsed)

    def after(self, snapshot: str, memory: Memory) -> Self:
        """Apply one more month. A breach opens a finding, which stays open until it is cleared."""
        standing = self._renamed(memory.definitions)
        for finding in memory.cleared:
            if standing.open.pop(finding.key, None):
                standing.closed.pop(finding, None)
                standing.closed[finding] = snapshot
        for finding in memory.breached:
            since = standing.open[finding.key].since if finding.key in standing.open else snapshot
            standing.open[finding.key] = OpenFinding(
                finding=finding, since=since, last_breach=snapshot
            )
        return standing

    def _renamed(self, definitions: Definitions) -> Self:
        """Apply group merges. Merged findings become one, open since the earliest of them."""
        still_open: OpenFindings = {}
        for entry in self.open.values():
            finding = definitions.renamed(entry.finding)
            still_open.setdefault(finding.key, entry.model_copy(update={"finding": finding}))
        closed = {
            definitions.renamed(finding): snapshot for finding, snapshot in self.closed.items()
        }
        return type(self)(still_open, closed, self.lapsed)


def open_after(archive: Archive) -> list[OpenFinding]:
    """The open findings according to all published months, including any restated since."""
    names = archive.names()
    record = archive.record(names[-1])
    assert record is not None
    memories = ((n, Memory.model_validate_json(archive.text(n, "memory.json"))) for n in names)
    return list(Standing.of(memories, Params.model_validate(record.params)).open.values())


def _is_judged(finding: FindingName, then: Definitions, now: Definitions, params: Params) -> bool:
    columns, policy = params.columns, params.policy
    strata = tuple(stratum_key(f"{name}=") for name in columns.strata if policy.within_strata)
    measures = [(measure.subject, measure.metric) for measure in measures_of(columns, policy)]
    return (
        (finding.subject, finding.metric) in measures
        and is_group(finding.attribute, finding.group, columns)
        and name_key(finding.attribute) in map(name_key, now.shared_attributes(then))
        and (not finding.stratum or stratum_key(finding.stratum).startswith(strata))
    )
