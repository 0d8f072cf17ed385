"""Whether each claim of the two sources holds in our experiments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.papers.plan import Claim, Test


@dataclass(frozen=True)
class Tested:
    test: Test
    lower: float
    higher: float
    result: str
    """One of holds, fails, or unclear if the two are within a standard deviation of the runs."""


@dataclass(frozen=True)
class JudgedClaim:
    claim: Claim
    tests: list[Tested]

    @property
    def result(self) -> str:
        results = {tested.result for tested in self.tests}
        if len(results) == 1:
            return results.pop()
        return "holds in part" if "holds" in results else "fails"


def judge_claims(claims: list[Claim], figures: Mapping[str, pd.DataFrame]) -> Iterator[JudgedClaim]:
    """Judge each claim whose experiments were all run. `figures` is keyed by experiment."""
    for claim in claims:
        if all(name in figures for test in claim.tests for name in test.experiments):
            yield JudgedClaim(claim, [_tested(test, figures) for test in claim.tests])


def _tested(test: Test, figures: Mapping[str, pd.DataFrame]) -> Tested:
    def figure(side: str | float) -> tuple[float, float]:
        if not isinstance(side, str):
            return side, 0
        experiment, method, metric = side.split(".")
        row = figures[experiment].set_index(["method", "metric", "group"]).loc[method, metric, ""]
        return row["mean"], np.nan_to_num(row["spread"])

    (lower, spread), (higher, other_spread) = figure(test.lower), figure(test.higher)
    lead, noise = higher - lower + test.allowance, max(spread, other_spread)
    result = "holds" if lead > noise else "fails" if lead <= -noise else "unclear"
    return Tested(test, lower, higher, result)
