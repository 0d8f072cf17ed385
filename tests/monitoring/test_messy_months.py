"""Random messy histories under random policies: what must hold of every audit."""

import re

import numpy as np
import pandas as pd
import pytest
from months import Months, said

from benchmarks.first_screen import contradictions, outside_limits
from reaudit.base.metrics import METRICS
from reaudit.report.sentences import checks


def random_params(random):
    def maybe(value, otherwise=None):
        return value if random.random() < 0.5 else otherwise

    columns = {
        "label": {"name": "truth", "favourable": [1], "unfavourable": [0]},
        "decision": {
            "name": "score",
            "at_least": 0.5,
            "changes": maybe({"m3": {"at_least": 0.6}}, {}),
        },
        "protected": {"race": {"reference": maybe("a")}, "sex": {"reference": maybe("m")}},
        "intersections": maybe([["race", "sex"]], []),
        "strata": maybe(["job"], []),
        "weight": maybe("weight"),
        "id": maybe("id"),
        "features": [],
    }
    policy = {
        "metrics": [str(random.choice(list(METRICS))) if random.random() < 0.5 else "impact_ratio"],
        "windows": [2],
        "within_strata": random.random() < 0.3,
        "breach": "significant" if random.random() < 0.2 else "past_limit",
        "always_valid": "only" if random.random() < 0.2 else "beside",
    }
    return columns, policy


def random_month(random, month):
    size = random.choice([60, 400, 3000, 3000])
    race = random.choice(list("abcdef"), size, p=[0.45, 0.35, 0.15, 0.03, 0.01, 0.01])
    behind = random.choice([0, 0, 0, 0.1, -0.1, 0.25, 0.9], 6)[
        np.searchsorted(list("abcdef"), race)
    ]
    rows = pd.DataFrame(
        {
            "id": np.arange(size) // random.choice([1, 1, 1, 3])
            + random.choice([0, 10_000]) * month,
            "race": np.char.upper(race) if random.random() < 0.3 else race,
            "sex": random.choice(["m", "f"], size),
            "job": random.choice(["clerk", "cook", None], size),
            "weight": random.gamma(4, 1, size),
            "score": random.random(size) + 0.25 - behind,
            "truth": (random.random(size) < 0.7).astype(float),
        }
    )
    for column in ("race", "sex", "score", "truth"):
        rows.loc[random.random(size) < random.choice([0, 0, 0, 0.02, 0.3]), column] = None
    if random.random() < 0.3:
        rows.loc[rows["score"] < random.choice([0.5, 9]), "truth"] = None
    return rows


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_every_audit_is_consistent(seed):
    random = np.random.default_rng(seed)
    columns, policy = random_params(random)
    months, before = Months(columns, policy=policy), set()
    for month in range(4):
        review, tables = months.audit(random_month(random, month))
        findings = tables["findings"]
        assert contradictions([said(months)]) + outside_limits(tables) == []
        assert not re.search(r"\bnan\b|–| \.|\.\.", said(months))
        told = {entry.finding for problem in months.facts.problems for entry in problem.entries}
        assert told == {entry.finding for entry in review.open_findings}
        assert len(" ".join(months.brief.headline).split()) <= 150
        assert not findings.duplicated(["attribute", "group", "metric", "stratum", "window"]).any()
        now = {entry.finding.key for entry in review.open_findings}
        assert before - now == {finding.key for finding in review.closed}
        assert (review.verdict == "action") == bool(now)
        if re.search("your policy (judges|tests) only", said(months)):
            assert list(checks.failed(months.facts))
        before = now
