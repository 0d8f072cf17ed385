"""Section N through the whole graph, and the adjusted score's export."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit
from small_projects import (
    QUICK_METHODS,
    computed,
    deliver,
    new_project,
    page_text,
    published,
    set_param,
    warm,
)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own score")]
HOME = 'home "type"'
COLUMNS = {
    "label": {"name": "repaid", "favourable": [1]},
    "decision": {"name": "pd", "below": 0.1, "unknown": [9], "words": "approved"},
    "protected": {"sex": {}, "race": {"reference": "White"}},
    "challengers": {"vendor": {"better": "higher"}},
    "id": "id",
}


def book(rows=12_000):
    """The score rewards a long stay and some kinds of home, which say nothing about repayment."""
    rng = np.random.default_rng(0)
    is_black, is_woman = rng.random((2, rows)) < [[0.3], [0.5]]
    credit = rng.normal(700 - 30 * is_black, 60).round()
    months = rng.gamma(2, np.where(is_black, 15, 30)).round()
    months[rng.random(rows) < 0.05] = np.nan
    kinds = np.array(["O'Neil Trust", "Élite", "1.5", "rent"])
    home = np.where(rng.random(rows) < 0.5 * is_black, 3, rng.integers(4, size=rows))
    merit = (credit - 700) / 60
    odds = 1.3 + merit + np.nan_to_num(months, nan=20) / 70 + np.array([1, 0.8, 0.5, 0])[home]
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "sex": np.where(is_woman, "female", "male"),
            "race": np.where(is_black, "Black", "White"),
            "title": np.where(is_woman, "Ms", "Mr"),
            "rate": np.where(expit(-odds).round(5) < 0.1, 9 - merit, np.nan).round(2),
            "credit": credit,
            "months": months,
            HOME: kinds[home],
            "pd": expit(-odds).round(5),
            "vendor": merit.round(3),
            "repaid": np.where(
                expit(-odds).round(5) < 0.1, rng.random(rows) < expit(2 + merit), np.nan
            ),
        }
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("own") / "lender", columns=COLUMNS)
    deliver(project, "2026-01", book())
    computed(project)
    warm(project.root, "reaudit", "export", "--out", "models/own")
    return project


def table(project, name):
    return pd.read_csv(project.reports / "2026-01" / f"{name}.csv")


def test_n3_n5_n6_the_search_is_blind_and_treats_the_breach(project):
    best, text = (
        published(project, "2026-01", "summary.json")["alternative"],
        page_text(project, "2026-01"),
    )
    assert "by race" in best["sentence"] and best["sentence"] in text
    assert best["model"] == "adjusted_score" and best["needs_trial"]
    assert "The column title gives sex away" in text and "rate seems to be filled in after" in text
    assert "| title |" not in (card := (project.root / "models/own/README.md").read_text())
    assert "| months |" in card and "Group membership was used in training" in card
    params = published(project, "2026-01", "record.json")["params"]
    assert params["measure"]["access"] == ["blind"]


def test_n7_proxies_are_screened_on_all_applicants(project):
    proxies = table(project, "proxies").query("attribute == 'race' and features == 'credit'")
    # Two normal groups half a standard deviation apart have an AUC of 0.64.
    assert proxies["auc"].between(0.61, 0.67).all() and proxies["is_proxy"].all()
    assert proxies["n"].sum() == pytest.approx(
        0.2 * (book()["race"] == proxies["group"].iloc[0]).sum(), abs=3
    )


def test_a_challenger_and_every_candidate_get_their_swaps_and_a_range(project):
    rows, (vendor,) = book(), table(project, "challengers").to_dict("records")
    old, new = rows["pd"] < 0.1, rows["vendor"] >= vendor["threshold"]
    assert (vendor["swapped_in"], vendor["swapped_out"]) == ((new & ~old).sum(), (old & ~new).sum())
    assert vendor["swapped_share"] == pytest.approx((new != old).mean())
    assert vendor["bad_rate_low"] < expit(-2 - rows["vendor"][new]).mean() < vendor["bad_rate_high"]
    swapped = table(project, "groups").query("subject == 'vendor' and group == 'Black'")
    swapped = swapped.set_index("metric")["value"]
    assert swapped["swapped_in_rate"] == pytest.approx((new & ~old)[rows["race"] == "Black"].mean())
    assert table(project, "models").query("not baseline")["break_even"].notna().all()


@pytest.mark.parametrize("as_text", [False, True])
def test_the_sql_gives_the_decisions_of_predict(project, tmp_path, as_text):
    rows = book().astype({"months": object})
    rows.loc[:99, HOME] = np.resize([" o'neil trust", "ÉLITE", "1.50", "RENT.", "tent", None], 100)
    rows.loc[100:199, "months"] = np.resize([-5, 1e6, 0.5, "N/A" if as_text else None], 100)
    rows.loc[200:203, "pd"] = [np.nan, 9, 0, 1]
    rows.to_csv(tmp_path / "new.csv", index=False)
    folder = project.root / "models/own"
    warm(tmp_path, "reaudit", "predict", folder, "new.csv", "--out", "out.csv")
    ours, options = pd.read_csv(tmp_path / "out.csv"), {"dtype": str, "keep_default_na": False}
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv(tmp_path / "new.csv", **options if as_text else {}).to_sql(
            "applicants", database
        )
        theirs = pd.read_sql((folder / "apply.sql").read_text(), database)
        database.execute("UPDATE applicants SET months = '1,200'")
        assert (
            pd.read_sql((folder / "apply.sql").read_text(), database)["adjusted_decision"]
            .isna()
            .all()
        )
    assert {"months", HOME} <= set(pd.read_csv(folder / "points.csv")["feature"])
    np.testing.assert_array_equal(theirs["adjusted_decision"], ours["decision"])
    np.testing.assert_allclose(theirs["adjusted_score"], ours["score"], atol=1e-9)
    assert ours["decision"].isna().sum() == 2
    assert ours["decision"].mean() == pytest.approx((rows["pd"] < 0.1).mean(), abs=0.03)


def test_the_points_table_by_hand_gives_the_scores_and_the_audits_own_decisions(project, tmp_path):
    rows, folder = book(), project.root / "models/own"
    warm(
        project.root,
        "reaudit",
        "predict",
        folder,
        "data/snapshots/2026-01.csv",
        "--out",
        tmp_path / "o.csv",
    )
    ours, total = pd.read_csv(tmp_path / "o.csv"), np.log(rows["pd"] / (1 - rows["pd"]))
    for line in pd.read_csv(folder / "points.csv").to_dict("records"):
        values = rows[line["feature"]]
        if isinstance(line["category"], str):
            total += line["points"] * (values.astype(object).fillna("(blank)") == line["category"])
        else:
            inside = values.notna() & ~(values < line["from"]) & ~(values >= line["below"])
            total += inside * (
                line["points"] + line["per_unit"] * (values - line["from"]).fillna(0)
            )
    np.testing.assert_allclose(ours["score"], total, atol=1e-8)
    parts = (
        pd.read_parquet(project.work / "normalize" / f"{name}.parquet")
        for name in ("rows", "unlabelled")
    )
    test = pd.concat(parts).query("split == 'test'")["id"].astype(int)
    best = table(project, "models").query("chosen").iloc[0]
    assert ours["decision"][test].mean() == pytest.approx(best["approval_rate"])
    assert ((ours["score"] <= best["threshold"]) == ours["decision"]).all()


def test_n4_a_leak_is_named_and_stops_the_recommendation_until_it_is_denied(project, tmp_path):
    later = type(project)(shutil.copytree(project.root, tmp_path / "later"))
    rows = book(6000)
    deliver(later, "2026-02", rows.assign(days_late=90 * (1 - rows["repaid"].fillna(1))))
    set_param(later, "measure.champion", "models/own")
    computed(later, "2026-02")
    summary = published(later, "2026-02", "summary.json")
    assert (summary["fairer_model"], summary["alternative"]) == ("not_searched", None)
    assert "can almost be read off days_late" in page_text(later, "2026-02")
    assert summary["champion"]["rows"] == 6000 and summary["champion"]["impact_ratio"] > 0.6
    set_param(later, "validation.not_leaks", ["Days_Late"])
    computed(later, "2026-02")
    assert published(later, "2026-02", "summary.json")["alternative"]


@pytest.mark.parametrize("file", ["approved-only", "everyone"])
def test_n1_n2_the_shared_book(public_data, tmp_path, file):
    case = public_data.parent / "cases" / "N1"
    if not case.is_dir():
        pytest.skip("the case N1 is not beside the public data")
    params = yaml.safe_load((case / "params.yaml").read_text())
    project = new_project(tmp_path, **params, represent=QUICK_METHODS["represent"], train_fair={})
    deliver(project, "2026-01", rows := pd.read_csv(case / f"{file}.csv"))
    computed(project)
    best = published(project, "2026-01", "summary.json")["alternative"]
    assert "Taking months_at_address out of your score" in page_text(project, "2026-01")
    assert best["goal_ratio"] >= 0.69 and best["needs_trial"] == (file == "approved-only")
    warm(tmp_path, "reaudit", "export", "--out", "models/best")
    rates = []
    for months in (18, 120):
        # The deployed score gives 0.571 points for each month.
        score = rows["score"] + 0.571 * (months - rows["months_at_address"])
        rows.assign(months_at_address=months, score=score).to_csv(tmp_path / "new.csv", index=False)
        warm(tmp_path, "reaudit", "predict", "models/best", "new.csv", "--out", "out.csv")
        rates.append(pd.read_csv(tmp_path / "out.csv")["decision"].mean())
    assert rates[1] == pytest.approx(rates[0], abs=0.02)
