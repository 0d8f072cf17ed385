import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from reaudit.disparity.performance import decision_counts, performance
from reaudit.stats import gaps, quality
from reaudit.stats.criteria import BLOCKS, COLUMNS, cell_members, gap_matrix, gaps_of, signed_gaps
from reaudit.stats.sums import cell_sums


def people(seed, groups):
    rng = np.random.default_rng(seed)
    group, label = rng.integers(groups, size=300), rng.integers(2, size=300)
    score = (0.6 * rng.random(300) + 0.2 * label + 0.2 * group / groups).round(2)
    return score, label, group, rng.uniform(0.5, 3, 300) if seed % 2 else np.ones(300)


def figures_of(decision, label, group, weight):
    names = [str(code) for code in range(group.max() + 1)]
    return performance(decision_counts(decision, label, group, weight, names), 0.95, 1)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("groups", [2, 4])
def test_every_route_to_a_gap_agrees_with_fairlearn(seed, groups):
    score, label, group, weight = people(seed, groups)
    decision = score >= 0.5
    rates = {
        "rate": fairlearn.selection_rate,
        "tpr": fairlearn.true_positive_rate,
        "fpr": fairlearn.false_positive_rate,
    }
    frame = fairlearn.MetricFrame(
        metrics=rates,
        y_true=label,
        y_pred=decision.astype(int),
        sensitive_features=group,
        sample_params={name: {"sample_weight": weight} for name in rates},
    )
    sums = (frame.by_group - frame.overall).abs().sum()
    expected = {"ddp": sums.rate, "opportunity_gap": sums.tpr, "deo": sums.tpr + sums.fpr}
    assert gaps.ddp(decision, group, weight) == pytest.approx(expected["ddp"])
    assert gaps.deo(decision, label, group, weight) == pytest.approx(expected["deo"])
    figures = figures_of(decision, label, group, weight)
    table = cell_sums((group, label, decision), (groups, 2, 2), weight)[..., 1]
    members = cell_members(label, group, groups) * weight[:, None]
    in_training = decision @ members @ gap_matrix(members.sum(axis=0))
    for criterion in BLOCKS:
        wanted = pytest.approx(expected[COLUMNS[criterion]])
        assert figures[COLUMNS[criterion]] == wanted
        assert np.abs(signed_gaps(table, criterion)).sum() == wanted
        assert np.abs(in_training[gaps_of(criterion, groups)]).sum() == wanted
    assert figures["impact_ratio"] == pytest.approx(frame.ratio().rate)
    if groups == 2:
        assert figures["ddp"] == pytest.approx(frame.difference().rate)
    means = fairlearn.MetricFrame(
        metrics=fairlearn.mean_prediction,
        y_true=label,
        y_pred=score,
        sensitive_features=group,
        sample_params={"sample_weight": weight},
    )
    assert gaps.score_parity(score, group, weight) == pytest.approx(1 / means.ratio())


@pytest.mark.parametrize("seed", range(2))
def test_quality_agrees_with_scikit_learn_and_counts_unknown_groups(seed):
    score, label, group, weight = people(seed, 3)
    decision = score >= 0.5
    figures = figures_of(decision, label, group - 1, weight)
    assert figures["accuracy"] == pytest.approx(
        accuracy_score(label, decision, sample_weight=weight)
    )
    assert figures["f1"] == pytest.approx(f1_score(label, decision, sample_weight=weight))
    known = group > 0
    assert figures["ddp"] == pytest.approx(gaps.ddp(decision[known], group[known], weight[known]))
    expected = roc_auc_score(label, score, sample_weight=weight)
    assert quality.auc(score, label, weight) == pytest.approx(expected)
    features = np.random.default_rng(seed).normal(size=(300, 4))
    distances = np.linalg.norm(features[:, None] - features, axis=2)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argmin(axis=1)
    expected = 1 - np.average(np.abs(score - score[nearest]), weights=weight)
    neighbours = quality.nearest_neighbours(features, seed=0)
    assert quality.consistency(score, neighbours, weight) == pytest.approx(expected)


def test_a_row_is_not_its_own_neighbour_where_it_has_a_twin():
    rows, nearest = quality.nearest_neighbours(np.array([[0.0], [0], [5], [5]]), seed=0)
    assert dict(zip(rows, nearest, strict=True)) == {0: 1, 1: 0, 2: 3, 3: 2}


def test_opposite_gaps_never_cancel():
    group, label, decision = np.array([[0, 0, 1, 1], [1, 0, 1, 0], [1, 0, 0, 1]])
    figures = figures_of(decision, label, group, np.ones(4))
    assert (figures["ddp"], figures["opportunity_gap"], figures["deo"]) == (0, 1, 2)
    assert gaps.deo(decision, label, group, np.ones(4)) == 2


def test_a_group_with_one_label_leaves_deo_undefined():
    group, label = np.repeat([0, 1], 4), np.array([1, 1, 0, 0, 0, 0, 0, 0])
    decision = np.array([1, 1, 0, 0, 1, 0, 0, 0])
    figures = figures_of(decision, label, group, np.ones(8))
    assert figures["ddp"] == 0.25
    assert np.isnan([figures["deo"], gaps.deo(decision, label, group, np.ones(8))]).all()


def test_the_impact_ratio_is_undefined_only_where_no_one_is_favoured():
    group, label, weight = np.repeat([0, 1], 10), np.tile([0, 1], 10), np.ones(20)
    assert np.isnan(figures_of(np.zeros(20), label, group, weight)["impact_ratio"])
    figures = figures_of(np.arange(20) >= 15, label, group, weight)
    assert figures["impact_ratio"] == figures["impact_ratio_low"] == 0
    assert 0.3 < figures["impact_ratio_high"] < 1
