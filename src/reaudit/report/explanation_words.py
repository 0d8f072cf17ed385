"""What stands beside a finding on a gap: its medians, its drivers, and the files to review."""

import pandas as pd

from reaudit.base.matching import counted
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disclosure.cells import ROUNDED
from reaudit.disparity.drivers import TAKEN_AS_CODES
from reaudit.disparity.findings import STATUSES
from reaudit.disparity.regression_figures import ODDS_RATIO, REGRESSION_GAP
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.month import MonthAudit
from reaudit.report.context import Context
from reaudit.report.finding_words import finding_sentence, how_sure
from reaudit.report.page import count, is_defined, number, percent
from reaudit.report.words import listed, named

STRONG_PROXY_AUC = 0.75
_MAX_TOLD = 2
"""Amounts on the first screen. The page has the rest."""


def of_group(table: pd.DataFrame, row: Row) -> pd.DataFrame:
    """A table's rows for a finding's subject, group and stratum."""
    key = ["subject", "attribute", "group"]
    own = table[(table[key] == [row[name] for name in key]).all(axis=1)]
    return (
        own[own["stratum"] == row["stratum"]]
        if "stratum" in own
        else own[: 0 if row["stratum"] else None]
    )


def _figure(measured: Measured, row: Row, metric: str) -> Row | None:
    own = of_group(measured.groups, row)
    own = own[(own["metric"] == metric) & (own["reference"] == row["reference"])]
    return next(iter(own.to_dict("records")), None)


def gravest_by_subject(statuses: list[Row], metric: str, context: Context) -> list[Row]:
    """Of two with one status, the group that had a test of its own comes before the reference."""

    def rank(row: Row) -> tuple[bool, int, bool]:
        return not row["open_since"], STATUSES.index(row["status"]), not is_defined(row["p_breach"])

    found: dict[str, Row] = {}
    for row in sorted(statuses, key=rank):
        is_shown = row["status"] != "not_assessable" and context.shows_finding(row)
        if row["metric"] == metric and is_shown:
            found.setdefault(row["subject"], row)
    return list(found.values())


def amounts(statuses: list[Row], month: MonthAudit, measured: Measured, context: Context) -> str:
    sentences = []
    for row in gravest_by_subject(statuses, MEAN_GAP, context)[:_MAX_TOLD]:
        sentences += [finding_sentence(row, month, context), how_sure(row, month, context)]
        own = of_group(measured.amount_sums, row)
        if refused := own["refused"].sum():
            sentences.append(
                f"The mean leaves out {count(refused)} of that group in {context.snapshot}, who "
                f"were not favoured and have no {row['subject']}."
            )
        if (
            (middle := _figure(measured, row, "median_gap"))
            and is_defined(middle["value"])
            and context.shows(middle["n"])
        ):
            gap = context.figure(middle, middle["value"])
            sentences.append(f"The gap in medians is {gap} in {context.snapshot}.")
    if sentences and rounded_amounts(measured):
        sentences.append(
            "The means are rounded, so that no small group's amount can be worked out."
        )
    return " ".join(sentences)


def rounded_amounts(measured: Measured) -> list[str]:
    groups = measured.groups
    return list(
        groups.loc[(groups["metric"] == "mean") & (groups["note"] == ROUNDED), "subject"].unique()
    )


def like_for_like(
    statuses: list[Row], month: MonthAudit, measured: Measured, context: Context
) -> str:
    """The most serious rate and the most serious amount. Stages mostly repeat the whole."""
    sentences, told = list[str](), dict[bool, Row]()
    for row in gravest_by_subject(statuses, LIKE_FOR_LIKE_GAP, context):
        told.setdefault(row["subject"] in context.params.columns.measured_amounts, row)
    for position, row in enumerate(told.values()):
        sentences += [
            finding_sentence(row, month, context),
            how_sure(row, month, context),
            *(explanation(row, measured, context) if position == 0 else []),
            *(said for said in cautions(row, measured, context) if said not in sentences),
        ]
        raw = [r for r in statuses if r["open_since"] and r["metric"] != row["metric"]]
        is_explained = row["status"] == "cleared" or not row["real_gap"]
        if raw and is_explained and not row["open_since"] and len(of_group(pd.DataFrame(raw), row)):
            sentences.append("An explanation does not close the finding on the raw gap.")
    return " ".join(sentences)


def code_questions(measured: Measured) -> list[str]:
    names = measured.drivers.loc[measured.drivers["note"] == TAKEN_AS_CODES, "control"].unique()
    return [
        f"Is {name} a code? Its numbers look like codes, so it was used as categories. Settle that "
        f"with ingest.types: {{{name}: category}} or {{{name}: number}}."
        for name in names
    ]


def raw_gap(row: Row, measured: Measured, context: Context, whose: str = "") -> list[str]:
    """This month's raw gap, and the control that explains most of it."""
    parts, subject = of_group(measured.drivers, row), row["subject"]
    parts = parts[parts["reference"] == row["reference"]].to_dict("records")
    if not parts:
        return []
    raw, *controls = (part for part in parts if part["part"] in ("raw", "control"))
    main = max(controls, key=lambda part: part["value"] * raw["value"])
    driver = "no control accounts for any of it"
    if main["value"] * raw["value"] > 0:
        driver = f"of the controls, {main['control']} accounts for the most, "
        driver += context.gap(subject, main["value"])
    amount = context.params.columns.measured_amounts.get(subject)
    in_logs = " in geometric means" if amount and amount.scale == "log" else ""
    gap = context.gap(subject, raw["value"])
    if whose and in_logs:
        in_logs = f",{in_logs},"
    return [f"In {context.snapshot} the raw gap{whose}{in_logs} is {gap}; {driver}."]


def explanation(row: Row, measured: Measured, context: Context) -> list[str]:
    """The raw gap, and what the customary regression says."""
    if not (sentences := raw_gap(row, measured, context)):
        return []
    subject = row["subject"]
    usual, own = (_figure(measured, row, name) for name in (REGRESSION_GAP, LIKE_FOR_LIKE_GAP))
    if not (usual and own):
        return sentences
    if not is_defined(usual["value"]):
        return [*sentences, f"The customary regression gives no figure ({usual['note']})."]
    odds = _figure(measured, row, ODDS_RATIO)
    odds_ratio = f", an odds ratio of {number(odds['value'])}" if odds else ""
    sentences.append(
        f"The customary regression gives {context.gap(subject, usual['value'])}{odds_ratio}."
    )
    if not (
        context.gap(subject, own["value"]) == context.gap(subject, usual["value"])
        or own["low"] <= usual["value"] <= own["high"]
        or usual["low"] <= own["value"] <= usual["high"]
    ):
        sentences.append(
            "The two disagree. A regression misreads hard limits and interactions, and weights "
            "people differently, so no finding rests on it."
        )
    return sentences


def cautions(row: Row, measured: Measured, context: Context) -> list[str]:
    """Whom this month's comparison leaves out, and controls that could hide a gap."""
    if (gaps := of_group(measured.like_for_like, row)).empty:
        # The fit is stored under the other group.
        group, row = row["group"], row | {"group": row["reference"]}
        gaps = (
            of_group(measured.like_for_like, row)
            .query("reference == @group")
            .dropna(subset="reverse_n")
        )
        unmatched = gaps["reference_n"] - gaps["reverse_n"]
        gaps = gaps.assign(group=group, n=gaps["reverse_n"], unmatched=unmatched, unmatched_by="")
    sentences, parts = [], of_group(measured.drivers, row)
    for gap in gaps.to_dict("records"):
        everyone = gap["n"] + gap["unmatched"]
        if gap["sampled_from"]:
            sentences.append(
                f"Like for like, {context.snapshot} is judged on a sample of its "
                f"{count(gap['sampled_from'])} rows."
            )
        if gap["unmatched"]:
            by = f", most often by {gap['unmatched_by']}" if gap["unmatched_by"] else ""
            sentences.append(
                f"In {context.snapshot}, {count(gap['unmatched'])} of the {count(everyone)} in the "
                f"group {named(gap, 'group')} ({percent(gap['unmatched'] / everyone)}) had nobody "
                f"comparable{by}; the unexplained gap does not speak for them."
            )
    if len(proxies := parts[parts["proxy_auc"] >= STRONG_PROXY_AUC]):
        names = listed(
            f"{r['control']} (AUC {number(r['proxy_auc'])})" for r in proxies.to_dict("records")
        )
        verb = "is itself a strong proxy" if len(proxies) == 1 else "are themselves strong proxies"
        sentences.append(
            f"Of the controls, {names} {verb} for {row['attribute']}, which can hide a gap."
        )
    if len(blank := parts[parts["blank"] > 0]):
        names = listed(
            f"{r['control']} in {counted(r['blank'], 'row')}" for r in blank.to_dict("records")
        )
        sentences.append(f"Blank controls count as a value of their own: {names}.")
    return sentences


def files_to_review(measured: Measured, context: Context) -> str:
    if not (files := measured.pairs["row"].nunique()):
        return ""
    people = counted(files, "person who was", "people who were")
    refused = context.refused if context.params.columns.deployed else context.undeserving
    return (
        f"The full audit lists {people} {refused}, though the reference group's rule would "
        f"probably have favoured them, beside people who were no better on the controls and were "
        f"{context.audited}. That list, pairs.csv, is never published, and proves nothing alone."
    )
