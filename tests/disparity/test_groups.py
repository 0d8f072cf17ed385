import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fairlearn import metrics as fairlearn
from months import COMPAS, DECIDED, figure, people
from sklearn.metrics import precision_score, roc_auc_score
from statsmodels.stats.contingency_tables import StratifiedTable

from reaudit import audit
from reaudit.base.tables import to_csv
from reaudit.disparity import tally
from reaudit.disparity.snapshot import measure_snapshot
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params

UNNAMED = {**DECIDED, "protected": {"group": {}}}
LABELLED = {**DECIDED, "label": {"name": "truth", "favourable": [1]}}
SCORED = {**LABELLED, "decision": {"name": "score", "at_least": 0.5}}


def measured(parts, params):
    return {
        name: t for name, t in vars(measure_snapshot(parts, params)).items() if name != "people"
    }


def value(groups, group, metric, subject="decision"):
    return figure(groups, subject=subject, group=group, metric=metric, stratum="")["value"]


def random_rows(seed, size=600):
    random = np.random.default_rng(seed)
    truth = random.integers(0, 2, size)
    score = np.round(0.2 * truth + 0.8 * random.random(size), 2)
    return pd.DataFrame(
        {
            "group": random.choice(["A", "B", "C"], size, p=[0.5, 0.3, 0.2]),
            "other": random.choice(["x", "y"], size),
            "truth": truth,
            "score": score,
            "decided": (score >= 0.5).astype(int),
            "w": random.uniform(0.2, 3, size),
        }
    )


@pytest.mark.parametrize(
    ("higher", "lower", "ratio", "shortfall"),
    [
        ((48, 80), (12, 40), 0.5, 8),
        ((3, 5), (2, 5), 2 / 3, 0.5),
        ((5000, 10_000), (4800, 10_000), 0.96, 100),
    ],
)
def test_hand_worked_ratios_and_shortfalls(higher, lower, ratio, shortfall):
    groups = audit(people(A=higher, B=lower), DECIDED).groups
    assert value(groups, "B", "impact_ratio") == pytest.approx(ratio)
    assert value(groups, "B", "shortfall") == pytest.approx(shortfall)


@pytest.mark.parametrize("name", ["B", "NA"])
def test_blank_groups_are_counted_apart_and_na_is_a_group(name):
    rows = pd.concat(
        [people(A=(3, 4), **{name: (1, 4)}), pd.DataFrame({"group": [None, ""], "decided": 1})]
    )
    result = audit(rows, UNNAMED)
    assert value(result.groups, name, "favourable_rate_gap") == -0.5
    assert value(result.groups, name, "impact_ratio") == pytest.approx(1 / 3)
    assert value(result.groups, "", "unknown_rows") == 2
    assert figure(result.gaps, metric="ddp")["value"] == pytest.approx(0.5)
    assert figure(result.local_law_144, metric="unknown_rows")["value"] == 2


def test_a_blank_label_is_counted_and_left_out_of_error_rates():
    rows = pd.DataFrame({"group": "A", "truth": [1, 1, 0, None], "decided": [1, 0, 0, 1]})
    groups = audit(rows, LABELLED).groups
    assert value(groups, "A", "unknown_rows", "label") == 1
    assert value(groups, "A", "favourable_rate") == 0.5
    assert value(groups, "A", "false_positive_rate") == 0
    assert figure(groups, metric="precision")[["value", "n"]].tolist() == [1, 1]


def test_a_group_with_one_class_has_no_true_positive_rate_auc_or_odds_gap():
    rows = pd.DataFrame(
        {
            "group": list("AAAABBBB"),
            "truth": [1, 1, 0, 0, 0, 0, 0, 0],
            "score": [1, 1, 0, 0, 1, 0, 0, 0],
        }
    )
    result = audit(rows, SCORED)
    assert figure(result.gaps, metric="ddp")["value"] == pytest.approx(0.25)
    assert value(result.groups, "B", "false_positive_rate_gap") == 0.25
    for undefined in (
        figure(result.groups, group="B", metric="true_positive_rate"),
        figure(result.groups, group="B", metric="auc"),
        figure(result.gaps, metric="deo"),
    ):
        assert undefined[["value", "low", "high"]].isna().all()
        assert undefined["note"]


def test_a_tiny_group_is_never_the_reference_and_its_interval_is_wide():
    groups = audit(people(A=(15, 30), B=(15, 30), C=(1, 1)), UNNAMED).groups
    tiny = figure(groups, group="C", metric="favourable_rate")
    assert tiny[["low", "high"]].tolist() == pytest.approx([0.207, 1], abs=1e-3)
    assert "too small" in tiny["note"]
    assert value(groups, "A", "impact_ratio") == value(groups, "B", "impact_ratio") == 1


def test_nobody_favoured_is_no_pass():
    rows = people(A=(0, 10), B=(0, 10)).assign(truth=[0, 1] * 10)
    result = audit(rows, LABELLED, policy={"min_group_size": 5})
    assert value(result.groups, "B", "favourable_rate_gap") == 0
    assert np.isnan(value(result.groups, "B", "impact_ratio"))
    assert np.isnan(value(result.groups, "B", "precision"))
    assert result.verdict == "not_assessable"


def test_one_group_never_favoured_has_a_ratio_of_zero():
    groups = audit(people(A=(0, 10), B=(5, 10)), UNNAMED).groups
    assert [value(groups, name, "impact_ratio") for name in "AB"] == [0, 1]


def test_opposite_gaps_never_cancel():
    rows = pd.DataFrame({"group": list("AABB"), "truth": [1, 0, 1, 0], "decided": [1, 0, 0, 1]})
    result = audit(rows, LABELLED)
    assert value(result.groups, "B", "true_positive_rate_gap") == -1
    assert value(result.groups, "B", "false_positive_rate_gap") == 1
    assert result.gaps.set_index("metric")["value"].to_dict() == {"ddp": 0, "deo": 2}


@pytest.mark.parametrize(("sign", "rule"), [(1, {"at_least": 0.8}), (-1, {"below": -0.79})])
def test_scores_are_cut_by_the_rule_and_by_the_median(sign, rule):
    scores = sign * np.array([0.9, 0.8, 0.7, 0.1, 0.8, 0.3, 0.2, 0.1])
    rows = pd.DataFrame({"group": list("AAAABBBB"), "score": scores})
    result = audit(rows, {**DECIDED, "decision": {"name": "score", **rule}})
    assert [value(result.groups, name, "favourable_rate") for name in "AB"] == [0.5, 0.25]
    assert [value(result.groups, name, "scoring_rate") for name in "AB"] == [0.75, 0.25]
    assert figure(result.local_law_144, group="B", metric="scoring_ratio")["value"] == 1 / 3
    pooled = np.sqrt((scores[:4].var(ddof=1) + scores[4:].var(ddof=1)) / 2)
    difference = value(result.groups, "B", "standardised_mean_difference")
    assert difference == pytest.approx((0.35 - 0.625) / pooled)


def test_one_class_labels_give_no_error_rate_at_all():
    groups = audit(people(A=(20, 40), B=(10, 40)).assign(truth=0), LABELLED).groups
    errors = groups[groups["metric"].str.contains("positive|precision|predictive")]
    assert len(errors) == 18
    assert errors["value"].isna().all()
    assert errors["note"].str.contains("unusable labels").all()
    assert value(groups, "B", "impact_ratio") == 0.5


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_fairlearn_and_scikit_learn(seed, weighted):
    rows = random_rows(seed)
    weight = rows["w"] if weighted else pd.Series(1.0, rows.index)
    result = audit(rows, {**SCORED, "weight": "w" if weighted else None})
    peers = {
        "favourable_rate": fairlearn.selection_rate,
        "true_positive_rate": fairlearn.true_positive_rate,
        "false_positive_rate": fairlearn.false_positive_rate,
        "precision": precision_score,
    }
    frame = fairlearn.MetricFrame(
        metrics=peers,
        y_true=rows["truth"],
        y_pred=rows["decided"],
        sensitive_features=rows["group"],
        sample_params={name: {"sample_weight": weight} for name in peers},
    )
    for group, part in rows.groupby("group"):
        w = weight[part.index]
        expected = frame.by_group.loc[group].to_dict() | {
            "auc": roc_auc_score(part["truth"], part["score"], sample_weight=w),
            "mean_score": np.average(part["score"], weights=w),
        }
        assert {m: value(result.groups, group, m) for m in expected} == pytest.approx(expected)
    gaps = (frame.by_group - frame.overall).abs().sum()
    assert figure(result.gaps, metric="ddp")["value"] == pytest.approx(gaps["favourable_rate"])
    odds = gaps["true_positive_rate"] + gaps["false_positive_rate"]
    assert figure(result.gaps, metric="deo")["value"] == pytest.approx(odds)


def test_calibration_is_the_share_of_favourable_labels_in_each_band():
    rows = random_rows(0)
    calibration = audit(rows, SCORED).calibration.query("group == 'B'")
    rows = rows[rows["group"] == "B"]
    bands = pd.cut(rows["score"], [*calibration["score_from"], np.inf], right=False)
    expected = rows.groupby(bands, observed=False)["truth"].agg(["mean", "size"])
    assert calibration["n"].sum() == len(rows)
    np.testing.assert_allclose(calibration[["value", "n"]], expected)


@pytest.mark.parametrize("seed", range(5))
def test_row_order_group_names_and_label_coding_change_nothing(seed):
    rows = random_rows(seed, size=90)
    names = {"A": "zebra", "B": "=mid", "C": "NA"}
    recoded = rows.sample(frac=1, random_state=seed).assign(
        group=rows["group"].map(names), truth=rows["truth"].map({1: "good", 0: "bad"})
    )
    columns = {**SCORED, "label": {"name": "truth", "favourable": ["good"]}}
    plain = audit(rows, SCORED).groups
    other = audit(recoded, {**columns, "protected": {"group": {"reference": "zebra"}}}).groups
    key = ["subject", "group", "metric"]
    plain, other = (
        table.set_index(key).sort_index()[["value", "low", "high", "n"]]
        for table in (plain.assign(group=plain["group"].map(names)), other)
    )
    pd.testing.assert_frame_equal(plain, other)


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_is_in_range_or_says_why_it_is_undefined(seed):
    rows = random_rows(seed, size=2 + 4 * seed)
    rows.loc[rows["w"] < 0.6, "w"] = 0
    rows.loc[rows["w"] > 2.7, ["score", "truth"]] = np.nan
    roles = {"protected": {"group": {}, "other": {}}, "intersections": [["group", "other"]]}
    roles |= {"strata": ["job"], "weight": "w" if seed % 2 else None}
    result = audit(rows.assign(job=rows.index % 2), SCORED | roles, policy={"min_group_size": 3})
    for table in (result.groups, result.gaps, result.local_law_144, result.calibration):
        defined = table.dropna(subset="value")
        assert (table.loc[table["value"].isna(), "note"] != "").all()
        assert np.isfinite(defined["value"]).all()
        assert not (defined["low"] > defined["value"] + 1e-9).any()
        assert not (defined["high"] < defined["value"] - 1e-9).any()
    groups = result.groups.dropna(subset="value")
    rates = groups[groups["metric"].str.fullmatch(".*_rate|precision|auc")]
    assert rates[["low", "high"]].stack().between(0, 1).all()
    assert (groups.loc[groups["metric"].str.endswith("ratio"), "low"] >= 0).all()


@pytest.mark.parametrize("max_dense_cells", [1 << 20, 4])
def test_counting_in_parts_gives_the_same_tables(monkeypatch, max_dense_cells):
    roles = {"protected": {"group": {}, "other": {}}, "intersections": [["group", "other"]]}
    params = parse_params({"columns": SCORED | roles | {"weight": "w"}}, source="test")
    table = pa.concat_tables(SnapshotReader(random_rows(0), params.columns, params.ingest))
    whole = measured([table], params)
    monkeypatch.setattr(tally, "_MAX_DENSE_CELLS", max_dense_cells)
    for name, pieced in measured([table[:1], table[1:7], table[7:]], params).items():
        pd.testing.assert_frame_equal(pieced, whole[name])
    assert to_csv(whole["counts"]).count("\n") == 1 + 4 * (3 + 2 + 6)


@pytest.mark.parametrize("weight", [None, "w"])
def test_repeated_scores_are_merged_without_changing_a_figure(weight):
    params = parse_params({"columns": SCORED | {"weight": weight}}, source="test")
    rows = random_rows(0, size=3000)
    rows.loc[::7, "score"] = np.nan
    table = pa.concat_tables(SnapshotReader(rows, params.columns, params.ingest))
    small = [table[start : start + 500] for start in range(0, 3000, 500)]
    mixed = [table[:2500], table[2500:]]
    merged = [tally.tally_part(part).scores[0].merged is not None for part in (*mixed, small[0])]
    assert merged == [True, False, False]
    for name, expected in measured(small, params).items():
        pd.testing.assert_frame_equal(measured(mixed, params)[name], expected)


def test_strata_undo_simpsons_paradox():
    easy, hard = people(A=(720, 900), B=(80, 100)), people(A=(20, 100), B=(180, 900))
    rows = pd.concat([easy.assign(job="easy"), hard.assign(job="hard")])
    groups = audit(rows, {**DECIDED, "strata": ["job"]}).groups
    assert value(groups, "B", "impact_ratio") == pytest.approx(26 / 74)
    for stratum in ("job=easy", "job=hard"):
        assert figure(groups, group="B", metric="impact_ratio", stratum=stratum)["value"] == 1
    assert figure(groups, group="B", metric="adjusted_impact_ratio")["value"] == pytest.approx(1)


def test_the_adjusted_ratio_is_mantel_and_haenszels():
    jobs = {"x": ((300, 500), (90, 200)), "y": ((50, 200), (70, 400)), "z": ((0, 0), (5, 9))}
    rows = pd.concat([people(A=a, B=b).assign(job=job) for job, (a, b) in jobs.items()])
    adjusted = figure(
        audit(rows, {**DECIDED, "strata": ["job"]}).groups,
        group="B",
        metric="adjusted_impact_ratio",
    )
    tables = [[[b[0], b[1] - b[0]], [a[0], a[1] - a[0]]] for a, b in jobs.values()]
    assert adjusted["value"] == pytest.approx(StratifiedTable(tables).riskratio_pooled)
    # In large tables the limits approach Greenland and Robins's.
    a, n, b, m = np.array([[*one, *other] for other, one in jobs.values()], float).T
    spread = ((n * m * (a + b) - a * b * (n + m)) / (n + m) ** 2).sum()
    error = np.sqrt(spread / (a * m / (n + m)).sum() / (b * n / (n + m)).sum())
    expected = adjusted["value"] * np.exp([-1.96 * error, 1.96 * error])
    assert adjusted[["low", "high"]].tolist() == pytest.approx(expected, abs=0.01)


def test_compas_gives_propublicas_error_rates(public_data):
    groups = audit(
        pd.read_csv(public_data / "compas" / "compas-scores-two-years.csv"), COMPAS
    ).groups
    for group, flagged, cleared in (
        ("African-American", 44.85, 27.99),
        ("Caucasian", 23.45, 47.72),
    ):
        assert round(100 * (1 - value(groups, group, "true_positive_rate")), 2) == flagged
        assert round(100 * value(groups, group, "false_positive_rate"), 2) == cleared
