import numpy as np
import pytest
import torch
from applicants import applicants, dataset_of
from sklearn.metrics import mutual_info_score

from reaudit.learning.classifiers.mutual_information import Discriminator, fit_mutual_information
from reaudit.learning.classifiers.networks import Member
from reaudit.learning.classifiers.scoring import decide
from reaudit.settings.classify import MutualInformation
from reaudit.stats import gaps
from reaudit.stats.criteria import cell_members


def test_the_discriminator_reaches_the_mutual_information_of_a_two_valued_score():
    rng = np.random.default_rng(0)
    group, label = rng.integers(3, size=400), rng.integers(2, size=400)
    high = rng.random(400) < 0.2 + 0.2 * group + 0.1 * label
    members = [Member("demographic_parity", 1, 0), Member("equalised_odds", 1, 0)]
    discriminator = Discriminator(members, 3, torch.device("cpu"))
    logits = torch.tensor(np.where(high, 3.0, -3.0), dtype=torch.float32).expand(2, -1)
    for _ in range(150):
        found = discriminator(logits, torch.tensor(cell_members(label, group, 3)))
    given_label = sum(mutual_info_score(high[label == y], group[label == y]) for y in (0, 1))
    assert found.tolist() == pytest.approx([mutual_info_score(high, group), given_label], abs=1e-4)


def test_training_against_it_closes_the_gap():
    dataset = dataset_of(applicants(4000))
    settings = MutualInformation(lambdas=[0, 0.8], criteria=["demographic_parity"], steps=300)
    test = dataset.test
    plain, fair = (decide(f, test) for f in fit_mutual_information(dataset.train, settings, seed=0))
    assert gaps.ddp(plain, test.group, test.weight) > 0.3
    assert gaps.ddp(fair, test.group, test.weight) < 0.12
    assert (fair == test.label).mean() > 0.75
