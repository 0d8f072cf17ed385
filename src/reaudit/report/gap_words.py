"""Amounts, unexplained gaps and the files to review, in sentences."""

import pandas as pd

from reaudit.base.matching import counted
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disparity.regression_figures import ODDS_RATIO, REGRESSION_GAP
from reaudit.disparity.snapshot import Measured
from reaudit.report.context import Context
from reaudit.report.page import count, is_defined, number, percent, significant
from reaudit.report.words import listed, named, who

STRONG_PROXY_AUC = 0.75
_MAX_TOLD = 2
"""Amounts on the first screen. The page has the rest."""


def of_group(table: pd.DataFrame, row: Row) -> pd.DataFrame:
    """A table's rows for a finding's subject and group, over all strata."""
    key = ["subject", "attribute", "group"]
    own = table[(table[key] == [row[name] for name in key]).all(axis=1)]
    return own[own["stratum"] == ""] if "stratum" in own else own


def _figure(measured: Measured, row: Row, metric: str) -> Row | None:
    own = of_group(measured.groups, row)
    own = own[(own["metric"] == metric) & (own["reference"] == row["reference"])]
    return next(iter(own.to_dict("records")), None)


def gravest_by_subject(statuses: list[Row], metric: str, context: Context) -> list[Row]:
    found: dict[str, Row] = {}
    for row in sorted(statuses, key=lambda row: row["status"] == "not_assessable"):
        is_shown = row["status"] == "not_assessable" or context.shows(
            min(row["n"], row["reference_n"])
        )
        if row["metric"] == metric and is_shown:
            found.setdefault(row["subject"], row)
    return list(found.values())


def _unassessed(row: Row, what: str) -> str:
    return f"{what} could not be judged by {row['attribute']}: {row['note']}."


def _limits(row: Row, context: Context) -> str:
    return f"limits {context.figure(row, row['low'])} to {context.figure(row, row['high'])}"


def _status(row: Row, context: Context) -> str:
    limit = context.figure(row, row["limit"])
    is_strict = row["subject"] not in context.params.columns.measured_amounts
    if row["withheld_by"]:
        return f"That is within the tolerance of {limit}, but there is {row['note']}."
    if row["status"] == "breach" and (is_strict or context.params.policy.breach == "significant"):
        return "That is more than chance: a confirmed breach."
    real = "That is more than chance, and" if row["real_gap"] else "That"
    return {
        "breach": f"That is surely past the tolerance of {limit}: a confirmed breach.",
        "warning": f"That is more than chance, and likely past the tolerance of {limit}.",
        "inconclusive": f"{real} may lie on either side of the tolerance of {limit}.",
        "cleared": f"{real} is surely within the tolerance of {limit}.",
    }[row["status"]]


def gap_sentence(row: Row, context: Context) -> str:
    """Without its full stop."""
    group, gap = who(row | {"subject": "", "metric": ""}), context.figure(row, row["value"])
    if row["metric"] == MEAN_GAP:
        return (
            f"{group}: the mean {row['subject']} in {row['period']} is {significant(row['rate'])}, "
            f"against {significant(row['reference_rate'])} for {named(row, 'reference')}, "
            f"a gap of {gap}"
        )
    return (
        f"{group}: among people alike on your controls, the unexplained gap in "
        f"{outcome_name(row['subject'], context)} is {gap} against {named(row, 'reference')} in "
        f"{row['period']}"
    )


def amounts(statuses: list[Row], measured: Measured, context: Context) -> str:
    sentences = []
    for row in gravest_by_subject(statuses, MEAN_GAP, context)[:_MAX_TOLD]:
        if row["status"] == "not_assessable":
            sentences.append(_unassessed(row, row["subject"]))
            continue
        sentences += [
            f"{gap_sentence(row, context)} ({_limits(row, context)}).",
            _status(row, context),
        ]
        if (middle := _figure(measured, row, "median_gap")) and context.shows(middle["n"]):
            gap = context.figure(middle, middle["value"])
            sentences.append(f"The gap in medians is {gap} in {context.snapshot}.")
    return " ".join(sentences)


def like_for_like(statuses: list[Row], measured: Measured, context: Context) -> str:
    """The gravest rate and the gravest amount. Stages mostly repeat the whole."""
    sentences, told = list[str](), dict[bool, Row]()
    for row in gravest_by_subject(statuses, LIKE_FOR_LIKE_GAP, context):
        told.setdefault(row["subject"] in context.params.columns.measured_amounts, row)
    for position, row in enumerate(told.values()):
        what = outcome_name(row["subject"], context)
        if row["status"] == "not_assessable":
            sentences.append(_unassessed(row, f"Like for like, {what}"))
            continue
        sentences += [
            f"{gap_sentence(row, context)} ({_limits(row, context)}).",
            _status(row, context),
            *(explanation(row, measured, context) if position == 0 else []),
            *(said for said in cautions(row, measured, context) if said not in sentences),
        ]
        raw = [r for r in statuses if r["open_since"] and r["metric"] != row["metric"]]
        if raw and not row["open_since"] and len(of_group(pd.DataFrame(raw), row)):
            sentences.append("An explanation does not close the finding on the raw gap.")
    return " ".join(sentences)


def outcome_name(subject: str, context: Context) -> str:
    if subject in context.params.columns.measured_amounts:
        return subject
    return f"the share who were {context.about(subject).audited}"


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
        own["low"] <= usual["value"] <= own["high"] or usual["low"] <= own["value"] <= usual["high"]
    ):
        sentences.append(
            "The two disagree. A regression misreads hard limits and interactions, so no finding "
            "rests on it."
        )
    return sentences


def cautions(row: Row, measured: Measured, context: Context) -> list[str]:
    """Whom this month's comparison leaves out, and controls that could hide a gap."""
    sentences, parts = [], of_group(measured.drivers, row)
    for gap in of_group(measured.like_for_like, row).to_dict("records"):
        everyone = gap["n"] + gap["unmatched"]
        if gap["sampled_from"]:
            sentences.append(
                f"Like for like, {context.snapshot} is judged on a sample of its "
                f"{count(gap['sampled_from'])} rows."
            )
        if gap["unmatched"]:
            by = f", most often by {gap['unmatched_by']}" if gap["unmatched_by"] else ""
            sentences.append(
                f"In {context.snapshot}, {count(gap['unmatched'])} of the group's "
                f"{count(everyone)} ({percent(gap['unmatched'] / everyone)}) had nobody "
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
