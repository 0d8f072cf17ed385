import numpy as np
import pandas as pd
import pytest
from applicants import applicants, dataset_of

from reaudit.papers.claims import judge_claims
from reaudit.papers.codings import recoded
from reaudit.papers.plan import Claim, ReproductionPlan

FIGURES = pd.DataFrame(
    {"method": ["a", "b", "c"], "metric": "f1", "group": "", "mean": [0.5, 0.52, 0.7]}
).assign(spread=[0.03, np.nan, 0.01])


@pytest.mark.parametrize(
    ("tests", "result"),
    [
        ([("x.a.f1", "x.c.f1")], "holds"),
        ([("x.a.f1", "x.b.f1")], "unclear"),
        ([(0.6, "x.b.f1")], "fails"),
        ([("x.c.f1", "x.b.f1", 0.2)], "holds"),
        ([("x.a.f1", "x.c.f1"), ("x.c.f1", 0.6)], "holds in part"),
        ([("x.a.f1", "x.c.f1"), ("x.a.f1", "y.c.f1")], None),
    ],
)
def test_a_claim_holds_only_beyond_the_runs_spread(tests, result):
    tests = [dict(zip(("lower", "higher", "allowance"), test, strict=False)) for test in tests]
    judged = judge_claims([Claim(claim="", source="", tests=tests)], {"x": FIGURES})
    assert [claim.result for claim in judged] == [result] * bool(result)


def test_each_claim_names_experiments_of_the_plan():
    plan = ReproductionPlan.packaged()
    named = {name for claim in plan.claims for test in claim.tests for name in test.experiments}
    assert named and named <= set(plan.experiments)


def test_codings_by_hand():
    colours = np.resize(["red", "blue", "red", "green", "red", "green"], 600)
    dataset = dataset_of(applicants(600).assign(**{"feature:colour": pd.Categorical(colours)}))
    codings = list(recoded(dataset.frame, dataset.preparation))
    first_four = [rows.features[:4, 2].tolist() for rows in codings]
    assert first_four[::3] == [[2, 0, 2, 1], [0, 1, 0, 2], [0, 2, 0, 1], [0, 1, 0, 1]]
    assert first_four[2] == [1, 0, 1, 0.5]
    assert codings[1].features[:, 2].std() == pytest.approx(1)
