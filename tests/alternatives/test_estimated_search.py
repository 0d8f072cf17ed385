"""The search for a fairer model, judged on the true race that it never sees."""

import numpy as np
import pytest
from months import figure
from proxy_book import COLUMNS, decisions, loans, searched, true_ratio

from reaudit.learning.dataset import CannotApply


@pytest.fixture(scope="module")
def search():
    return searched(loans(30_000, 0, names="shared", region="3"), methods=("boosted", "kde"))


@pytest.fixture(scope="module")
def new():
    return loans(100_000, 1, names="shared", region="3")


def test_the_recommended_model_is_truly_fairer_and_its_interval_holds_the_truth(search, new):
    found, fits, dataset = search
    before, after = (
        true_ratio(decisions(row, fits, dataset, new), new)
        for row in (found.baseline, found.recommended)
    )
    assert before < 0.68 and after > 0.78
    for row, truth in ((found.baseline, before), (found.recommended, after)):
        key = {"subject": row["model"], "setting": row["setting"], "group": "Black"}
        ratio = figure(found.model_groups, metric="impact_ratio", **key)
        assert ratio["low"] < truth < ratio["high"]
    best = found.recommended
    assert best["ratio_change_low"] < after - before < best["ratio_change_high"]


def test_the_network_is_made_fairer_by_the_probabilities_too(search, new):
    found, fits, dataset = search
    rows = found.models.query("model == 'kde' and flaw == ''").to_dict("records")
    ratios = [true_ratio(decisions(row, fits, dataset, new), new) for row in rows]
    assert min(ratios) < 0.75 and max(ratios) > 0.88


def test_no_model_reads_or_infers_the_group(search):
    found, fits, dataset = search
    assert {fit.access for fit in fits} == {"blind"}
    assert dataset.train.inputs("aware").shape[1] == 2 and (dataset.train.group == -1).all()
    assert found.held_out.left_out == ["American Indian or Alaska Native", "Two or more"]


def test_an_estimated_groups_gain_is_not_spread_over_the_others(search, new):
    found, fits, dataset = search
    before, after = (decisions(r, fits, dataset, new) for r in (found.baseline, found.recommended))
    for group in ("Black", "White"):
        effect = figure(found.model_effects, group=group)
        truth = (after * 1 - before)[new["truth"] == group].mean()
        assert effect["low"] < truth < effect["high"]
        net = (effect["gain"] - effect["lose"]) / effect["n"]
        assert net == pytest.approx(effect["change"], abs=0.005)


def test_nothing_is_recommended_where_there_is_no_gap():
    found, *_ = searched(loans(15_000, 2, proxy=0))
    assert found.recommended is None


def test_the_search_by_a_recorded_column_watches_estimated_groups_too():
    """Women have less income, and leaning on tenure instead would be at Black people's cost."""
    rows = loans(30_000, 3)
    is_woman = rows["sex"] == "female"
    rows["income"] -= 0.9 * is_woman
    rows["repaid"] &= np.random.default_rng(0).random(len(rows)) < np.where(
        is_woman & (rows["income"] < 0), 0.3, 1
    )
    found, *_ = searched(rows, COLUMNS | {"protected": COLUMNS["protected"] | {"sex": {}}})
    assert found.attribute == "sex" and found.models["widens"].str.contains("Black").any()
    assert found.recommended is None or not found.recommended["widens"]


def test_a_zip_code_alone_is_not_enough():
    columns = COLUMNS | {"protected": {"race": {"infer": {"zip": "zip"}}}}
    with pytest.raises(CannotApply, match="from a ZIP code alone"):
        searched(loans(2000, 0), columns)
