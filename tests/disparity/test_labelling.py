"""Outcomes that only approved people have."""

import numpy as np
import pytest
from months import Months, figure, said

from examples.lender import WORDS, Lender
from reaudit import audit

BOOK = Lender(ratio=0.6, approved_only=True)
COLUMNS = BOOK.params()["columns"]
ERROR_POLICY = {"metrics": ["true_positive_rate_ratio"]}
NEED_EVERYONE = "true_positive_rate.*|false_positive_rate.*|negative_predictive_value|auc"


def loan_book(kind):
    rows, whole = BOOK.snapshot(1), Lender(ratio=0.6).snapshot(1)
    is_refused = rows["repaid"].isna()
    if kind == "overrides":
        rows.loc[is_refused & (rows.index % 20 == 0), "repaid"] = whole["repaid"]
    elif kind != "blank":
        rows.loc[is_refused, "repaid"] = kind
    return rows


@pytest.mark.parametrize("kind", ["blank", "overrides", "yes", "no"])
def test_only_what_can_be_known_is_given(kind):
    rows = loan_book(kind)
    result = audit(rows, COLUMNS)
    groups, screen = result.groups, said(result)
    of_label = (groups["subject"] == "label") & (groups["metric"] != "unknown_rows")
    unknown = groups[groups["metric"].str.fullmatch(NEED_EVERYONE) | of_label]
    assert len(unknown) > 20 and unknown["value"].isna().all()
    assert unknown["note"].str.contains("outcomes of refused people").all()
    assert np.isnan(figure(result.gaps, metric="deo")["value"])

    approved = rows[rows["score"] >= 0.3]
    for sex, rate in (approved["repaid"] == "no").groupby(approved["sex"]).mean().items():
        assert figure(groups, metric="bad_rate", group=sex)["value"] == pytest.approx(rate)
        assert f"{rate:.1%} for {WORDS[sex]}" in screen
    assert result.calibration["n"].sum() == len(approved)
    assert result.verdict == "action" and " yet" not in screen
    assert ("look filled in" in screen) == (kind in ("yes", "no"))


@pytest.mark.parametrize("kind", ["blank", "no"])
def test_nobody_is_cleared_on_an_error_rate(kind):
    result = audit(loan_book(kind), COLUMNS, policy=ERROR_POLICY)
    assert result.verdict == "not_assessable"
    assert "no group can be cleared on the true positive rate ratio" in said(result)


def test_precision_needs_no_refused_persons_outcome():
    fair = Lender(approved_only=True).snapshot(1)
    assert audit(fair, COLUMNS, policy={"metrics": ["precision_ratio"]}).verdict == "cleared"


def test_labels_that_are_missing_at_random_are_not_taken_for_a_loan_book():
    rows = Lender().snapshot(1)
    rows.loc[np.random.default_rng(0).random(len(rows)) < 0.5, "repaid"] = None
    result = audit(rows, COLUMNS, policy=ERROR_POLICY)
    assert figure(result.groups, metric="true_positive_rate", group="male")["value"] > 0.7
    assert set(result.premises["premise"]) == {"left_out"} and result.verdict == "inconclusive"


def test_outcomes_known_only_for_the_refused_are_noticed_too():
    rows = Lender().snapshot(1)
    rows.loc[rows["score"] >= 0.3, "repaid"] = None
    values = audit(rows, COLUMNS).groups.query("group == 'male'").set_index("metric")["value"]
    assert values[["true_positive_rate", "precision"]].isna().all()
    assert values["negative_predictive_value"] > 0.2


def test_one_such_month_leaves_a_window_and_a_trend_no_error_rate():
    months = Months(COLUMNS, policy=ERROR_POLICY | {"windows": [2]})
    months.audit(BOOK.snapshot(1))
    _, tables = months.audit(Lender().snapshot(2))
    assert figure(tables["findings"], group="female", window="2")["status"] == "not_assessable"
    assert figure(tables["premises"], premise="labels")["against"] == "m1"
    assert tables["changes"].empty and "m1" not in set(tables["history"]["snapshot"])


def test_a_month_that_awaits_labels_promises_no_error_rates():
    months = Months(COLUMNS)
    months.audit(BOOK.snapshot(1))
    months.audit(BOOK.snapshot(2).assign(repaid=None))
    assert "Of those approved in m1" in said(months)
    assert "m2 has no usable true outcomes (awaiting labels), so it has no bad rates" in said(
        months
    )
