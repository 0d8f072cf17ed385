from dataclasses import replace

import numpy as np
import pytest
from synthetic_rows import dataset_of, people, with_continuous_attribute

from reaudit.learning.dataset import Rows
from reaudit.learning.representations.registry import ORIGINAL_P, fit
from reaudit.proxies.dropping import assess_dropping, parity_interval
from reaudit.proxies.features import find_proxies
from reaudit.proxies.representations import probe_representation
from reaudit.report.sections.proxies import dropping_sentence
from reaudit.settings.represent import Nrl, Probe, Sealed

QUICK = Probe(max_rows=600, transport_rows=80)


@pytest.mark.parametrize(
    ("frame", "answer", "words"),
    [
        (people(), "not_enough", "reveal kind, above all proxy"),
        (people(30_000, bias=0), "enough", "No feature was shown"),
        (people(300, bias=0), "unclear", "too little data"),
        (people().drop(columns="label"), "no_labels", "above all proxy"),
    ],
    ids=["biased", "even", "small", "unlabelled"],
)
def test_whether_dropping_the_column_is_enough(frame, answer, words):
    data = dataset_of(frame)
    dropping = assess_dropping(data, enough_parity=1.1, c=1)
    assert dropping.answer == answer
    assert words in dropping_sentence(dropping, find_proxies("kind", data, 500, 0))


@pytest.mark.parametrize("true_parity", [1, 1.5])
def test_the_parity_interval_holds_its_level(true_parity):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(4), [40, 100, 300, 300])
    rows, covered = Rows(group, group, group, group, np.ones(len(group))), []
    for _ in range(400):
        score = rng.beta(1, 2, len(group)) / np.where(group == 0, true_parity, 1)
        _, low, high = parity_interval(score, rows)
        covered.append(low <= true_parity <= high)
    assert np.mean(covered) >= 0.93


def test_the_score_gap_is_within_k_times_w1_and_the_bound_is_not_idle():
    data = dataset_of(people(groups=3).filter(regex="row|label|kind|proxy"))
    found = probe_representation(ORIGINAL_P, data, QUICK, 1, 0)
    assert len(found.groups) == 3
    assert all(group["mean_score_gap"] <= group["k_times_w1"] for group in found.groups)
    assert found.overall["mean_score_gap"] > 0.7 * found.overall["k_times_w1"]


def test_shrinking_a_representation_changes_no_figure():
    data = dataset_of(people())
    fitted = fit("nrl", data.train, Nrl(alpha=0), 0)
    shrunk = replace(fitted, weights={k: v / 1024 for k, v in fitted.weights.items()})
    before, after = (
        probe_representation(f, data, QUICK, 0.01, 0).overall for f in (fitted, shrunk)
    )
    assert before["linear_probe_auc"] > 0.9
    assert after == pytest.approx(before)


def test_a_continuous_attribute_gets_regression_probes():
    data = dataset_of(with_continuous_attribute(people()), continuous=True)
    fits = ORIGINAL_P, fit("nrl", data.train, Nrl(), 0)
    before, after = (probe_representation(fitted, data, QUICK, 1, 0).overall for fitted in fits)
    assert min(before["linear_probe_r2"], before["boosted_probe_r2"]) > 0.9
    assert after["linear_probe_r2"] < 0.01


def test_people_who_occur_twice_get_no_certificate():
    frame = people().assign(id=lambda rows: (rows["row"] % 1000).astype("str"))
    data = dataset_of(frame)
    found = probe_representation(
        fit("sealed", data.train, Sealed(steps=10), 0), data, QUICK, 1, 0
    ).overall
    assert np.isnan(found["certified_bound"]) and "ids occur twice" in found["note"]
