"""The three fairness criteria, as sums over one vector of signed gaps.

With G groups there are 2G cells (label × group, label 0 first) and 3G gaps: each group's
favourable rate less the overall rate, among all rows, among label 0, and among label 1.
"""

import numpy as np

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
"""Each criterion's gap in the published tables."""


def gaps_of(criterion: str, groups: int) -> np.ndarray:
    """Which of the 3G gaps the criterion sums."""
    return np.repeat(BLOCKS[criterion], groups)


def cell_members(label: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """(n, 2G): 1 in each row's cell. A row of unknown group is in none."""
    cell = np.where(group >= 0, label * groups + group, -1)
    return (cell[:, None] == np.arange(2 * groups)).astype(np.float32)


def gap_matrix(cell_weight: np.ndarray) -> np.ndarray:
    """(2G, 3G): turns the weight favoured in each cell into the gaps. An empty group's gap is 0."""
    groups = len(cell_weight) // 2
    in_group = np.kron(LABELS_IN_BLOCK.T, np.eye(groups))
    in_block = np.kron(LABELS_IN_BLOCK.T, np.ones((groups, groups)))
    occupied = cell_weight @ in_group > 0
    group_weight, block_weight = (
        np.where(occupied, cell_weight @ members, np.inf) for members in (in_group, in_block)
    )
    return in_group / group_weight - in_block / block_weight
