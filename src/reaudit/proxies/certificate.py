"""An upper bound on the parity gap of any model that sees only which cell a person is in."""

from dataclasses import dataclass

import numpy as np

LEVEL = 0.95
MIN_ROWS = 100
"""With fewer effective rows in a group, the margin alone is over 0.12, and nothing is certified."""


@dataclass(frozen=True)
class Certificate:
    bound: float
    """The upper bound on the gap, or NaN if there are too few rows to certify one."""
    total_variation: float
    """The largest distance seen between two groups' shares of the cells."""
    refusal: str = ""


def effective_rows(weight: np.ndarray) -> float:
    """Kish's effective sample size, (Σw)² / Σw²."""
    return float(weight.sum() ** 2 / (weight**2).sum()) if weight.any() else 0.0


def certify(cells: np.ndarray, group: np.ndarray, weight: np.ndarray, groups: int) -> Certificate:
    """Bound the gap between any two of the groups 0 to `groups` − 1, from one-hot `cells`.

    Whatever a model does with the cells, the gap between two groups' rates or mean scores is at
    most their total variation, max over sets S of cells of P(S | a) − P(S | b). The pair and the
    set that attain the largest are fixed before these rows are drawn, so Hoeffding's inequality
    need hold for them alone, with no correction for the number of sets or pairs. Hence

        bound = max over pairs of  observed total variation + √(ln(1/δ) / 2 × (1/nₐ + 1/n_b))

    holds with probability 1 − δ = LEVEL at any sample size, where n counts effective rows.
    It assumes independent rows that took no part in fitting or choosing the encoder, and it
    speaks of a population like theirs, with their weights taken as given.
    """
    members = [group == code for code in range(groups)]
    sizes = np.array([effective_rows(weight[rows]) for rows in members])
    if sizes.min() < MIN_ROWS:
        refusal = (
            f"too few rows to certify: the smallest group has {int(sizes.min())} held-out rows, "
            f"counting weights, and each needs {MIN_ROWS}"
        )
        return Certificate(np.nan, np.nan, refusal)
    shares = np.array([np.average(cells[rows], axis=0, weights=weight[rows]) for rows in members])
    first, second = np.triu_indices(groups, 1)
    distances = np.abs(shares[first] - shares[second]).sum(axis=1) / 2
    margins = np.sqrt(-np.log(1 - LEVEL) / 2 * (1 / sizes[first] + 1 / sizes[second]))
    return Certificate(min(float((distances + margins).max()), 1.0), float(distances.max()))
