import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance
from sklearn.metrics import roc_auc_score
from synthetic_rows import dataset_of, people

from reaudit.proxies import leakage, transport
from reaudit.proxies.features import find_proxies


def test_auc_agrees_with_scikit_learn_under_ties_and_weights():
    rng = np.random.default_rng(0)
    score, weight, amount = rng.integers(5, size=300) * 1.0, rng.random(300), rng.normal(size=300)
    inside = score + amount > 2
    area = leakage.probe_auc(score, inside, weight)
    assert area.value == pytest.approx(roc_auc_score(inside, score, sample_weight=weight))
    assert area.limits()[0] < area.value < area.limits()[1]


def test_w1_in_one_dimension_agrees_with_scipy_and_leaves_out_unknown_groups():
    rng = np.random.default_rng(0)
    group, weight = rng.integers(-1, 2, 200), rng.random(200)
    values = rng.normal(size=200) + group
    sides = transport.draw_sides(group, weight, 0, limit=500, rng=rng)
    a, b = group == 0, group == 1
    expected = wasserstein_distance(values[a], values[b], weight[a], weight[b])
    assert transport.w1(values[:, None], sides) == pytest.approx(expected)


def test_the_floor_is_what_like_groups_measure_and_unlike_groups_exceed():
    rng = np.random.default_rng(0)
    group, points = np.arange(600) % 2, rng.normal(size=(600, 5))
    sides = transport.draw_sides(group, np.ones(600), 0, limit=300, rng=rng)
    assert transport.w1(points, sides) == pytest.approx(
        transport.w1_floor(points, sides, rng), rel=0.06
    )
    points[:, 0] += 3 * group
    assert transport.w1(points, sides) > 2 * transport.w1_floor(points, sides, rng)


def test_a_learning_sample_keeps_small_groups_whole():
    group = np.repeat([0, 1, 2], [30, 2000, 5000])
    taken = leakage.learning_sample(group, 1030, np.random.default_rng(0))
    assert np.bincount(group[taken]).tolist() == [30, 500, 500]
    assert len(leakage.learning_sample(group, 10_000, np.random.default_rng(0))) == len(group)


def proxies_of(frame, **normalize):
    return find_proxies("kind", dataset_of(frame, **normalize), 8000, 0)


def test_the_planted_proxy_is_named_and_no_other():
    found = proxies_of(people(3000, bias=0.5)).set_index("kind")
    alone = found.loc["alone"]
    assert alone.loc[alone["is_proxy"], "features"].tolist() == ["proxy"]
    # Two unit normals one apart have AUC Φ(1 / √2).
    assert alone["low"].iloc[0] < 0.760 < alone["high"].iloc[0]
    assert found.loc["all", "is_proxy"] and not found.loc["rest", "is_proxy"]


def test_features_that_tell_only_together_are_named_together():
    frame = people(3000, bias=0)
    group = pd.Categorical(np.where(frame["feature:noise"] * frame["feature:proxy"] > 0, "a", "b"))
    found = proxies_of(frame.assign(**{"group:kind": group})).set_index("kind")
    assert not found.loc["alone", "is_proxy"].any()
    assert set(found.loc["leading", "features"].split(" + ")[:2]) == {"noise", "proxy"}
    assert found.loc["leading", "auc"] > 0.95


def test_noise_in_a_small_month_names_no_proxy():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 40))).add_prefix("feature:")
    found = proxies_of(people(200, bias=0).join(noise))
    assert found["auc"].max() > 0.6 and not found["is_proxy"].any()


def test_a_group_too_small_to_probe_is_listed_with_the_reason():
    frame = people(600).astype({"group:kind": "str"})
    frame.loc[:5, "group:kind"] = "rare"
    rare = proxies_of(frame).query("group == 'rare'")
    assert rare["auc"].isna().all() and rare["note"].tolist() == [leakage.NOT_PROBED]
