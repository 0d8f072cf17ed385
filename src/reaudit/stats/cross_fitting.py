"""An outcome as the controls predict it, out of fold: small boosted trees, blended with a line."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from reaudit.stats.controls import Controls
from reaudit.stats.regression import coefficients

FOLDS = 5
_MAX_EXPLAINED_ROWS = 4_000
_RIDGE = 1.0


@dataclass(frozen=True)
class CrossFit:
    controls: Controls
    fold: np.ndarray
    is_binary: bool
    trees: list[Any]
    lines: list[np.ndarray]
    trees_share: float
    """In the blend: whatever predicts best. With few rows it is mostly the line."""
    predicted: np.ndarray
    """For every row, by models that saw none of its fold."""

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
        design, weight = controls.linear[0], weight / weight[among].mean()
        both, trees, lines = np.zeros((2, len(outcome))), [], []
        for held_out in (fold == index for index in range(FOLDS)):
            rows = among & ~held_out
            rows = rows if rows.any() else among
            trees.append(_boosted(controls[rows], outcome[rows], weight[rows]))
            ridge = _RIDGE if is_binary else _RIDGE / 100
            lines.append(
                coefficients(
                    design[rows], outcome[rows], weight[rows], is_logit=is_binary, ridge=ridge
                )
            )
            if held_out.any():
                line = design[held_out] @ lines[-1]
                both[0, held_out] = trees[-1].predict(controls.values[held_out], num_threads=1)
                both[1, held_out] = expit(line) if is_binary else line
        both = np.clip(both, 0, 1) if is_binary else both
        apart, left = (both[0] - both[1])[among], (outcome - both[1])[among]
        spread = weight[among] @ apart**2
        share = float(np.clip(weight[among] @ (apart * left) / spread, 0, 1)) if spread else 0.0
        return cls(controls, fold, is_binary, trees, lines, share, [share, 1 - share] @ both)

    def parts(self, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Each control's mean part in these rows' predictions: Shapley values, for the trees."""
        picked = np.flatnonzero(rows)[:: rows.sum() // _MAX_EXPLAINED_ROWS + 1]
        design, owners = self.controls.linear
        by_control = owners[:, None] == np.arange(self.controls.values.shape[1])
        total = np.zeros(by_control.shape[1])
        for index, (trees, line) in enumerate(zip(self.trees, self.lines, strict=True)):
            if not len(own := picked[self.fold[picked] == index]):
                continue
            of_trees = trees.predict(self.controls.values[own], pred_contrib=True, num_threads=1)
            of_line = (design[own] * line) @ by_control
            if self.is_binary:
                # The logit's parts are scaled to the change in chance that they make together.
                moved = np.where(np.abs(of_line.sum(axis=1)) < 1e-6, 1e-6, of_line.sum(axis=1))
                of_line *= ((expit(line[0] + moved) - expit(line[0])) / moved)[:, None]
            blend = self.trees_share * of_trees[:, :-1] + (1 - self.trees_share) * of_line
            total += weight[own] @ blend
        return np.asarray(total / weight[picked].sum())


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
