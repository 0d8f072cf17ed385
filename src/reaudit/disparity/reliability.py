"""The audit's false alarm rate and power, simulated at the actual group sizes."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.disparity.comparisons import Comparison
from reaudit.disparity.evidence.rates import Rates
from reaudit.stats.holm import holm
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit, breach_p, surest_best, warning_p

PLANTED_FACTORS = (0.8, 0.875)
"""Power is simulated at true ratios of a floor times each factor, or a ceiling divided by it."""


def reliability(
    family: list[Comparison], level: float, *, window: str, draws: int, seed: int
) -> pd.DataFrame:
    """Simulated audits of the ratios, with each group's outcomes drawn from a binomial.

    False alarms: every group has the overall rate, and any breach or warning counts. Attributes
    and metrics are drawn independently, which a little overstates it where they overlap.
    Power: one group has a planted ratio to the reference's rate, and must pass Holm's first step.
    """
    family = [comparison for comparison in family if comparison.assessed.any()]
    family = [comparison for comparison in family if comparison.measure.is_ratio]
    if not family:
        return published.RELIABILITY.of()
    random, alpha = np.random.default_rng(seed), 1 - level
    tests = sum(int(comparison.assessed.sum()) for comparison in family)
    breach, warning = [], []
    powers: list[Row] = []
    for comparison in family:
        (share, limit, breach_limit), factor = _tested(comparison), comparison.bonferroni_factor
        overall = np.clip(share.hits.sum() / share.total.sum(), 0, 1)
        group, *rivals = _against_reference(comparison, _drawn(share, overall, draws, random))
        breach.append(np.fmin(*(breach_p(group, r, breach_limit) for r in rivals)) * factor)
        warning.append(np.fmin(*(warning_p(group, r, limit) for r in rivals)) * factor)
        powers.extend(_power(comparison, alpha / tests, draws, random))
    breached, warned = (holm(np.hstack(p), alpha)[0].any(1) for p in (breach, warning))
    alarms: list[Row] = [
        {"figure": name, "true_ratio": 1.0, "value": raised.mean()}
        for name, raised in {
            "false_breach": breached,
            "false_breach_or_warning": breached | warned,
        }.items()
    ]
    return published.RELIABILITY.of(row | {"window": window, "n": draws} for row in alarms + powers)


def _power(
    comparison: Comparison, alpha: float, draws: int, random: np.random.Generator
) -> Iterator[Row]:
    """Yield each group's power, skipping planted ratios that would need a rate above 1."""
    (share, limit, breach_limit), evidence = _tested(comparison), comparison.evidence
    rate = float(share.rate[comparison.reference])
    fair = _drawn(share, rate, draws, random)[:, [comparison.reference]]
    key = {
        "subject": comparison.measure.subject,
        "attribute": evidence.attribute,
        "metric": comparison.measure.metric,
        "stratum": evidence.stratum,
    }
    for factor in PLANTED_FACTORS:
        planted = round(factor**limit.sign * limit.ratio, 4)
        if not 0 < rate * planted <= 1:
            continue
        wronged = _drawn(share[comparison.assessed], rate * planted, draws, random)
        caught = breach_p(wronged, fair, breach_limit) * comparison.bonferroni_factor < alpha
        names = compress(evidence.groups, comparison.assessed)
        for name, power in zip(names, caught.mean(0), strict=True):
            yield {**key, "figure": "power", "group": name, "true_ratio": planted, "value": power}


def _tested(comparison: Comparison) -> tuple[Proportion, Limit, Limit]:
    """The groups' rates, the limit, and the limit of a breach."""
    assert isinstance(comparison.evidence, Rates)
    measure = comparison.measure
    limit = Limit(measure.limit, measure.sign)
    return comparison.evidence.sizes, limit, limit.parity if measure.any_gap_breaches else limit


def _drawn(share: Proportion, rate: float, draws: int, random: np.random.Generator) -> Proportion:
    size = np.rint(share.size).astype(np.int64)
    return Proportion.of_counts(random.binomial(size, rate, (draws, len(size))), size)


def _against_reference(comparison: Comparison, drawn: Proportion) -> list[Proportion]:
    """The simulated groups, their best-off rival, and their best rival allowing for error.

    Unless the reference is named, the rivals are picked again in each draw.
    """
    if comparison.reference_is_named:
        others = comparison.large & (np.arange(len(comparison.large)) != comparison.reference)
        return [drawn[:, others], *[drawn[:, [comparison.reference]]] * 2]
    large, sign = drawn[:, comparison.large], comparison.measure.sign
    draws = np.arange(len(large.hits))[:, None]
    ranked = large[draws, np.argsort(sign * large.rate, axis=1)]
    return [ranked[:, :-1], ranked[:, -1:], large[draws, surest_best(large, sign)[:, None]]]
