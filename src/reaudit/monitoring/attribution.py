"""Attributes a change in a gap to a change in the population or in how people are decided.

This is an Oaxaca-Blinder decomposition. A linear model of this month's outcome on the binned
features predicts each group's rate from its distribution over the bins, then and now. What the
change in distribution explains is the population's part. The rest is the decisions' part, which
also includes whatever the features omit.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.matching import group_key, match_key
from reaudit.disparity.evidence.base import Evidence
from reaudit.disparity.evidence.rates import Rates
from reaudit.monitoring.change import Track
from reaudit.monitoring.drift import Spreads, in_bins, shared_bins, spreads
from reaudit.monitoring.feature_bins import MISSING, Binned
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion, normal_quantile

_MAX_FEATURES = 20
_RIDGE = 1.0


@dataclass(frozen=True)
class _LinearModel:
    bins: dict[str, list[str]]
    coefficients: np.ndarray
    covariance: np.ndarray
    explained: np.ndarray
    """Each sampled person's outcome as their bins predict it."""
    residual: np.ndarray

    def mix(self, spread: Spreads, attribute: str, group: str) -> np.ndarray | None:
        keys = [(feature, attribute, group_key(group)) for feature in self.bins]
        if not all(key in spread and spread[key].total() for key in keys):
            return None
        return np.concatenate(
            [in_bins(spread[k], self.bins[k[0]]) / spread[k].total() for k in keys]
        )


def attribution_table(
    binned: Binned,
    earlier: Mapping[tuple[str, str], pd.DataFrame],
    found: list[Track],
    months: list[str],
    policy: Policy,
) -> pd.DataFrame:
    """The change in each group's gap to the reference, as `total`, `population`, `decisions`."""
    rows, sample = [], binned.sample
    now = spreads(binned.table, "weight")
    for (against, snapshot), features in earlier.items():
        then = spreads(features, "weight")
        for track in found:
            attribute = track.whole.attribute
            chances, recorded = binned.chances.get(attribute), sample.get(schema.GROUP + attribute)
            if snapshot not in months or (chances is None and recorded is None):
                continue
            groups = pd.get_dummies(recorded).to_numpy() if chances is None else chances
            model = _fit_model(sample, groups, track, then, now)
            if model is None:
                continue
            position = months.index(snapshot)
            shares = [_rates(track.series.months[at]) for at in (position, -1)]
            for index, key in track.others(shares[1].rows > 0):
                pair = [index, track.reference]
                names = [track.whole.groups[member] for member in pair]
                mixes = [model.mix(s, attribute, n) for s in (then, now) for n in names]
                # Everyone's outcome enters an estimated group's rate, and so does their noise.
                everyone = np.ones(len(sample), bool)
                members = [
                    everyone if recorded is None else (recorded == n).to_numpy() for n in names
                ]
                sides = Proportion.stack(share[pair] for share in shares)
                least = policy.min_group_size if sides.is_estimated.any() else 1
                if sides.support.min() < least:
                    continue
                if any(mix is None for mix in mixes) or min(map(np.sum, members)) < 2:
                    continue
                signs = np.array([-1, 1, 1, -1])
                shift = signs @ np.array(mixes)
                rates, sizes = sides.rate.ravel(), sides.size.ravel()
                sampling = np.fmax(rates * (1 - rates) / sizes, sides.least_variance.ravel()).sum()
                errors = sides.calibration_error.sum(axis=1)
                miscalibration = ((errors * np.diff(sides.rate).ravel()) ** 2).sum()
                total, population = signs @ rates, shift @ model.coefficients
                model_noise = shift @ model.covariance @ shift
                explained, residual = (
                    np.tile([values[member].var(ddof=1) for member in members], 2) @ (1 / sizes)
                    for values in (model.explained, model.residual)
                )
                for part, value, variance in (
                    ("total", total, sampling + miscalibration),
                    (
                        "population",
                        population,
                        explained + model_noise + (errors.max() * population) ** 2,
                    ),
                    ("decisions", total - population, residual + model_noise + miscalibration),
                ):
                    half = normal_quantile(policy.level) * np.sqrt(variance)
                    estimate = {"value": value, "low": value - half, "high": value + half}
                    about = {"against": against, "then": snapshot, "n": shares[1].rows[index]}
                    rows.append({**key, **about, "part": part, **estimate})
    return published.ATTRIBUTION.of(rows)


def _rates(evidence: Evidence) -> Proportion:
    assert isinstance(evidence, Rates)
    return evidence.sizes


def _fit_model(
    sample: pd.DataFrame, groups: np.ndarray, track: Track, then: Spreads, now: Spreads
) -> _LinearModel | None:
    """Fit a ridge regression on the most predictive features, and on `groups`, [row, column]."""
    outcome = sample[track.whole.measure.subject].to_numpy(float)
    features = [n.removeprefix(schema.FEATURE) for n in sample if n.startswith(schema.FEATURE)]
    features = [feature for feature in features if (feature, "", "") in then]
    if not features or len(set(outcome)) < 2:
        return None
    means = [
        sample.groupby(schema.FEATURE + f)[track.whole.measure.subject].transform("mean")
        for f in features
    ]
    telling = np.argsort([-mean.var() for mean in means], kind="stable")[:_MAX_FEATURES]
    bins, blocks = {}, []
    for feature in (features[index] for index in telling):
        bins[feature] = shared_bins(then[feature, "", ""], now[feature, "", ""])
        codes, names = pd.factorize(sample[schema.FEATURE + feature].replace("", MISSING))
        position = pd.Index(bins[feature]).get_indexer([match_key(name) for name in names])
        blocks.append(np.eye(len(bins[feature]) + 1)[position[codes]])
    width = sum(block.shape[1] for block in blocks)
    design = np.hstack([*blocks, groups])
    weight = sample[schema.WEIGHT].to_numpy() if schema.WEIGHT in sample else np.ones(len(sample))
    weighted = design * (weight / weight.mean())[:, None]
    inverse = np.linalg.inv(weighted.T @ design + _RIDGE * np.eye(design.shape[1]))
    centred = outcome - outcome.mean()
    coefficients = inverse @ (weighted.T @ centred)
    # Leave-one-out residuals: in a small month the fitted ones would understate the noise.
    residual = (centred - design @ coefficients) / (1 - ((design @ inverse) * weighted).sum(1))
    influence = (weighted * residual[:, None]) @ inverse[:, :width]
    explained = design[:, :width] @ coefficients[:width]
    return _LinearModel(bins, coefficients[:width], influence.T @ influence, explained, residual)
