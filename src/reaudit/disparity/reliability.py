"""How often the rule cries wolf, and how often it catches a disparity, at these group sizes."""

import numpy as np
import pandas as pd

from reaudit.disparity.rule import Comparison, breach_p, holm, warning_p
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion

PLANTED_SHARES_OF_FLOOR = (0.8, 0.875)
HEADINGS = [
    "window",
    "figure",
    "attribute",
    "group",
    "metric",
    "stratum",
    "true_ratio",
    "value",
    "n",
]


def reliability(
    family: list[Comparison], policy: Policy, *, window: str, draws: int, seed: int
) -> pd.DataFrame:
    """Simulated audits, with each group's outcomes drawn from a binomial.

    False alarms: every group has the overall rate, and any breach or warning counts. Attributes
    are drawn independently, which a little overstates it where they overlap.
    Power: one group has a planted ratio to the reference's rate, and must pass Holm's first step.
    """
    family = [comparison for comparison in family if comparison.assessed.any()]
    if not family:
        return pd.DataFrame(columns=HEADINGS)
    random, alpha = np.random.default_rng(seed), 1 - policy.level
    tests = sum(int(comparison.assessed.sum()) for comparison in family)
    breach, warning, rows = [], [], []
    for comparison in family:
        share, cells = comparison.share, comparison.cells
        overall = share.hits.sum() / share.total.sum()
        group, reference = _against_reference(comparison, _drawn(share, overall, draws, random))
        breach.append(breach_p(group, reference, policy.floor) * comparison.bonferroni_factor)
        warning.append(warning_p(group, reference, policy.floor) * comparison.bonferroni_factor)

        rate = float(share.rate[comparison.reference])
        fair = _drawn(share, rate, draws, random)[:, [comparison.reference]]
        for part in PLANTED_SHARES_OF_FLOOR:
            planted = round(part * policy.floor, 4)
            wronged = _drawn(share[comparison.assessed], rate * planted, draws, random)
            caught = (
                breach_p(wronged, fair, policy.floor) * comparison.bonferroni_factor < alpha / tests
            )
            for name, power in zip(
                cells.only(comparison.assessed).groups, caught.mean(0), strict=True
            ):
                key = (cells.attribute, name, comparison.metric, cells.stratum)
                rows.append((window, "power", *key, planted, power, draws))
    breached, warned = (holm(np.hstack(p), alpha)[0].any(1) for p in (breach, warning))
    alarms = {"false_breach": breached, "false_breach_or_warning": breached | warned}
    rates = [(window, name, "", "", "", "", 1.0, x.mean(), draws) for name, x in alarms.items()]
    return pd.DataFrame(rates + rows, columns=HEADINGS)


def _drawn(share: Proportion, rate: float, draws: int, random: np.random.Generator) -> Proportion:
    size = np.rint(share.size).astype(np.int64)
    return Proportion.of_counts(random.binomial(size, rate, (draws, len(size))), size)


def _against_reference(comparison: Comparison, drawn: Proportion) -> tuple[Proportion, Proportion]:
    """The assessed groups and their reference, which is picked anew in each draw unless named."""
    if comparison.reference_is_named:
        return drawn[:, comparison.assessed], drawn[:, [comparison.reference]]
    large = drawn[:, comparison.large]
    ranked = large[np.arange(len(large.hits))[:, None], np.argsort(large.rate, axis=1)]
    return ranked[:, :-1], ranked[:, -1:]
