"""Paired comparison of a candidate model or a user's challenger with the baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from reaudit.alternatives.goal import Goal
from reaudit.alternatives.widening import Guard, in_words
from reaudit.base.outcomes import DECISION
from reaudit.base.tables import Row
from reaudit.disparity.counts import GroupCounts
from reaudit.disparity.parity import assessable
from reaudit.disparity.performance import lowest_ratio, performance, with_limits
from reaudit.learning.applicants import Applicants
from reaudit.learning.dataset import UNKNOWN
from reaudit.stats import paired
from reaudit.stats.criteria import label_states
from reaudit.stats.proportions import Proportion, divide, rate_interval
from reaudit.stats.quality import Ranking
from reaudit.stats.sums import cell_sums
from reaudit.stats.swap_sets import SwapSet

CHANGES = [f"{name}_change" for name in ("accuracy", "gap", "ratio", "worst", "auc", "bad_rate")]


@dataclass(frozen=True)
class Contender:
    """One model's decisions and scores for a set of applicants."""

    applicants: Applicants
    decision: np.ndarray
    score: np.ndarray | None

    @classmethod
    def deployed(cls, applicants: Applicants) -> Self:
        assert applicants.deployed is not None
        return cls(applicants, applicants.deployed, applicants.deployed_score)

    def take(self, kept: np.ndarray) -> Self:
        score = None if self.score is None else self.score[kept]
        return type(self)(self.applicants.take(kept), self.decision[kept], score)

    @cached_property
    def ranking(self) -> Ranking:
        """The score's AUC and KS statistic, among applicants whose outcome is known."""
        if self.score is None:
            return Ranking()
        return Ranking.of(self.score, self.applicants.outcome, self.applicants.rows.weight)

    @property
    def decided(self) -> bytes:
        """A key that is equal for models that decide alike, as many along one curve do."""
        return np.packbits(self.decision).tobytes()

    @property
    def cells(self) -> GroupCounts:
        rows = self.applicants.rows
        return self.applicants.mitigated.counts(self.decision, rows.label, rows.weight)


class Judge:
    """Compares models with a baseline on the same rows, giving the columns of models.csv."""

    def __init__(self, baseline: Contender, goal: Goal, seed: int) -> None:
        self.baseline, self.goal, self.seed = baseline, goal, seed
        self.applicants, self.rows = baseline.applicants, baseline.applicants.rows
        self.guard = Guard.of(self.applicants, baseline.decision, goal)
        self.has_labels = bool(self.rows.labelled_weight.any())
        outcome, decision = self.applicants.outcome, baseline.decision
        self.is_approved_only = not self.has_labels and (outcome[decision] != UNKNOWN).any()
        self._by_decisions: dict[bytes, Row] = {}

    def swap_set(self, contender: Contender) -> SwapSet | None:
        """What the contender would cost, if only those whom the baseline favours have outcomes."""
        if not self.is_approved_only:
            return None
        applicants, both = self.applicants, (contender.decision, self.baseline.decision)
        scores = [s for s in (applicants.deployed_ranking, contender.score) if s is not None]
        return SwapSet.of(*both, applicants.outcome, scores, self.rows.weight, self.goal.level)

    def figures(self, contender: Contender) -> Row:
        ranking, favoured = contender.ranking, self.rows.weight * contender.decision
        unlabelled = favoured @ (self.applicants.outcome == UNKNOWN)
        if (key := contender.decided) not in self._by_decisions:
            self._by_decisions[key] = {
                **decision_figures(contender.cells, self.goal),
                **self._changes(contender.decision),
                "widens": in_words(self.guard.widened(contender.decision)),
            }
        before = self.baseline.ranking if self.has_labels else Ranking()
        auc_change = with_limits(auc_change=ranking.auc_change(before, self.goal.level))
        row = self._by_decisions[key] | auc_change
        if contender is self.baseline:
            row |= with_limits(**{name: [0 * abs(row[name])] * 3 for name in CHANGES})
        row |= self._swaps(contender)
        return row | {
            "n": len(self.rows),
            "auc": ranking.auc if self.has_labels else np.nan,
            "ks": ranking.ks if self.has_labels else np.nan,
            "labelled_auc": ranking.auc,
            "unlabelled_share": float(divide(unlabelled, favoured.sum())),
        }

    def _swaps(self, contender: Contender) -> Row:
        new, old, weight = contender.decision, self.baseline.decision, self.rows.weight
        row: Row = {
            "swapped_in": int((new & ~old).sum()),
            "swapped_out": int((old & ~new).sum()),
            "swapped_share": float(np.average(new != old, weights=weight)),
        }
        if self.is_approved_only and contender is self.baseline:
            bad, good = cell_sums((self.applicants.outcome,), (3,), weight * old)[:2]
            rate = rate_interval(Proportion.of_sums(bad, good), self.goal.level)
            return row | with_limits(bad_rate=rate, bad_rate_change=[0.0] * 3)
        if swaps := self.swap_set(contender):
            row["trial_size"] = np.nan if swaps.is_safe else swaps.trial_size
            row |= with_limits(
                bad_rate=(np.nan, *swaps.bad_rate),
                bad_rate_change=(np.nan, *swaps.change),
                break_even=swaps.break_even,
            )
        return row

    def _changes(self, decision: np.ndarray) -> dict[str, float]:
        rows, goal, level = self.rows, self.goal, self.goal.level
        both = decision, self.baseline.decision
        right = cell_sums(tuple(d == rows.label for d in both), (2, 2), rows.labelled_weight)
        shape = (label_states(rows.label), 2, 2)
        sums = self.applicants.mitigated.sums((rows.label, *both), shape, rows.weight)
        by_label = cell_sums((rows.label, *both), (2, 2, 2), rows.labelled_weight)
        rng = np.random.default_rng(self.seed)
        return with_limits(
            accuracy_change=paired.rate_change(right, level),
            gap_change=paired.gap_change(sums, goal.criterion, level, rng),
            **self._ratio_changes(decision),
            bad_rate_change=paired.bad_rate_change(by_label, level),
        )

    def _ratio_changes(self, decision: np.ndarray) -> dict[str, tuple[object, ...]]:
        grouping = self.applicants.mitigated
        sums = grouping.sums((decision, self.baseline.decision), (2, 2), self.rows.weight)
        people, weight = (sums[..., index].sum(axis=(1, 2)) for index in (0, 1))
        large = assessable(people * (weight > 0), self.goal.min_group_size)
        if large.sum() < 2:
            return dict.fromkeys(("ratio_change", "worst_change"), (np.nan,) * 3)
        is_reference = self.goal.is_reference(grouping.names)[large]
        ratios = paired.PairedRatios(sums[large], is_reference, self.goal.level)
        return {
            "ratio_change": tuple(ratios.lowest_change()),
            "worst_change": tuple(ratios.worst_change()),
        }


def decision_figures(cells: GroupCounts, goal: Goal) -> dict[str, float]:
    """The figures that need only a model's decisions, and no score or baseline."""
    rates = cells.share(DECISION)
    large = assessable(rates.rows * (rates.total > 0), goal.min_group_size)
    bad, good = cells.total[0, 1], cells.total[1, 1]
    return performance(cells, goal.level, goal.min_group_size) | with_limits(
        goal_ratio=lowest_ratio(rates[large], goal.level, goal.is_reference(cells.groups)[large]),
        bad_rate=rate_interval(Proportion.of_sums(bad, good), goal.level),
    )
