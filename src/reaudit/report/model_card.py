"""The model card that goes with an export, in Markdown."""

import re

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.exported import FORMAT, Exported
from reaudit.base.tables import Row
from reaudit.learning.representations.registry import REPRESENTATIONS
from reaudit.report.page import is_defined, number
from reaudit.report.search_words import search_sentence
from reaudit.report.titles import title_of
from reaudit.settings.params import Params

_ACCESS = {
    "blind": "It is given no protected column, though it still leans on columns that go with one.",
    "inferred": "It is given no protected column, but estimates the group from the others. "
    "Some reviewers treat that as using it.",
    "aware": "It reads a protected column. Deciding on one is widely unlawful.",
}
_MODEL_FIGURES = {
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


def of_model(exported: Exported, row: Row, found: Alternatives, params: Params) -> str:
    assert params.columns.label is not None and found.baseline is not None
    standing = (
        f"The audit recommended this model. {_text(search_sentence(found, params.policy))}"
        if row["recommended"]
        else "**The audit did not recommend this model.**"
    )
    table = [
        f"| {words} | {_estimate(row, name)} | {_estimate(found.baseline, name)} |"
        for name, words in _MODEL_FIGURES.items()
    ]
    baseline = title_of(found.baseline["model"])
    return _card(
        exported,
        title_of(exported.fit.method),
        f"It predicts that {_text(params.columns.label.rule)}, and decides favourably (1) from a "
        f"score of {exported.fit.threshold:.6g}. {standing}",
        [
            f"On {row['n']:,} test rows, with {found.goal.level:.0%} intervals.",
            "",
            f"| figure | this model | baseline: {baseline} |",
            "|---|---|---|",
            *table,
        ],
        row["note"],
        "predict",
    )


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
        "- A missing number is filled with the training median, and an unseen category is treated "
        "as a rare one.",
        "",
        f"## Figures, by {_text(manifest.preparation.attribute)}",
        "",
        *figures,
        *(["", f"Note: {_text(note)}."] if note else []),
        "",
        "## Limits",
        "",
        "- The figures hold for people like those in the training data. Measure them again as new "
        "data arrives.",
        "- No other protected attribute was treated. Bias in the recorded outcomes carries over.",
        "- The files hold no rows, but they do hold category names and values learnt from them.",
        "",
        "## Origin",
        "",
        f"Export format {FORMAT}, written by reaudit {manifest.reaudit_version}. Trained on:",
        "",
        *(f"- {_text(name)}, SHA-256 {sha256}" for name, sha256 in manifest.trained_on.items()),
    ]
    return "\n".join(lines) + "\n"


def _estimate(row: Row, name: str) -> str:
    value, low, high = (number(row[name + suffix], 3) for suffix in ("", "_low", "_high"))
    return f"{value} ({low} to {high})" if is_defined(row[name]) else "undefined"


def _text(words: str) -> str:
    """Keeps the user's names from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(words.split()))
