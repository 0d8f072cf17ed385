"""What has changed since earlier months: ratios, features, and the cause of a moving gap."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.base.tables import from_csv
from reaudit.disparity.counts import audited_subject
from reaudit.monitoring import feature_bins
from reaudit.monitoring.attribution import attribution_table
from reaudit.monitoring.change import changes_table, history_table, tracks
from reaudit.monitoring.drift import drift_table
from reaudit.monitoring.timeline import Timeline
from reaudit.records.history import History, Month
from reaudit.settings.params import Params


def movement_tables(
    timeline: Timeline, history: History, parts: Iterable[pa.Table], rows: int, params: Params
) -> dict[str, pd.DataFrame]:
    """`parts` are this month's ingested rows, and `rows` is how many there are."""
    policy, monitor = params.policy, params.monitor
    earlier = _compared_features(history, monitor.baseline)
    binned = feature_bins.bin_features(
        parts,
        rows=rows,
        subject=audited_subject(params.columns),
        earlier=next(iter(earlier.values()), None),
        min_named=params.report.suppress_below,
        min_group=policy.min_group_size,
        seed=params.seed,
    )
    found = tracks(timeline, params.columns, policy)
    months = [month.name for month in timeline.months]
    return {
        "history": history_table(timeline, found, policy, monitor),
        "changes": changes_table(timeline, found, policy, monitor),
        "features": binned.table,
        "drift": drift_table(
            binned.table, earlier, level=policy.level, min_moved=monitor.min_drift
        ),
        "attribution": attribution_table(binned, earlier, found, months, policy.level),
    }


def _compared_features(
    history: History, baseline: str | None
) -> dict[tuple[str, str], pd.DataFrame]:
    """By role and snapshot. A baseline binned at other edges is left out for that feature."""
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
        table = from_csv(month.files["features.csv"], numbers=feature_bins.NUMBERS)
        return table[[*feature_bins.TEXTS, *feature_bins.NUMBERS]]
    except (KeyError, ValueError) as error:
        raise InputError(
            f"reports/{month.snapshot}/features.csv is missing or was edited. "
            "Restore it from version control."
        ) from error
