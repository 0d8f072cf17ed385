"""The model card that goes with an export, in Markdown."""

import re

import numpy as np

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.exported import Exported
from reaudit.alternatives.points_table import POINTS
from reaudit.alternatives.sql import SQL
from reaudit.alternatives.standalone import SNIPPET
from reaudit.base.tables import Row
from reaudit.learning.classifiers.on_representations import UNCONSTRAINED
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import REPRESENTATIONS
from reaudit.report.charts.frontier import title_of
from reaudit.report.context import Context
from reaudit.report.sentences import features
from reaudit.report.sentences.alternatives import search_result, use_of_estimates, widened_words
from reaudit.report.sentences.text import is_defined, number, percent
from reaudit.settings.params import Params
from reaudit.stats.proportions import divide
from reaudit.stats.swap_sets import MULTIPLES

_ACCESS = {
    "blind": "It is given no protected column, though it still leans on columns that go with one.",
    "inferred": "It is given no protected column, but estimates the group from the others. "
    "Some reviewers treat that as using it.",
    "aware": "It reads a protected column. Deciding on one is widely unlawful.",
}
_MODEL_FIGURES = {
    "auc": "AUC",
    "ks": "KS",
    "bad_rate": "Bad rate: unfavourable outcomes among the favoured",
    "accuracy": "Accuracy",
    "approval_rate": "Share favoured",
    "impact_ratio": "Impact ratio: lowest group's rate over the highest's",
    "ddp": "DDP: sum of the groups' distances from the overall rate",
    "deo": "DEO: DDP within each true outcome, summed",
}
_REPRESENTATION_FIGURES = {
    "mse": "Reconstruction error",
    "linear_probe_auc": "AUC of a linear probe for the group (0.5 is chance)",
    "boosted_probe_auc": "AUC of a boosted-tree probe",
    "certified_bound": "Certified bound on the parity gap of any model that sees only this output",
}

_WITHOUT_REAUDIT = [
    "- `--reasons 4` adds the columns that count most against each person who is refused.",
    "",
    "With only LightGBM and pandas, this function gives the same decisions. It raises ValueError "
    "for a cell that it cannot read in the same way, such as $1,200.",
    "",
    f"```python\n{SNIPPET}```",
]
_WITH_SQL = [
    f"- In `{POINTS}`, a number earns `points`, plus `per_unit` for each unit above `from`.",
    f"- `{SQL}` applies the table in a database. A row with no score gets no decision.",
]


def of_model(exported: Exported, row: Row, found: Alternatives, params: Params) -> str:
    assert found.baseline is not None
    standing = "**The audit did not recommend this model.**"
    if found.proposed and all(row[key] == found.proposed[key] for key in ("model", "setting")):
        standing = (
            "The audit recommended this model."
            if row["recommended"]
            else "**The audit proposed this model for a trial only.**"
        ) + f" {_text(search_result(found, Context('', params)))}"
    if names := row["reversed_features"]:
        standing += f" **It {_text(features.reversal(names.split('; ')))}.**"
    table = [
        f"| {words} | {_estimate(row, name)} | {_estimate(found.baseline, name)} |"
        for name, words in _MODEL_FIGURES.items()
    ]
    baseline = title_of(found.baseline["model"])
    return _card(
        exported,
        title_of(exported.fit.method),
        f"{_purpose(exported, params)} {standing}",
        [
            f"On {row['n']:,} test rows, with {found.goal.level:.0%} confidence intervals.",
            "",
            f"| figure | this model | baseline: {baseline} |",
            "|---|---|---|",
            *table,
            *_swaps(row, found),
            *_every_feature(row, found),
            *_every_group(row, found, params),
        ],
        row["note"],
        "predict",
    )


def _purpose(exported: Exported, params: Params) -> str:
    if table := exported.points_table:
        score = "the log-odds of " * table.scale.in_log_odds + _text(table.score)
        side = "at least" if table.scale.sign > 0 else "at most"
        return (
            f"It adds the points in `{POINTS}` to {score}, and decides favourably (1) where the "
            f"total is {side} {table.threshold:.12g}."
        )
    assert params.columns.label is not None
    return (
        f"It predicts that {_text(params.columns.label.rule)}, and decides favourably (1) from a "
        f"score of {exported.fit.threshold:.6g}."
    )


def _swaps(row: Row, found: Alternatives) -> list[str]:
    text = (
        f"It swaps in {row['swapped_in']:,.0f} of these people, and {row['swapped_out']:,.0f} out."
    )
    if is_defined(row["break_even"]):
        text += (
            " Those swapped in have no outcome, so the bad rate is a range, which allows for "
            f"{MULTIPLES[0]:g} to {MULTIPLES[1]:g} times their predicted risk. It equals the "
            f"baseline's at a multiple of {_estimate(row, 'break_even', 1)}."
        )
    return ["", text]


def _every_feature(row: Row, found: Alternatives) -> list[str]:
    lines = (
        f"| {_text(effect['feature'])} | {_text(features.change_of(effect))} "
        f"| {features.points(effect['change'])} | {features.points(effect['plain_change'])} "
        f"| {features.FAULTS[effect['fault']]} |"
        for effect in found.effects_in(row)
    )
    source = "The plain model was trained with no fairness term."
    if row["model"] == "adjusted_score" and found.explained is not None:
        source = (
            "The effects on your score are estimated without access to its model. The features "
            f"explain {percent(found.explained)} of its variance."
        )
    return [
        *("", "## Every feature", ""),
        "Each row gives the change in the share favoured, in percentage points, when one feature "
        "is changed for the same people. It shows the largest effect, or the worst reversal. "
        + source,
        "",
        f"| feature | change | this model | {features.compared_with(row)} | fault |",
        "|---" * 5 + "|",
        *lines,
    ]


def _use_of_groups(fit: Fitted, kind: str) -> str:
    """Whether group membership was used in training, or only in choosing."""
    if fit.method == "boosted_without_proxies":
        return "was used in training, to decide which features to drop, and in choosing the model"
    if fit.form == "points":
        return "was used in training, to decide how much to take out, and in choosing the model"
    if kind == "representation":
        is_used = fit.access != "blind" or fit.method not in UNCONSTRAINED
        return "was used in training" if is_used else "was not used in training"
    if fit.criterion or fit.access != "blind":
        return "was used in training, and in choosing the model"
    return "was not used in training, but only in choosing among models"


def _every_group(row: Row, found: Alternatives, params: Params) -> list[str]:
    """Both ratios are to the baseline's reference, so that they can be compared."""
    assert found.baseline is not None
    before, after = (
        found.model_groups[
            (found.model_groups["subject"] == model["model"])
            & (found.model_groups["setting"] == model["setting"])
        ].set_index(["metric", "attribute", "group"])
        for model in (found.baseline, row)
    )
    lines, hidden = [], 0
    for (_, attribute, group), rate in after.loc[["favourable_rate"]].iterrows():
        is_withheld = attribute in found.estimated and not is_defined(rate["value"])
        if rate["n"] < params.report.suppress_below or is_withheld:
            hidden += 1
            continue
        reference = before["reference"].get(("impact_ratio", attribute, group)) or group
        rates, theirs = (
            np.array(
                [side["value"]["favourable_rate", attribute, name] for side in (before, after)]
            )
            for name in (group, reference)
        )
        ratios = " → ".join(map(number, divide(rates, theirs))) + f" to {_text(reference)}"
        lines.append(
            f"| {_text(attribute)} | {_text(group)} | {rate['n']:,} | {percent(rates[0], 1)} "
            f"| {percent(rates[1], 1)} | {'' if group == reference else ratios} |"
        )
    verdict = "No group's gap widens significantly."
    if row["widens"]:
        verdict = f"**It {_text(widened_words(row['widens'], limit=1000))}.**"
    if found.goal.criterion != "demographic_parity":
        verdict += f" Under this goal, groups of {_text(found.attribute)} are not tested for that."
    estimated = [name for name in found.estimated if name in params.columns.protected]
    return [
        *("", "## Every group", ""),
        f"{verdict} Groups with under {found.goal.min_group_size} test rows are not tested."
        + (f" Groups too small to show: {hidden}." if hidden else ""),
        *(
            f"{_text(use_of_estimates(name))} Their numbers of rows are estimates, and the minimum "
            "applies to their effective sample size."
            for name in estimated
        ),
        "",
        "| attribute | group | test rows | favoured by the baseline | by this model | ratio |",
        "|---" * 6 + "|",
        *lines,
    ]


def of_representation(exported: Exported, row: Row) -> str:
    table = [
        f"| {words} | {number(row[name], 3)} |" for name, words in _REPRESENTATION_FIGURES.items()
    ]
    return _card(
        exported,
        REPRESENTATIONS[exported.fit.method].title,
        "It replaces each row by a few numbers. A probe that fails is no proof that the group is "
        "hidden; only a certified bound is, and it is void once other columns are joined on.",
        ["On test rows.", "", "| figure | value |", "|---|---|", *table],
        row["note"],
        "transform",
    )


def _card(
    exported: Exported, title: str, purpose: str, figures: list[str], note: str, command: str
) -> str:
    fit, manifest = exported.fit, exported.manifest
    attribute = "estimated " * manifest.preparation.is_estimated + manifest.preparation.attribute
    lines = [
        f"# {title}" + (f" ({_text(fit.setting)})" if fit.setting else ""),
        "",
        purpose,
        *(["", f"**Not fit for use: {fit.flaw}.**"] if fit.flaw else []),
        "",
        "## Use",
        "",
        f"    reaudit {command} THIS_FOLDER FILE --out RESULT.csv",
        "",
        f"- Inputs: {_text(', '.join(exported.inputs))}.",
        f"- Access: {fit.access}. {_ACCESS[fit.access]}",
        f"- Group membership {_use_of_groups(fit, manifest.kind)}.",
        "- A missing number is read as those in training were, or else as their median. An unseen "
        "category is treated as a rare one.",
        *(_WITHOUT_REAUDIT if exported.stands_alone else []),
        *(_WITH_SQL if manifest.score else []),
        "",
        f"## Figures, by {_text(attribute)}",
        "",
        *([f"Note: {_text(note)}.", ""] if note else []),
        *figures,
        "",
        "## Limits",
        "",
        "- The figures hold for people like those in the training data. Measure them again as new "
        "data arrives.",
        "- Protected attributes that params do not name were not measured.",
        "- Bias in the recorded outcomes carries over.",
        "- The files hold no rows, but they do hold category names and values learnt from them.",
        "",
        "## Origin",
        "",
        f"Export format {manifest.format}, written by reaudit {manifest.reaudit_version}. "
        "Trained on:",
        "",
        *(f"- {_text(name)}, SHA-256 {sha256}" for name, sha256 in manifest.trained_on.items()),
    ]
    return "\n".join(lines) + "\n"


def _estimate(row: Row, name: str, digits: int = 3) -> str:
    value, low, high = (number(row.get(name + suffix), digits) for suffix in ("", "_low", "_high"))
    if not is_defined(row[name]):
        return f"{low} to {high}" if is_defined(row.get(f"{name}_high")) else "undefined"
    return f"{value} ({low} to {high})" if f"{name}_low" in row else value


def _text(words: str) -> str:
    """Keeps the user's names from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(words.split()))
