"""The audit of one table's outcomes, with no project, history or training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reaudit.base.published import TABLES
from reaudit.disparity.snapshot import Measured, measure_snapshot
from reaudit.reading.account import Account
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from reaudit.settings.params import Params


@dataclass(frozen=True, repr=False)
class Audit:
    """The tables have the columns of the published files of the same names."""

    verdict: str
    headline: list[str]
    notes: list[str]
    """What the reader left out, merged or doubted."""
    findings: pd.DataFrame
    groups: pd.DataFrame
    gaps: pd.DataFrame
    calibration: pd.DataFrame
    local_law_144: pd.DataFrame
    counts: pd.DataFrame
    reliability: pd.DataFrame
    premises: pd.DataFrame
    stage_counts: pd.DataFrame
    overrides: pd.DataFrame
    amount_sums: pd.DataFrame
    like_for_like: pd.DataFrame
    drivers: pd.DataFrame
    pairs: pd.DataFrame
    """The files to review, which are personal data."""

    def __repr__(self) -> str:
        return "\n".join([*self.headline, *self.notes])


def audit(
    frame: pd.DataFrame,
    columns: Mapping[str, Any],
    *,
    policy: Mapping[str, Any] | None = None,
    ingest: Mapping[str, Any] | None = None,
    local_law_144: Mapping[str, Any] | None = None,
) -> Audit:
    """Audit the outcomes in `frame`. The arguments are those sections of params.yaml."""
    sections = {"columns": columns, "policy": policy or {}, "ingest": ingest or {}}
    sections["local_law_144"] = local_law_144 or {}
    params = parse_params(sections, source="audit()").at(None)
    reader = SnapshotReader(frame, params.columns, params.ingest, features=False)
    measured = measure_snapshot(reader, params)
    return audit_alone("this table", measured, params, notes=account_sentences(reader.account))


def audit_alone(name: str, measured: Measured, params: Params, *, notes: list[str]) -> Audit:
    # Imported here because `reaudit check --format csv` has no use for scipy.stats, which is slow.
    from reaudit.monitoring.month import audit_month
    from reaudit.report.context import Context
    from reaudit.report.headline import headline

    month = audit_month(name, measured, params)
    return Audit(
        month.review.verdict,
        headline(month, measured, Context(name, params), tells_change=False).sentences,
        notes,
        findings=month.findings,
        reliability=month.reliability,
        premises=month.premises,
        pairs=measured.pairs,
        **{name: table for name, table in vars(measured).items() if name in TABLES},
    )


def account_sentences(account: Account) -> list[str]:
    left_out = [f"Left out, {reason}: {rows:,}." for reason, rows in account.excluded.items()]
    return [*left_out, *account.notes, *account.warnings]
