"""The three fairness criteria, as sums over one vector of signed gaps.

With G groups there are 2G cells (label × group, label 0 first) and 3G gaps: each group's
favourable rate less the overall rate, among all rows, among label 0, and among label 1.
"""

from functools import cache

import numpy as np

from reaudit.stats.proportions import divide

LABELS_IN_BLOCK = np.array([[1, 1], [1, 0], [0, 1]])
BLOCKS = {
    "demographic_parity": (True, False, False),
    "equal_opportunity": (False, False, True),
    "equalised_odds": (False, True, True),
}
COLUMNS = {
    "demographic_parity": "ddp",
    "equal_opportunity": "opportunity_gap",
    "equalised_odds": "deo",
}
"""The column that holds each criterion's gap in the published tables."""


def rate_gaps(favoured: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Each group's rate less the overall rate, with groups along the last axis.

    DDP is the sum of their absolute values (Cho, Hwang and Suh, 2020).
    """
    overall = divide(favoured.sum(axis=-1, keepdims=True), total.sum(axis=-1, keepdims=True))
    return divide(favoured, total) - overall


def signed_gaps(table: np.ndarray, criterion: str) -> np.ndarray:
    """The criterion's gaps, from [..., group, label, decision] weights.

    A third label stands for unknown, and counts among all rows only.
    """
    labels = np.column_stack([LABELS_IN_BLOCK, [1, 0, 0]])[:, : table.shape[-2]]
    blocks = np.einsum("bl,...gld->...bgd", labels[list(BLOCKS[criterion])], table)
    return rate_gaps(blocks[..., 1], blocks.sum(axis=-1)).reshape(*table.shape[:-3], -1)


def label_states(label: np.ndarray) -> int:
    """The length of the label's axis in `signed_gaps`, for labels in which −1 is unknown."""
    return 2 + bool((label < 0).any())


def gaps_of(criterion: str, groups: int) -> np.ndarray:
    """A mask of the gaps that the criterion sums, out of all 3G."""
    return np.repeat(BLOCKS[criterion], groups)


def cell_members(label: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """An (n, 2G) indicator of each row's cell. A row of unknown group is in no cell."""
    return cell_shares(label, group[:, None] == np.arange(groups))


def cell_shares(label: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each row's share in each of the 2G cells, from its (n, G) shares in the groups."""
    return np.hstack([shares * (label == value)[:, None] for value in (0, 1)], dtype=np.float32)


def gap_matrix(cell_weight: np.ndarray) -> np.ndarray:
    """The (2G, 3G) matrix that maps each cell's favoured weight to the gaps (0 if empty)."""
    groups = len(cell_weight) // 2
    in_group = _cells_in_gaps(groups)
    total = (cell_weight @ in_group).reshape(3, groups)
    gaps = rate_gaps(in_group.reshape(-1, 3, groups), total)
    return np.where(np.isnan(gaps), 0, gaps).reshape(-1, 3 * groups)


@cache
def _cells_in_gaps(groups: int) -> np.ndarray:
    return np.kron(LABELS_IN_BLOCK.T, np.eye(groups))
