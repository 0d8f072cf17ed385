"""The audit of one table's label and decision, with no project, history or training."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from reaudit.disparity.snapshot import snapshot_tables
from reaudit.disparity.tally import merge, tally_part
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

    def __repr__(self) -> str:
        return "\n".join([*self.headline, *self.notes])


def audit(
    frame: pd.DataFrame,
    columns: Mapping[str, Any],
    *,
    policy: Mapping[str, Any] | None = None,
    ingest: Mapping[str, Any] | None = None,
) -> Audit:
    """Audit the label or decision in `frame`. The arguments are those sections of params.yaml."""
    sections = {"columns": columns, "policy": policy or {}, "ingest": ingest or {}}
    params = parse_params(sections, source="audit()")
    reader = SnapshotReader(frame, params.columns, params.ingest, features=False)
    tables = measured(reader, params)
    return judged("this table", tables, params, notes=account_sentences(reader.account))


def measured(parts: Iterable[pa.Table], params: Params) -> dict[str, pd.DataFrame]:
    return snapshot_tables(merge(map(tally_part, parts)), params.columns, params.policy)


def judged(
    name: str, tables: dict[str, pd.DataFrame], params: Params, *, notes: list[str]
) -> Audit:
    # Imported here because `reaudit check --format csv` has no use for scipy.stats, which is slow.
    from reaudit.monitoring.memory import Definitions
    from reaudit.monitoring.review import review_month
    from reaudit.monitoring.timeline import Period, Timeline
    from reaudit.report.context import Context
    from reaudit.report.headline import headline

    timeline = Timeline([Period([name], tables["counts"])], memories=[], notes=[])
    reviewed = review_month(timeline, Definitions.of(params.columns, params.ingest), params)
    sentences = headline(reviewed.review, reviewed.tables, Context(name, params)).sentences
    return Audit(reviewed.review.verdict, sentences, notes, **tables, **reviewed.tables)


def account_sentences(account: Account) -> list[str]:
    left_out = [f"Left out, {reason}: {rows:,}." for reason, rows in account.excluded.items()]
    return [*left_out, *account.notes, *account.warnings]
