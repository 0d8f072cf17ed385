"""What each response covers: the findings that the committee could see when it responded."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from reaudit.base.matching import JOINT, group_key, name_key, stratum_key
from reaudit.base.metrics import METRICS
from reaudit.records.hashing import digest
from reaudit.settings.responses import Response

_NAME = ("subject", "attribute", "group", "metric", "stratum")
_WIDENING = 1.5
"""Widens an accepted range, so that monthly retests seldom end the acceptance by chance."""
FindingRow = Mapping[str, Any]
"""A row of findings.csv, with its numbers as text or as numbers."""


class Covered(BaseModel):
    """A finding that was open, and the range of figures that the audit allowed for it."""

    subject: str
    attribute: str
    group: str
    metric: str
    stratum: str
    scale: str = ""
    """The amount's scale, which determines the units of the range."""
    low: float | None = None
    high: float | None = None


class Scope(BaseModel):
    snapshot: str
    """The audit in which these findings were open."""
    findings: list[Covered]
    groups: dict[str, list[str]] = {}
    """All groups of the findings' attributes, used to detect a later `merge`."""
    was_published: bool = True
    """False if the response came before any published audit had a finding for it."""


Scopes = dict[str, Scope]
"""Scopes, keyed by `response_key`."""


def response_key(response: Response) -> str:
    """A hash that identifies a response. Editing a response makes it a new one."""
    return digest(response.model_dump(exclude_none=True))


def names(response: Response, finding: FindingRow) -> bool:
    """Whether the response names this finding directly."""

    def spelt(name: str) -> str:
        return name_key(name).replace(" ", "_")

    typed = (
        name.replace(" x ", JOINT) if JOINT in finding["attribute"] else name
        for name in (response.attribute, response.group)
    )
    # One figure cannot bound ratios that should be high, ratios that should be low, and gaps.
    is_usual = finding["metric"] in METRICS and METRICS[finding["metric"]].worse == "lower"
    return (
        bool(own := _parts(*typed))
        and own == _parts(finding["attribute"], finding["group"])
        and spelt(response.subject or finding["subject"]) == spelt(finding["subject"])
        and spelt(response.metric or finding["metric"]) == finding["metric"]
        and (response.down_to is None or bool(response.metric) or is_usual)
        and stratum_key(response.stratum or finding["stratum"]) == stratum_key(finding["stratum"])
    )


def scope_in(
    response: Response,
    snapshot: str,
    findings: Sequence[FindingRow],
    scales: Mapping[str, str],
    earlier: Iterable[list[FindingRow]] = (),
) -> Scope:
    """The audit's open findings that the response names, and those that are counted within them.

    `earlier` are the findings of the audits before it, latest first. They give the range of a
    finding that has no figure in this one.
    """
    rows = sorted((row for row in findings if row["open_since"]), key=_name)
    named = [row for row in rows if names(response, row)]
    own = {
        name: _range(list(windows))
        for name, windows in groupby(rows, _name)
        if any(_is_within(dict(zip(_NAME, name, strict=True)), parent) for parent in named)
    }
    for before in earlier if {} in own.values() else ():
        own = {n: own[n] or _range([row for row in before if _name(row) == n]) for n in own}
    covered = [
        Covered(**dict(zip(_NAME, name, strict=True)), scale=scales.get(name[0], ""), **bounds)
        for name, bounds in own.items()
    ]
    groups: dict[str, set[str]] = {finding.attribute: set() for finding in covered}
    for row in (row for row in findings if row["attribute"] in groups):
        groups[row["attribute"]] |= {row["group"], row["reference"]} - {""}
    named_groups = {attribute: sorted(own) for attribute, own in groups.items()}
    return Scope(snapshot=snapshot, findings=covered, groups=named_groups)


def finding_rows(text: str) -> list[FindingRow]:
    """Parse findings.csv, removing the apostrophes that escape spreadsheet formulas."""
    rows = csv.DictReader(io.StringIO(text, newline=""))
    return [{name: cell.removeprefix("'") for name, cell in row.items()} for row in rows]


def _name(row: FindingRow) -> tuple[str, ...]:
    return tuple(row[name] for name in _NAME)


def _parts(attribute: str, group: str) -> set[tuple[str, str]]:
    columns, groups = name_key(attribute).split(JOINT), group_key(group).split(JOINT)
    return set(zip(columns, groups, strict=True)) if len(columns) == len(groups) else set()


def _is_within(row: FindingRow, parent: FindingRow) -> bool:
    return (
        (row["subject"], row["metric"]) == (parent["subject"], parent["metric"])
        and _parts(parent["attribute"], parent["group"]) <= _parts(row["attribute"], row["group"])
        and parent["stratum"] in ("", row["stratum"])
    )


def _range(windows: list[FindingRow]) -> dict[str, float]:
    """The range shared by the windows' widened confidence intervals, plus their estimates."""
    assessed = [row for row in windows if row["status"] != "not_assessable"]
    estimates = [[_number(row[name]) for name in ("value", "low", "high")] for row in assessed]
    if not (values := [value for value, _, _ in estimates if math.isfinite(value)]):
        return {}
    lows = (value + _WIDENING * (low - value) for value, low, _ in estimates)
    highs = (value + _WIDENING * (high - value) for value, _, high in estimates)
    low = min([max(filter(math.isfinite, lows), default=math.inf), *values])
    high = max([min(filter(math.isfinite, highs), default=-math.inf), *values])
    return {"low": _three_digits(low, math.floor), "high": _three_digits(high, math.ceil)}


def _number(cell: float | str) -> float:
    return math.nan if cell == "" else float(cell)


def _three_digits(value: float, direction: Callable[[float], int]) -> float:
    """Round to three significant digits, so that exact older figures are not republished."""
    step = 10.0 ** (math.floor(math.log10(abs(value))) - 2) if value else 1
    return float(f"{direction(round(value / step, 6)) * step:.3g}")
