"""How the people have changed: their features, drift, and the cause of a moving gap."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from reaudit.base import published
from reaudit.base.errors import InputError
from reaudit.base.metrics import IMPACT_RATIO
from reaudit.disparity.estimated import Estimates
from reaudit.disparity.measures import measures_of
from reaudit.monitoring import feature_bins
from reaudit.monitoring.attribution import attribution_table
from reaudit.monitoring.change import tracks
from reaudit.monitoring.drift import drift_table
from reaudit.monitoring.timeline import Timeline
from reaudit.records.history import History, Month
from reaudit.settings.params import Params


class IngestedRows(NamedTuple):
    parts: Iterable[pa.Table]
    """The rows in parts, which can be iterated only once."""
    size: int
    estimates: Estimates


def population_tables(
    rows: IngestedRows | None, timeline: Timeline, history: History, params: Params
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """features.csv, drift.csv and attribution.csv."""
    if rows is None:
        return published.FEATURES.of(), published.DRIFT.of(), published.ATTRIBUTION.of()
    policy, monitor = params.policy, params.monitor
    earlier = _compared_features(history, monitor.baseline)
    binned = feature_bins.bin_features(
        rows.parts,
        rows.estimates,
        rows=rows.size,
        subject=params.columns.subject,
        earlier=next(iter(earlier.values()), None),
        min_named=params.report.suppress_below,
        min_group=policy.min_group_size,
        seed=params.seed,
    )
    # Whatever the policy judges, it is the gap in favourable rates that is split.
    columns, usual = params.columns, policy.model_copy(update={"metrics": [IMPACT_RATIO.name]})
    impact = (m for m in measures_of(columns, usual) if m.is_ratio and m.subject == columns.subject)
    favourable = tracks(timeline, impact, columns, policy)
    months = [month.name for month in timeline.months]
    return (
        binned.table,
        drift_table(binned.table, earlier, level=policy.level, min_moved=monitor.min_drift),
        attribution_table(binned, earlier, favourable, months, policy),
    )


def _compared_features(
    history: History, baseline: str | None
) -> dict[tuple[str, str], pd.DataFrame]:
    """The binned features of the previous and baseline months, keyed by role and snapshot.

    A baseline feature is left out if its bin edges differ from the previous month's.
    """
    if not history.months:
        return {}
    last = history.months[-1]
    previous = _features(last)
    compared = {("previous", last.snapshot): previous}
    first = next((m for m in history.months[:-1] if baseline in (None, m.snapshot)), None)
    if first is not None:
        features = _features(first)
        then, since = (
            {name: list(edges) for name, edges in feature_bins.edges_in(table).items()}
            for table in (features, previous)
        )
        rebinned = [name for name in {*then, *since} if then.get(name) != since.get(name)]
        compared["baseline", first.snapshot] = features[~features["feature"].isin(rebinned)]
    return compared


def _features(month: Month) -> pd.DataFrame:
    try:
        return published.FEATURES.read(month.files["features.csv"])
    except (KeyError, ValueError) as error:
        raise InputError(
            f"reports/{month.snapshot}/features.csv is missing or was edited. "
            "Restore it from version control."
        ) from error
