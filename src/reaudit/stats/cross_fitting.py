"""An outcome as the controls predict it, out of fold: boosted trees blended with regressions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from reaudit.stats.controls import Controls
from reaudit.stats.regression import coefficients

FOLDS = 5
_MAX_EXPLAINED_ROWS = 4_000
_RIDGE = 1.0
_EFFECT_RIDGE = {False: 0.01, True: 4.0}
"""On the effects of a wide control's values. A few yes-or-no outcomes tell less than amounts."""


@dataclass(frozen=True)
class _Line:
    """A regression for each fold, on one design."""

    design: np.ndarray
    owners: np.ndarray
    """[column, control]."""
    betas: list[np.ndarray]
    is_logit: bool

    def predict(self, rows: np.ndarray, fold: int) -> np.ndarray:
        line = self.design[rows] @ self.betas[fold]
        return np.asarray(expit(line) if self.is_logit else line)

    def parts(self, rows: np.ndarray, fold: int) -> np.ndarray:
        """[row, control]. A logit's are scaled to the change in chance that they make together."""
        beta = self.betas[fold]
        parts = (self.design[rows] * beta) @ self.owners
        if self.is_logit:
            moved = np.where(np.abs(parts.sum(axis=1)) < 1e-6, 1e-6, parts.sum(axis=1))
            parts *= ((expit(beta[0] + moved) - expit(beta[0])) / moved)[:, None]
        return np.asarray(parts)


@dataclass(frozen=True)
class _Trees:
    values: np.ndarray
    boosters: list[Any]

    def predict(self, rows: np.ndarray, fold: int) -> np.ndarray:
        return np.asarray(self.boosters[fold].predict(self.values[rows], num_threads=1))

    def parts(self, rows: np.ndarray, fold: int) -> np.ndarray:
        """Shapley values."""
        found = self.boosters[fold].predict(self.values[rows], pred_contrib=True, num_threads=1)
        return np.asarray(found[:, :-1])


@dataclass(frozen=True)
class CrossFit:
    fold: np.ndarray
    models: list[_Trees | _Line]
    """Trees, a curved regression and a straight one."""
    shares: np.ndarray
    """In the blend: whatever predicts best. With few rows it is mostly the regressions."""
    predicted: np.ndarray
    """For every row, by models that saw none of its fold, save in a wide control's effects."""

    @classmethod
    def of(
        cls,
        controls: Controls,
        outcome: np.ndarray,
        weight: np.ndarray,
        fold: np.ndarray,
        *,
        among: np.ndarray,
        is_binary: bool,
    ) -> Self:
        """It learns from the rows `among`."""
        weight = weight / weight[among].mean()
        controls = controls.encoded(outcome, weight, among, _EFFECT_RIDGE[is_binary])
        training = [among & (fold != index) for index in range(FOLDS)]
        training = [rows if rows.any() else among for rows in training]
        boosters = [_boosted(controls[rows], outcome[rows], weight[rows]) for rows in training]
        models: list[_Trees | _Line] = [_Trees(controls.values, boosters)]
        curved, owners = controls.curved(outcome, among)
        for width in (len(owners), len(controls.linear[1])):
            design, betas = curved[:, :width], list[np.ndarray]()
            for rows in training:
                start = betas[-1] if betas else None
                betas.append(
                    coefficients(
                        design[rows],
                        outcome[rows],
                        weight[rows],
                        is_logit=is_binary,
                        ridge=_RIDGE,
                        start=start,
                    )
                )
            models.append(_Line(design, owners[:width], betas, is_binary))
        each = np.zeros((len(models), len(outcome)))
        for index in np.unique(fold).tolist():
            each[:, fold == index] = [model.predict(fold == index, index) for model in models]
        each = np.clip(each, 0, 1) if is_binary else each
        shares = _best_blend(each[:, among], outcome[among], weight[among], is_binary=is_binary)
        return cls(fold, models, shares, shares @ each)

    def parts(self, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Each control's mean part in these rows' predictions."""
        picked, totals = np.flatnonzero(rows)[:: rows.sum() // _MAX_EXPLAINED_ROWS + 1], []
        for index in np.unique(self.fold[picked]).tolist():
            own = picked[self.fold[picked] == index]
            used = ((s, model) for s, model in zip(self.shares, self.models, strict=True) if s)
            totals += [share * weight[own] @ model.parts(own, index) for share, model in used]
        return np.asarray(np.sum(totals, axis=0) / weight[picked].sum())


def _best_blend(
    each: np.ndarray, outcome: np.ndarray, weight: np.ndarray, *, is_binary: bool
) -> np.ndarray:
    """In tenths. Chances are judged by log loss, which minds the extremes that the odds rest on."""

    def loss(shares: np.ndarray) -> float:
        blend = shares @ each
        if not is_binary:
            return float(weight @ (outcome - blend) ** 2)
        return float(-weight @ np.log(np.maximum(np.where(outcome == 1, blend, 1 - blend), 1e-4)))

    options = (np.array([a, b, 10 - a - b]) / 10 for a in range(11) for b in range(11 - a))
    return min(options, key=loss)


def _boosted(controls: Controls, outcome: np.ndarray, weight: np.ndarray) -> Any:
    """On squared error, so that the controls' parts add up in the outcome's own units."""
    import lightgbm

    rows = len(outcome)
    settings = {
        "objective": "l2",
        "learning_rate": 0.15,
        "num_leaves": 6 if rows < 1_000 else 8 if rows < 10_000 else 16,
        "min_data_in_leaf": int(np.clip(rows // 100, 5, 40)),
        "min_data_in_bin": 1,
        "max_bin": 511,
        "min_data_per_group": 10,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    categories = np.flatnonzero(controls.is_category).tolist()
    data = lightgbm.Dataset(controls.values, outcome, weight=weight, categorical_feature=categories)
    return lightgbm.train(settings, data, 40 if rows < 10_000 else 70)
