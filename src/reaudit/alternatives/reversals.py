"""Tests every candidate for reversed features, by changing one feature at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from reaudit.base.tables import Row
from reaudit.learning import what_if
from reaudit.learning.classifiers import points
from reaudit.learning.classifiers.corrections import threshold_for
from reaudit.learning.classifiers.scoring import Scorer, score
from reaudit.learning.dataset import Dataset, Preparation, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.what_if import WhatIf

OPPOSITE, STRONGER, NO_BEARING = "opposite", "stronger", "no_bearing"
COLUMNS = ["model", "setting", "feature", "start", "end", "change", "plain_change", "fault"]
_UNLIMITED = 1e3
"""An adjusted score adds points to no feature, so only the direction of its effects is tested."""


@dataclass(frozen=True)
class FeatureTest:
    preparation: Preparation
    imagined: WhatIf
    plain: list[Fitted]
    """The models with no fairness term. A new model may do what any one of them does.

    Trees follow curves that a regression cannot, and a regression is steadier on a small sample.
    """
    has_bearing: np.ndarray
    stand_in: Fitted | None
    """How the deployed score responds to a change in a feature."""

    @classmethod
    def of(
        cls, dataset: Dataset, people: Rows, plain: list[Fitted], stand_in: Fitted | None, seed: int
    ) -> Self:
        preparation = dataset.preparation
        has_bearing = np.ones(len(preparation.names), bool)
        if plain:
            given = (
                partial(score, plain[0]),
                preparation.features,
                dataset.train,
                dataset.validation,
            )
            has_bearing = what_if.have_a_bearing(*given, seed)
        order = score(plain[0], people) if plain else people.deployed
        assert order is not None
        imagined = WhatIf.of(preparation, people, order).coarse
        return cls(preparation, imagined, plain, has_bearing, stand_in)

    def effects(self, fits: list[Fitted]) -> pd.DataFrame:
        """One row for each fit and feature: its worst fault, or else its largest effect.

        `change` is the move in the approval rate when everyone goes from `start` to `end`.
        """
        origins = dict(pair for fit in fits for pair in self._origins(fit).items())
        scorer, ones = Scorer(self.imagined.people), np.ones(len(self.imagined.people))
        margins = {key: _margin(scorer, origin) for key, origin in origins.items()}
        spreads = {key: margin.std() + 1e-9 for key, margin in margins.items()}
        rates = [float(np.mean(scorer.score(fit) >= fit.threshold)) for fit in fits]
        cuts = [
            {key: threshold_for(margins[key], ones, rate) for key in self._origins(fit)}
            for fit, rate in zip(fits, rates, strict=True)
        ]
        rows = []
        for feature in range(len(self.preparation.names)):
            scorer = Scorer(self._changed(feature))
            changed = {key: _margin(scorer, origin) for key, origin in origins.items()}
            for fit, own in zip(fits, cuts, strict=True):
                distances = [(changed[key] - cut) / spreads[key] for key, cut in own.items()]
                curve = self.imagined.curve(scorer.score(fit) >= fit.threshold)
                rows.append(self._effect(fit, feature, curve, distances))
        return pd.DataFrame(rows, columns=COLUMNS)

    def _origins(self, fit: Fitted) -> dict[int, Fitted]:
        """The models that a fit is compared with, under keys that are equal for the same model."""
        if fit.form == "points":
            return {id(self.stand_in): replace(fit, weights={"scale": fit.weights["scale"]})}
        if fit.form == "rescaled":
            first = np.arange(len(fit.weights["factors"])) == 0
            weights = {"factors": first * 1.0, "leaves": 0 * fit.weights["leaves"]}
            return {id(fit.base): replace(fit, weights=weights)}
        return {id(plain): plain for plain in self.plain}

    def _changed(self, feature: int) -> Rows:
        """The people at each level of a feature, with the deployed score that they would get."""
        rows, people = self.imagined.changed(feature), self.imagined.people
        if self.stand_in is None or people.deployed is None:
            return rows
        weights, scale = self.stand_in.weights, points.ScoreScale.of(self.stand_in.weights)
        own = scale.margin(people.deployed) - points.total_points(weights, people.columns)
        margin = np.resize(own, len(rows)) + points.total_points(weights, rows.columns)
        return replace(rows, deployed=scale.score(margin))

    def _effect(
        self, fit: Fitted, feature: int, curve: np.ndarray, distances: list[np.ndarray]
    ) -> Row:
        counts = fit.form == "points" or self.has_bearing[feature]
        stronger = _UNLIMITED if fit.form == "points" else what_if.STRONGER
        plain = [self.imagined.curve(distance >= 0) for distance in distances]
        broad = (self.imagined.curve(what_if.broadly(distance)) for distance in distances)
        rises = np.max(list(map(what_if.plain_rises, plain, broad)), axis=0)
        moves, plain_moves = what_if.moves(curve), what_if.moves(plain[0])
        over = moves - stronger * rises * counts
        is_opposite = (over > what_if.TOLERANCE) & (rises == 0) & (plain_moves < 0)
        fault, shown = "", np.maximum(moves, plain_moves)
        if over.max() > what_if.TOLERANCE:
            fault = OPPOSITE if is_opposite.any() else STRONGER
            fault, shown = fault if counts else NO_BEARING, over + (is_opposite & counts)
        end, start = pair = np.unravel_index(shown.argmax(), shown.shape)
        levels = list(self._level_names(feature))
        return {
            "model": fit.method,
            "setting": fit.setting,
            "feature": self.preparation.names[feature],
            "start": levels[start] if start != end else "",
            "end": levels[end] if start != end else "",
            "change": moves[pair],
            "plain_change": plain_moves[pair],
            "fault": fault,
        }

    def _level_names(self, feature: int) -> Iterator[str]:
        part, name = self.preparation.features.parts[feature], self.preparation.names[feature]
        for value in self.imagined.levels[feature]:
            if part.kind != "number":
                yield "other or blank" if np.isnan(value) else part.categories[int(value)]
            elif np.isnan(value):
                yield "blank"
            elif name in self.preparation.dates:
                yield str(np.datetime64(int(value), "D"))
            else:
                yield np.format_float_positional(value, 6, fractional=False, trim="-")


def _margin(scorer: Scorer, fit: Fitted) -> np.ndarray:
    output = scorer.score(fit)
    return output if fit.form == "points" else logit(output.clip(1e-9, 1 - 1e-9))
