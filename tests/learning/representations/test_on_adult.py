"""The defaults on the example, by sex, on test rows."""

from pathlib import Path

import pandas as pd
import pytest

from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.representations import registry
from reaudit.papers.scores import classifier_figures, scores_of
from reaudit.proxies.representations import probe_representation
from reaudit.reading.snapshot import SnapshotReader
from reaudit.scaffold.project import PACKAGED
from reaudit.settings.loading import load_params

pytestmark = pytest.mark.slow

PARAMS = load_params(PACKAGED / "example.yaml")
SNAPSHOTS = Path(__file__).resolve().parents[3] / "data" / "snapshots"


def adult(*names):
    readers = [
        SnapshotReader(SNAPSHOTS / f"{n}.csv.gz", PARAMS.columns, PARAMS.ingest) for n in names
    ]
    frame = pd.concat(reader.frame() for reader in readers)
    return Dataset.encode(*prepare(frame, PARAMS.columns, PARAMS.normalize, seed=PARAMS.seed))


def fit(method, data):
    fitted = registry.fit(method, data.train, getattr(PARAMS.represent, method), PARAMS.seed)
    assert fitted.access == "blind" and not fitted.flaw
    return fitted


def figures(fitted, data):
    return classifier_figures(
        scores_of(fitted, data.train, data.test, c=PARAMS.classify.c), data.test
    )


@pytest.mark.parametrize("snapshot", ["adult-1", "adult-2"])
def test_nrl_and_lfr_even_the_scores_without_collapsing(snapshot):
    data = adult(snapshot)
    nrl, lfr = (figures(fit(method, data), data) for method in ("nrl", "lfr"))
    assert figures(registry.ORIGINAL_P, data)["accuracy"] >= 0.83
    assert nrl["score_parity"] <= 1.10 and nrl["f1"] >= 0.45
    assert lfr["accuracy"] >= 0.785 and lfr["ddp"] <= 0.05


def test_sealed_hides_sex_and_certifies_it():
    data = adult("adult-1", "adult-2")
    sealed = fit("sealed", data)
    found = probe_representation(sealed, data, PARAMS.probe, PARAMS.classify.c, PARAMS.seed).overall
    assert figures(sealed, data)["accuracy"] >= 0.82
    assert found["boosted_probe_auc"] <= 0.54 and found["certified_bound"] <= 0.10
