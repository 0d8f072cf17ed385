"""The rows of groups.csv that the customary regression gives. No finding rests on them."""

from collections.abc import Iterator

import numpy as np

from reaudit.base.matching import counted, listing
from reaudit.base.tables import Row
from reaudit.disparity.controlled import Controlled
from reaudit.stats.means import Mean
from reaudit.stats.regression import Regression, independent_columns

REGRESSION_GAP, ODDS_RATIO = "regression_gap", "regression_odds_ratio"
_MAX_GROUPS = 30
"""Smaller ones share a term, and get no figure."""
_DIVERGED = 30
"""A logit's coefficient with an error this large has no finite estimate."""


def regression_figures(case: Controlled, level: float, design_effect: float) -> Iterator[Row]:
    sizes, is_logit = np.bincount(case.group), case.amount is None
    if case.reference is None or len(sizes) < 2:
        return
    others = [int(g) for g in np.argsort(-sizes, kind="stable") if g != case.reference]
    own, lumped = others[:_MAX_GROUPS], others[_MAX_GROUPS:]
    linear, owners = case.controls.linear
    terms = [*(case.group == group for group in own), np.isin(case.group, lumped)]
    design = np.column_stack([linear, *terms])
    kept = independent_columns(design)
    position, is_term = np.cumsum(kept) - 1, np.arange(len(kept)) >= len(owners)
    fit = Regression.fit(design[:, kept], case.outcome, case.weight, is_logit=is_logit)
    notes = []
    if idle := [case.names[c] for c in dict.fromkeys(owners[~kept[: len(owners)]])]:
        notes.append(
            f"collinear: some or all of {listing(idle)} adds nothing to the other controls"
        )
    if fit.separated:
        notes.append(
            f"separation: the outcome of {counted(fit.separated, 'row')} follows for certain"
        )
    for column, group in enumerate(own, len(owners)):
        key = {
            "group": case.groups[group],
            "reference": case.groups[case.reference],
            "n": sizes[group],
        }
        at, problem = position[column], ""
        if not kept[column] or len(design) <= kept.sum():
            problem = "the controls alone tell who is in this group, so no gap can be measured"
        elif is_logit and not fit.coefficient(at).error < _DIVERGED:
            problem = "separation: the logit has no finite estimate for this group"
        figures = {REGRESSION_GAP: fit.coefficient(at)}
        if is_logit:
            effect = fit.marginal_effect(at, position[kept & is_term].tolist())
            figures = {REGRESSION_GAP: effect, ODDS_RATIO: fit.coefficient(at)}
        for metric, (value, error, size) in figures.items():
            row = key | {"metric": metric, "note": problem or "; ".join(notes)}
            if not problem:
                limits = Mean(value, error * np.sqrt(design_effect), size).interval(level)
                shown = np.exp(limits) if metric == ODDS_RATIO else limits
                row |= dict(zip(limits._fields, map(float, shown), strict=True))
            yield row
