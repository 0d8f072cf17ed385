"""The plug-in rule: the most accurate decision at each price of disparity, with no retraining.

Favour a row where p(y | x) + Σ m_c a_c(x) ≥ 1/2. Here a_c(x) is what favouring the row is
expected to add to gap c, and m_c is that gap's multiplier (Menon and Williamson, 2018). With the
group known, not inferred, the rule is one threshold for each group.

At price μ the multipliers solve m_c = −μ × gap_c / √(gap_c² + σ_c²), with the gaps measured on
validation rows by their true groups and σ_c their noise. That prices the gap to be expected on
new rows, so the rule does not chase the noise of a small group.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from reaudit.classifiers.scoring import Scorer
from reaudit.dataset import Rows
from reaudit.fitted import Fitted
from reaudit.metrics.criteria import cell_members, contrasts, gaps_of

PRICES = np.geomspace(1e-3, 3, 24)
STEPS_PER_PRICE = 4
SOFTNESS = 0.01
"""Width of the logistic step that stands in for a decision while solving."""
SLOPE_SOFTNESS = 0.04
"""Slopes come from a wider step, which keeps them steady where scores are few or tied."""


def fit_rules(
    cells: Fitted,
    validation: Scorer,
    criterion: str,
    *,
    points: int,
    approval_rate: float | None = None,
) -> list[Fitted]:
    """Rules at even steps, from the least gap in reach up toward the unconstrained one."""
    problem = _Problem.build(validation.shared(cells), validation.rows, criterion, approval_rate)
    path = problem.path()
    reached = np.minimum.accumulate([problem.disparity(m) for m in path])
    method = "group_thresholds" if cells.access == "aware" else "plug_in"
    rules = []
    for step in range(1, points + 1):
        # Steps shorten toward the fair end, where goals lie.
        left = (1 - step / points) ** 1.5
        wanted = reached[-1] + left * (reached[0] - reached[-1])
        after = int(np.argmax(reached <= wanted))
        before = max(after - 1, 0)
        share = (wanted - reached[after]) / (reached[before] - reached[after] or 1)
        multipliers = path[after] + share * (path[before] - path[after])
        rules.append(
            Fitted(
                method,
                f"{criterion} point={step}",
                cells.access,
                {"worth": problem.worth(multipliers)},
                form="rule",
                base=cells,
                criterion=criterion,
            )
        )
    return rules


@dataclass(frozen=True)
class _Problem:
    """Constraint 0 is the approval rate; the rest are the criterion's gaps."""

    cells: np.ndarray
    contrast: np.ndarray
    expected: np.ndarray
    """(n, constraints): a_c(x)."""
    actual: np.ndarray
    """(n, constraints): what favouring each row adds to each constraint."""
    weight: np.ndarray
    approval_rate: float | None

    @classmethod
    def build(
        cls, cells: np.ndarray, rows: Rows, criterion: str, approval_rate: float | None
    ) -> "_Problem":
        groups = cells.shape[1] // 2
        weight = rows.weight / rows.weight.sum()
        members = cell_members(rows.label, rows.group, groups) * weight[:, None]
        gaps = contrasts(members.sum(axis=0))[:, gaps_of(criterion, groups)]
        contrast = np.column_stack([np.ones(2 * groups), gaps])
        actual = np.column_stack([weight, members @ gaps])
        return cls(cells, contrast, cells @ contrast, actual, weight, approval_rate)

    def worth(self, multipliers: np.ndarray) -> np.ndarray:
        """The rule as one number per cell: a row's score is its cells' chances times these."""
        return np.repeat([0, 1], len(self.contrast) // 2) + self.contrast @ multipliers

    def soft_decisions(self, multipliers: np.ndarray, softness: float) -> np.ndarray:
        return expit((self.cells @ self.worth(multipliers) - 0.5) / softness)

    def disparity(self, multipliers: np.ndarray) -> float:
        decisions = self.cells @ self.worth(multipliers) >= 0.5
        return float(np.abs(decisions @ self.actual[:, 1:]).sum())

    def gaps(self, multipliers: np.ndarray) -> np.ndarray:
        gaps = self.soft_decisions(multipliers, SOFTNESS) @ self.actual
        gaps[0] -= self.approval_rate or gaps[0]
        return gaps

    def path(self) -> list[np.ndarray]:
        """The multipliers at no price, then at each of PRICES, each solved from the last."""
        noise = np.sqrt(np.square(self.actual).sum(axis=0)) / 2 + 1e-9
        multipliers = np.zeros(len(noise))
        for _ in range(10 * STEPS_PER_PRICE if self.approval_rate else 0):
            multipliers = self._step(multipliers, noise, 1e-9)
        path = [multipliers]
        for price in PRICES:
            for _ in range(STEPS_PER_PRICE):
                multipliers = self._step(multipliers, noise, price)
            path.append(multipliers)
        return path

    def _step(self, multipliers: np.ndarray, noise: np.ndarray, price: float) -> np.ndarray:
        """One damped Newton step on gap + give × m = 0, with `give` held at its present value."""
        gaps = self.gaps(multipliers)
        give = np.hypot(gaps, noise) / price
        give[0] = 0 if self.approval_rate else 1e9
        soft = self.soft_decisions(multipliers, SLOPE_SOFTNESS)
        density = self.weight * soft * (1 - soft) / SLOPE_SOFTNESS
        slopes = self.expected.T @ (self.expected * density[:, None])
        step = np.linalg.solve(slopes + np.diag(give + 1e-6), gaps + give * multipliers)
        # The slopes hold only while scores move by about their own softness.
        moved = np.sqrt(self.weight @ np.square(self.expected @ step))
        return multipliers - step * min(0.7, 2 * SLOPE_SOFTNESS / (moved or 1))
