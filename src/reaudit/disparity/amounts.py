"""Prices and pay: their sums by group, which pool over months, and their figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.metrics import MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disparity.attributes import attributes_of, reference_of
from reaudit.disparity.evidence.gaps import GAPS_FORMAT
from reaudit.disparity.evidence.means import SUMS, Means
from reaudit.disparity.exposure import distinct, fewest_alike, impersonal_median, people_behind
from reaudit.disparity.held_rows import PERSON_CODE
from reaudit.disparity.measures import gap_measures
from reaudit.disparity.outcome_rows import amount_rows, groups_of, strata_of
from reaudit.disparity.people import design_effect
from reaudit.settings.params import Params
from reaudit.settings.policy import Policy
from reaudit.stats.means import Mean, mean_sums, median, quartile_shares
from reaudit.stats.proportions import Estimate, Proportion, divide, rate_interval

SQUARED_SUMS = ["weight_squared", "total_by_weight", "squares_by_weight"]


class Amounts(NamedTuple):
    sums: pd.DataFrame
    figures: list[Row]
    """The rows for groups.csv."""
    exposure: list[Row]


def measure_amounts(rows: pd.DataFrame, params: Params) -> Amounts:
    """Compute each amount's sums and figures by group, overall and within each stratum."""
    columns, policy, cells, found = params.columns, params.policy, list[Row](), list[Row]()
    measures, exposure = gap_measures(columns, policy, MEAN_GAP), list[Row]()
    for outcome in amount_rows(rows, columns, params.ingest) if columns.amounts else ():
        measure, strata = measures[outcome.subject], {"": np.arange(len(rows))}
        for column in columns.strata:
            strata |= strata_of(rows, column)
        everyones = np.unique(outcome.values)
        if any(name.startswith(schema.GROUP) for name in rows):
            exposure.append(
                {"subject": outcome.subject, "people": fewest_alike(rows, outcome.values)}
            )
        people = rows.filter([schema.WEIGHT, PERSON_CODE])
        people = people.assign(value=outcome.values, is_eligible=outcome.is_eligible)
        for attribute, parts in attributes_of(columns).items():
            if (groups := groups_of(rows, parts)) is None:
                continue
            people["group"] = groups
            for stratum, positions in strata.items():
                key = {"subject": outcome.subject, "attribute": attribute, "stratum": stratum}
                own = people.iloc[positions].sort_values("value", kind="stable")
                sums = [key | cell for cell in _sums(own)]
                (means,) = Means.of(published.AMOUNT_SUMS.of(sums), measure, columns)
                reference = reference_of(
                    means, means.sizes, columns, policy.min_group_size, measure.sign
                )
                known = own.dropna(subset="value")
                figures = list(_figures(known, means, reference, policy))
                found += (key | row for row in [*figures, *(() if stratum else _absent(sums))])
                cells += [] if measure.obstacle else sums
                exposure += (cell | {"metric": MEAN_GAP} for cell in sums)
                medians = _medians(figures, known, everyones, params.report.suppress_below)
                exposure += (key | row for row in medians)
    return Amounts(published.AMOUNT_SUMS.of(cells), found, exposure)


def _medians(
    figures: list[Row], people: pd.DataFrame, everyones: np.ndarray, min_people: int
) -> Iterator[Row]:
    for row in figures:
        if row["metric"] == "median" and row["n"] >= min_people:
            own = people[people["group"] == row["group"]]
            yield row | impersonal_median(row, own, everyones, min_people)


def _sums(people: pd.DataFrame) -> Iterator[Row]:
    for group, everyone in people.groupby("group"):
        own, eligible = everyone.dropna(subset="value"), int(everyone["is_eligible"].sum())
        sums = mean_sums(own["value"].to_numpy(), own[schema.WEIGHT].to_numpy())
        row: Row = dict(zip(SUMS, sums, strict=True))
        persons = own[PERSON_CODE].to_numpy() if PERSON_CODE in own else None
        widening = design_effect(persons)
        yield (
            row
            | {name: row[name] * widening for name in SQUARED_SUMS}
            | {
                "group": group,
                "n": len(own),
                "people": distinct(len(own), persons),
                "recipients": people_behind(own["value"].to_numpy() != 0, persons),
                "blank": eligible - len(own),
                "refused": len(everyone) - eligible,
                "format": GAPS_FORMAT,
            }
        )


def _absent(sums: list[Row]) -> Iterator[Row]:
    """Count each group's rows that are excluded from the means, and say why."""
    for cell in sums:
        counted = [
            ("unknown_rows", cell["blank"], f"the {cell['subject']} is blank"),
            (
                "refused_rows",
                cell["refused"],
                f"they were not favoured, and have no {cell['subject']}",
            ),
        ]
        if not cell["group"]:
            counted = [("unknown_rows", cell["n"] + cell["blank"], "the group is not known")]
        for metric, rows, note in counted:
            if rows:
                figures = dict.fromkeys(("value", "low", "high", "n"), rows)
                yield figures | {"group": cell["group"], "metric": metric, "note": note}


def _figures(
    people: pd.DataFrame, means: Means, reference: int | None, policy: Policy
) -> Iterator[Row]:
    """Yield each group's mean, median, gaps and quartile shares. Sort `people` by amount first."""
    each = [Mean(*(part[0, index] for part in means.means)) for index in range(len(means.groups))]
    levels = [mean.interval(policy.level) for mean in each]
    rows = _with_gaps(("mean", MEAN_GAP), levels, each, means, reference, policy)
    if obstacle := means.measure.obstacle:
        yield from (row | {"low": np.nan, "high": np.nan, "note": obstacle} for row in rows)
        return
    yield from rows
    own = [people[people["group"] == group] for group in means.groups]
    found = [median(o["value"].to_numpy(), o[schema.WEIGHT].to_numpy(), policy.level) for o in own]
    levels, each = [level for level, _ in found], [mean for _, mean in found]
    yield from _with_gaps(("median", "median_gap"), levels, each, means, reference, policy)
    if not means.stratum:
        yield from _quartile_figures(people, means, policy)


def _with_gaps(
    names: tuple[str, str],
    levels: list[Estimate],
    each: list[Mean],
    means: Means,
    reference: int | None,
    policy: Policy,
) -> Iterator[Row]:
    measure = means.measure
    for index, group in enumerate(means.groups):
        if not (rows := means.sizes.rows[index]):
            continue
        yield {"group": group, "n": rows, "metric": names[0]} | _limits(levels[index])
        row = {"group": group, "n": rows, "metric": names[1]}
        if reference is None or not means.sizes.rows[reference]:
            yield row | {"note": "the reference group has no such rows"}
            continue
        row["reference"] = means.groups[reference]
        if index == reference:
            yield row | {"value": 0, "low": 0, "high": 0, "note": "the reference group"}
        else:
            gap = each[index].minus(each[reference], in_logs=measure.in_logs).interval(policy.level)
            yield row | _limits(Estimate(*np.array(list(map(measure.published, gap)))))


def _limits(estimate: Estimate) -> Row:
    row: Row = {name: float(value) for name, value in estimate._asdict().items()}
    return row | ({"note": "too few people to give limits"} if np.isnan(row["low"]) else {})


def _quartile_figures(people: pd.DataFrame, means: Means, policy: Policy) -> Iterator[Row]:
    """Each group's share of each quartile, lowest first, among people whose group is known."""
    people = people[people["group"].isin(means.groups)]
    weight = people[schema.WEIGHT].to_numpy()
    if not weight.sum():
        return
    position = pd.Index(means.groups).get_indexer(people["group"])
    size = weight.sum() ** 2 / (weight @ weight) / 4
    for quartile, inside in enumerate(quartile_shares(people["value"].to_numpy(), weight), 1):
        held = np.bincount(position, inside * weight, len(means.groups))
        shares = Proportion.of_counts(divide(held, held.sum()) * size, size)
        for group, rows, *limits in zip(
            means.groups, means.sizes.rows, *rate_interval(shares, policy.level), strict=True
        ):
            key = {"group": group, "metric": f"quartile_{quartile}_share", "n": rows}
            if rows:
                yield key | _limits(Estimate(*limits))
