import numpy as np
import pandas as pd
import pytest
from months import DECIDED
from scipy.sparse import coo_array

from reaudit import audit
from reaudit.base.outcomes import DECISION, TRUE_POSITIVE
from reaudit.disparity.counts import Counts, GroupCounts

COLUMNS = DECIDED | {
    "label": {"name": "truth", "favourable": [1]},
    "strata": ["job"],
    "weight": "w",
}


def test_a_row_counts_toward_each_group_by_its_share():
    membership = coo_array([[1, 0], [0.25, 0.5], [0, 1]])
    label, decision = np.array([[1, 1, -1], [1, 0, 1]])
    cells = GroupCounts.of(["A", "B"], membership, (label, decision), np.ones((3, 3)))
    assert cells.share(DECISION).rate.tolist() == pytest.approx([1 / 1.25, 1 / 1.5])
    assert cells.share(TRUE_POSITIVE).rate.tolist() == pytest.approx([1 / 1.25, 0])
    assert cells.unknown_rows("label").tolist() == [0, 1]
    assert (cells.ungrouped[..., 0].sum(), cells.total[..., 0].sum()) == (0.25, 3)


@pytest.mark.parametrize("seed", range(3))
def test_pooled_months_are_the_counts_of_their_rows_together(seed):
    random = np.random.default_rng(seed)
    values = {"group": [*"AAABBC", None], "job": [*"xyz"], "w": [0.5, 2]}
    values |= {"decided": [0, 1, None], "truth": [0, 1, None]}
    rows = pd.DataFrame({name: random.choice(options, 90) for name, options in values.items()})
    months = rows[rows["group"] != "C"][:30], rows[rows["job"] != "y"][30:]
    *apart, whole = (
        Counts.from_table(audit(m, COLUMNS).counts) for m in (*months, pd.concat(months))
    )
    for pooled, expected in zip(Counts.pooled(apart), whole, strict=True):
        assert (pooled.stratum, pooled.groups) == (expected.stratum, expected.groups)
        np.testing.assert_array_equal(pooled.sums, expected.sums)
        np.testing.assert_array_equal(pooled.ungrouped, expected.ungrouped)
