"""J3: what an export holds names no value of a few people."""

import numpy as np
import pandas as pd
import pytest

from reaudit.learning.classifiers.trees import Grower, predictor, text_of
from reaudit.learning.encoding import Encoder, Rarity
from reaudit.learning.representations.ramps import Ramps
from reaudit.settings.normalize import Normalize


def fitted(values, persons=None):
    rarity = Rarity(10, persons and pd.Series(persons))
    encoder = Encoder.fit(pd.DataFrame({"x": values}), Normalize(), rarity)
    return encoder, encoder.parts[0]


def test_rare_categories_share_the_code_of_unseen_ones():
    encoder, part = fitted(["clerk"] * 10 + ["baker"] * 9 + ["falconer"])
    assert part.categories == ["clerk"]
    coded = encoder.transform(pd.DataFrame({"x": ["clerk", "baker", "falconer", "new"]}))
    assert coded.tolist() == [[1, 0], [0, 1], [0, 1], [0, 1]]


def test_one_person_with_many_rows_is_still_one():
    _, part = fitted(["clerk"] * 12 + ["falconer"] * 12, persons=[*range(12), *[99] * 12])
    assert part.categories == ["clerk"]


def test_the_median_that_fills_gaps_is_nobodys_value_unless_many_share_it():
    assert fitted([float(n * n) for n in range(21)])[1].median == (81 + 100) / 2
    assert fitted([1.0] * 5 + [2.0] * 11 + [3.0] * 5)[1].median == 2


@pytest.mark.parametrize("others", [0.0, np.nan])
def test_the_only_value_in_a_column_cannot_be_worked_out_from_its_mean(others):
    _, part = fitted([others] * 99 + [61_237.0])
    assert (part.median, part.mean, part.spread) == (0, 0, 100_000)


def test_trees_do_not_note_the_highest_value_and_still_predict():
    income = np.append(np.random.default_rng(0).normal(50, 10, 500), 943_217.83)[:, None]
    weights = Grower(5).grow(income, income[:, 0] > 50, np.ones(501))
    assert "943217" not in text_of(weights)
    low, high = predictor(weights)(np.array([[30.0], [70.0]]))
    assert low < 0.5 < high


def test_ramps_have_no_knot_at_anyones_value():
    column = np.append(np.random.default_rng(0).normal(size=500), 40.0)
    (knots,) = Ramps.fit(column[:, None], limit=8).knots
    assert len(knots) == 9 and knots.max() < 3 and not np.isin(knots, column).any()
