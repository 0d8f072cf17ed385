"""The tests that give a family of groups their statuses, corrected by Holm."""

from typing import NamedTuple, Self

import numpy as np

from reaudit.base.tables import Row
from reaudit.disparity.rule import Comparison
from reaudit.stats.holm import holm
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import (
    Limit,
    breach_p,
    cleared_p,
    confidence_limit,
    gap_p,
    judged_ratio,
    surest_best,
)


class Test(NamedTuple):
    """One group, with the positions of the groups that it is set against."""

    comparison: Comparison
    group: int
    best: int
    surest: int
    """A small group may have the best rate by luck, and must not hide a gap between large ones."""
    hardest: int
    """The rival against which the group is hardest to clear."""

    @classmethod
    def of(cls, comparison: Comparison, group: int) -> Self:
        share, limit, rivals = comparison.share, comparison.limit, comparison.rivals(group)
        best = max(rivals, key=lambda rival: limit.sign * share.rate[rival])
        return cls(
            comparison,
            group,
            comparison.reference if comparison.reference in rivals else best,
            rivals[int(surest_best(share[rivals], limit.sign))],
            rivals[int(np.argmax(cleared_p(share[group], share[rivals], limit)))],
        )


def decide(tests: list[Test], alpha: float) -> list[tuple[int, Row]]:
    """For each, the rival on which its status rests, and its columns of findings.csv.

    `low` and `high` are the one-sided limits at the corrected levels, so they agree with the
    status. `cleared_level` is the level at which it was, or failed to be, cleared.
    """
    if not tests:
        return []
    family = [test.comparison for test in tests]
    group = Proportion.stack(t.comparison.share[t.group] for t in tests)
    hardest = Proportion.stack(t.comparison.share[t.hardest] for t in tests)
    rivals = Proportion.stack(t.comparison.share[[t.best, t.surest]] for t in tests).transposed
    limit = Limit(*np.transpose([comparison.limit for comparison in family]))
    breach_limit = Limit(*np.transpose([comparison.breach_limit for comparison in family]))
    factor = np.array([t.comparison.bonferroni_factor for t in tests])

    p_breach, p_gap = breach_p(group, rivals, breach_limit), gap_p(group, rivals, limit.sign)
    p_warning = np.where(limit.is_crossed_by(judged_ratio(group, rivals, limit)), p_gap, 1)
    (breach, breach_level, by_breach), (warning, _, by_warning), (real, _, by_gap) = (
        _against_either(p * factor, alpha) for p in (p_breach, p_warning, p_gap)
    )
    cleared, cleared_level = holm(cleared_p(group, hardest, limit), alpha)
    which = np.select([breach, warning, real], [by_breach, by_warning, by_gap], 0)
    shown = rivals[which, np.arange(len(tests))]
    best = confidence_limit(group, shown, limit, limit.sign, breach_level / factor)
    worst = limit.sign * np.fmin(
        *(
            limit.sign * confidence_limit(group, rival, limit, -limit.sign, cleared_level)
            for rival in (hardest, shown)
        )
    )
    decided = {
        "status": np.select(
            [breach, warning, cleared], ["breach", "warning", "cleared"], "inconclusive"
        ),
        "low": np.where(limit.sign > 0, worst, best),
        "high": np.where(limit.sign > 0, best, worst),
        "p_breach": p_breach[which, np.arange(len(tests))],
        "real_gap": real | breach | warning,
        "cleared_level": cleared_level,
    }
    rows = [{name: column[i].item() for name, column in decided.items()} for i in range(len(tests))]
    for row, value in zip(rows, judged_ratio(group, shown, limit), strict=True):
        if np.isinf([value, row["high"]]).any():
            what = "the ratio" if np.isinf(value) else "the upper limit"
            row["note"] = f"{what} is infinite: it is set against a rate of 0"
    return [
        (test.surest if second else test.best, row)
        for test, second, row in zip(tests, which, rows, strict=True)
    ]


def _against_either(p: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Holm on the smaller of [rival, test]: rejected, the level, and 1 if it needs the second."""
    rejected, level = holm(np.fmin(*p), alpha)
    return rejected, level, (~(p[0] < level)).astype(int)
