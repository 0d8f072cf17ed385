"""The made-up lender, and a slice of the benchmark on its verdicts."""

import pandas as pd
import pytest

from benchmarks.first_screen import contradictions, outside_limits
from benchmarks.lenders import MESSES, UNFAIR, trial
from examples.lender import Lender


@pytest.mark.parametrize("two_products", [False, True])
@pytest.mark.parametrize("month", [1, 2])
def test_the_lender_has_the_ratio_that_it_claims(month, two_products):
    lender = Lender(ratio=0.7, women=200_000, men=200_000, new_cutoff=2, two_products=two_products)
    rows = lender.snapshot(month)
    rates = (rows["score"] >= lender.cutoff(month)).groupby([rows["sex"], rows["product"]]).mean()
    assert (rates["female"] / rates["male"]).max() == pytest.approx(
        lender.true_ratio(month), abs=0.02
    )
    assert (lender.true_ratio(month) == pytest.approx(0.7)) == (month == 1)
    repaid = (rows["repaid"] == "yes").groupby(rows["sex"]).mean()
    assert repaid["female"] == pytest.approx(repaid["male"], abs=0.005)


@pytest.mark.parametrize("mess", MESSES)
@pytest.mark.slow
def test_no_mess_clears_an_unfair_lender_or_makes_the_first_screen_contradict_itself(mess):
    audits = pd.DataFrame(row for seed in range(3) for row in trial(mess, UNFAIR, seed))
    assert "cleared" not in set(audits["verdict"]) and not audits["faults"].any()


@pytest.mark.slow
def test_fair_lenders_with_sound_files_are_cleared():
    audits = pd.DataFrame(row for seed in range(6) for row in trial("none", 1.0, seed))
    assert (audits["verdict"] == "cleared").mean() >= 0.95 and not audits["faults"].any()


def test_the_reader_of_first_screens_finds_both_kinds_of_fault():
    sentences = [
        "Cleared: every group is within your limits.",
        "Women were less likely than men to be hired: 60% against 50% in m1.",
        "For women, the earlier gap in the share who were hired is now cleared, and closed.",
    ]
    assert len(contradictions(sentences)) == 3
    assert outside_limits({"t": pd.DataFrame({"value": [0.4], "low": 0.5, "high": 0.6})}) == ["t"]
