"""How often the monthly rule errs, on COMPAS's fifteen comparable months.

False alarms: decisions are shuffled among the people of each month. Power: decisions are drawn
anew, with one group at a planted ratio. Coverage: outcomes are drawn from known rates at the
real group sizes.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.outcomes import DECISION
from reaudit.disparity.comparisons import comparisons
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.disparity.counts_table import counts_table
from reaudit.disparity.evidence.period import Period
from reaudit.disparity.findings import findings_table
from reaudit.disparity.judging import judge
from reaudit.disparity.measures import measures_of
from reaudit.disparity.parity import summed_gaps
from reaudit.disparity.tally import tally_part
from reaudit.monitoring.change import changes_table, tracks
from reaudit.monitoring.sequential import sequential_findings
from reaudit.monitoring.timeline import Timeline
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from reaudit.settings.params import Params
from reaudit.stats.proportions import Proportion, gap_interval, rate_interval, ratio_interval

REFERENCE, WRONGED, PLANTED = "Caucasian", "African-American", 0.64
RACE = {"race": {"reference": REFERENCE}}
SEX_AND_AGE = {"sex": {"reference": "Male"}, "age": {"bins": [25, 46], "reference": "25 to 45"}}
POLICIES: dict[str, dict] = {
    "race": {"protected": RACE},
    "race, sex, age, race × sex": {
        "protected": RACE | SEX_AND_AGE,
        "intersections": [["race", "sex"]],
    },
}
Months = list[pa.Table]
Trials = Iterator[tuple[str, float]]


def read_months(data: Path, params: Params) -> Months:
    rows = pd.read_csv(data / "compas" / "compas-scores-two-years.csv")
    month = rows["compas_screening_date"].str[:7]
    rows = rows[rows["days_b_screening_arrest"].between(-30, 30) & (month <= "2014-03")]
    return [
        pa.concat_tables(SnapshotReader(frame, params.columns, params.ingest, features=False))
        for _, frame in rows.groupby(month)
    ]


def counts_of(month: pa.Table, params: Params) -> Counts:
    return Counts.from_table(counts_table(tally_part(month), params.columns, {}))


def findings_of(period: Period, params: Params) -> pd.DataFrame:
    family = list(comparisons(period, params.columns, params.policy))
    return findings_table(judge(family, params.columns, params.policy).findings)


def timelines(months: Months, decisions: list[np.ndarray], params: Params) -> Iterator[Timeline]:
    """The timeline as each month's audit would see it."""
    periods = []
    for index, (month, decided) in enumerate(zip(months, decisions, strict=True)):
        groups = month.select([n for n in month.column_names if n.startswith(schema.GROUP)])
        table = groups.append_column(schema.DECISION, pa.array(decided.astype(np.int8)))
        periods.append(Period([str(index)], counts_of(table, params)))
        yield Timeline(list(periods))


def false_alarms(months: Months, params: Params, random: np.random.Generator) -> Trials:
    shuffled = [random.permutation(month[schema.DECISION].to_numpy()) for month in months]
    breaches = []
    for timeline in timelines(months, shuffled, params):
        periods = filter(None, (timeline.pooled(1), timeline.pooled(3)))
        statuses = {s for p in periods for s in findings_of(p, params)["status"]}
        lasting = sequential_findings(
            timeline.independent(), params.columns, params.policy, opened={}, closed={}
        )
        statuses |= {finding.status for finding in lasting}
        breaches.append("breach" in statuses)
        yield "Shuffled: months with a breach, alone or pooled", breaches[-1]
        yield "Shuffled: months with a breach or a warning", bool(statuses & {"breach", "warning"})
        if len(timeline.months) > 1:
            measures = measures_of(params.columns, params.policy)
            found = tracks(timeline, measures, params.columns, params.policy)
            changes = changes_table(timeline, found, params.policy, params.monitor)
            yield "Shuffled: months with a change called", changes["changed"].any()
        if len(breaches) >= 12:
            yield "Shuffled: years with a breach", any(breaches[-12:])


def power(months: Months, params: Params, random: np.random.Generator) -> Trials:
    """All but the wronged group have the reference group's real rate."""
    races = [np.array(month[schema.GROUP + "race"].to_pylist()) for month in months]
    decided = np.concatenate([month[schema.DECISION].to_numpy() for month in months])
    rate = decided[np.concatenate(races) == REFERENCE].mean()
    drawn = [random.random(len(r)) < rate * np.where(r == WRONGED, PLANTED, 1) for r in races]
    for timeline in timelines(months, drawn, params):
        if period := timeline.pooled(3):
            findings = findings_of(period, params)
            status = findings.loc[findings["group"] == WRONGED, "status"].item()
            yield f"Planted {PLANTED}: three-month windows in breach", status == "breach"


def coverage(months: Months, params: Params, random: np.random.Generator) -> Trials:
    """Over every race group, however small."""
    for month in months:
        race = counts_of(month, params).overall["race"]
        sizes = race.share(DECISION).rows.astype(int)
        others = np.array(race.groups) != REFERENCE
        for world, planted in (("no disparity", 1), (f"planted {PLANTED}", PLANTED)):
            true = 0.67 * np.where(np.array(race.groups) == WRONGED, planted, 1)
            share = Proportion.of_counts(random.binomial(sizes, true, (5, len(sizes))), sizes)
            pair = (share[:, others], share[:, ~others], 0.95)
            ddp = np.abs(true - true @ sizes / sizes.sum()).sum().round(12)
            for name, (_, low, high), truth in (
                ("rate", rate_interval(share, 0.95), true),
                ("gap", gap_interval(*pair), true[others] - 0.67),
                ("ratio", ratio_interval(*pair), true[others] / 0.67),
                ("DDP", np.array([_ddp(race, hits, sizes) for hits in share.hits]).T, ddp),
            ):
                yield f"Coverage of the {name}, {world}", np.mean((low <= truth) & (truth <= high))


def _ddp(race: GroupCounts, hits: np.ndarray, sizes: np.ndarray) -> tuple[float, float, float]:
    sums = np.zeros_like(race.sums)
    sums[:, 2, 1], sums[:, 2, 0] = hits[:, None], (sizes - hits)[:, None]
    return summed_gaps(replace(race, sums=sums), [DECISION], 0.95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=100)
    arguments = parser.parse_args()
    trials: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for policy, roles in POLICIES.items():
        columns = {"decision": {"name": "decile_score", "below": 5}, **roles}
        params = parse_params({"columns": columns}, source=policy)
        months, random = read_months(arguments.data, params), np.random.default_rng(0)
        for experiment in (false_alarms, power, coverage)[: 3 if policy == "race" else 2]:
            for _ in range(arguments.repeats):
                for figure, outcome in experiment(months, params, random):
                    trials[figure][policy].append(outcome)
    print(f"| {arguments.repeats} repeats | {' | '.join(POLICIES)} |\n|---|---|---|")
    for figure, outcomes in trials.items():
        shares = [f"{np.mean(outcomes[p]):.1%}" if p in outcomes else "" for p in POLICIES]
        print(f"| {figure} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
