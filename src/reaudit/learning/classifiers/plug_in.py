"""The plug-in rule: a whole accuracy-disparity curve from one pair of fitted scores.

Favour a row where p(y | x) + Σ_g s_g p(g | x) ≥ 1/2, with one shift s_g per group. For
demographic parity the best rule has this form (Menon and Williamson, 2018). With the group known,
not inferred, it is one threshold per group. Exact equalised odds would need decisions by lot;
these rules come as near as thresholds can.

At penalty μ the shifts maximise expected accuracy − μ Σ √(gap² + σ²), with the gaps measured on
held-out rows by their true groups, and σ their noise. That penalises the gap to be expected on
new rows, so the rule does not chase the noise of a small group.
"""

import numpy as np
from scipy.special import expit

from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.stats.criteria import cell_members, gap_matrix, gaps_of

PENALTIES = np.geomspace(1e-3, 3, 32)
STEPS_PER_PENALTY = 4
SOFTNESS = 0.01
"""Width of the logistic step that stands in for a decision while solving."""
SLOPE_SOFTNESS = 0.04
"""Slopes come from a wider step, which keeps them steady where scores are few or tied."""
APPROVAL_STIFFNESS = 1e4


def fit_rules(
    cells: Fitted,
    chances: np.ndarray,
    rows: Rows,
    criterion: str,
    points: int,
    approval_rate: float | None = None,
) -> list[Fitted]:
    """`points` rules, from nearly unconstrained to the fairest that shifting scores can give.

    `cells` is the model of P(label, group | x) that the rules read. `chances` holds such
    probabilities for `rows`, predicted out of fold.
    """
    problem = _Problem(chances, rows, criterion, approval_rate)
    path = problem.path()
    reached = np.minimum.accumulate([problem.disparity(shifts) for shifts in path])
    method = "group_thresholds" if cells.access == "aware" else "plug_in"
    rules = []
    for step in range(1, points + 1):
        # Steps shorten toward the fair end, where goals lie.
        wanted = reached[-1] + (1 - step / points) ** 1.5 * (reached[0] - reached[-1])
        after = int(np.argmax(reached <= wanted))
        before = max(after - 1, 0)
        share = (wanted - reached[after]) / (reached[before] - reached[after] or 1)
        shifts = path[after] + share * (path[before] - path[after])
        rules.append(
            Fitted(
                method,
                f"{criterion} point={step}",
                cells.access,
                {"shifts": shifts},
                form="rule",
                base=cells,
                criterion=criterion,
            )
        )
    return rules


def gap_effects(rows: Rows, groups: int, criterion: str) -> np.ndarray:
    """(n, gaps): what favouring each row adds to each of the criterion's signed gaps."""
    share = rows.weight[:, None] / rows.weight.sum()
    return share * cell_members(rows.label, rows.group, groups) @ _contrast(rows, groups, criterion)


def _contrast(rows: Rows, groups: int, criterion: str) -> np.ndarray:
    shares = rows.weight @ cell_members(rows.label, rows.group, groups) / rows.weight.sum()
    return gap_matrix(shares)[:, gaps_of(criterion, groups)]


class _Problem:
    """Optimises the shifts.

    Constraint 0 is the approval rate; the rest are the criterion's gaps.
    """

    def __init__(
        self, cells: np.ndarray, rows: Rows, criterion: str, approval_rate: float | None
    ) -> None:
        unfavourable, favourable = np.hsplit(cells, 2)
        self.chance = favourable.sum(axis=1)
        self.groups = unfavourable + favourable
        self.weight = rows.weight / rows.weight.sum()
        self.approval_rate = approval_rate
        count = self.groups.shape[1]
        # What favouring each row adds to each constraint: in fact, and as the trees expect.
        self.actual = np.column_stack([self.weight, gap_effects(rows, count, criterion)])
        self.expected = np.column_stack(
            [np.ones(len(rows)), cells @ _contrast(rows, count, criterion)]
        )
        self.noise = np.sqrt(np.square(self.actual).sum(axis=0)) / 2 + 1e-9

    def margins(self, shifts: np.ndarray) -> np.ndarray:
        return self.chance + self.groups @ shifts - 0.5

    def disparity(self, shifts: np.ndarray) -> float:
        return float(np.abs((self.margins(shifts) >= 0) @ self.actual)[1:].sum())

    def path(self) -> list[np.ndarray]:
        """The shifts at no penalty, then at each of PENALTIES, each solved from the last."""
        shifts = np.zeros(self.groups.shape[1])
        if self.approval_rate:
            cut = np.quantile(
                self.chance, 1 - self.approval_rate, weights=self.weight, method="inverted_cdf"
            )
            shifts += 0.5 - cut
        path = [shifts]
        for penalty in PENALTIES:
            for _ in range(STEPS_PER_PENALTY):
                shifts = shifts - self._step(shifts, penalty)
            path.append(shifts)
        return path

    def _step(self, shifts: np.ndarray, penalty: float) -> np.ndarray:
        """One damped Gauss-Newton step."""
        margins = self.margins(shifts)
        gaps = expit(margins / SOFTNESS) @ self.actual
        gaps[0] -= self.approval_rate or 0
        stiffness = penalty / np.hypot(gaps, self.noise)
        stiffness[0] = APPROVAL_STIFFNESS if self.approval_rate else 0
        soft = expit(margins / SLOPE_SOFTNESS)
        near = self.groups * (self.weight * soft * (1 - soft) / SLOPE_SOFTNESS)[:, None]
        slopes = self.expected.T @ near
        # A row at the threshold has p = 1/2 − its shift, so favouring it costs twice its shift.
        cost = 2 * self.groups.T @ near + 1e-8 * np.eye(len(shifts))
        step = np.linalg.solve(
            cost + slopes.T @ (stiffness[:, None] * slopes),
            cost @ shifts + slopes.T @ (stiffness * gaps),
        )
        # The slopes hold only while scores move by about their own softness.
        moved = np.abs(self.groups @ step).max()
        return step * min(0.7, 2 * SLOPE_SOFTNESS / (moved or 1))
