"""Measures what the features, and each representation of them, give away."""

import os

import pandas as pd

from reaudit.base import published
from reaudit.learning.representations.registry import load_all
from reaudit.proxies.dropping import Probed, assess_dropping
from reaudit.proxies.features import find_proxies, protected_attributes
from reaudit.proxies.representations import probe_representation
from reaudit.tasks.normalized import BY_GROUP, load_dataset
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import Stage

# POT would import torch, which takes seconds, only to offer it as a backend.
os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")


def run(stage: Stage) -> None:
    if reason := stage.skipped("normalize") or stage.skipped("normalize", BY_GROUP):
        return stage.skip(reason)
    dataset, settings = load_dataset(stage, with_unlabelled=True), stage.params.probe
    c, seed = stage.params.classify.c, stage.params.seed
    attributes, fits = protected_attributes(dataset.frame), load_all(stage.input("represent"))
    stage.progress(f"looking for proxies of {', '.join(attributes)}")
    found = stage.workers.map(find_proxies, attributes, dataset, settings.max_rows, seed)
    proxies = pd.concat(found, ignore_index=True)
    stage.progress(f"probing {len(fits)} representations")
    measures = list(stage.workers.map(probe_representation, fits, dataset, settings, c, seed))
    probed = Probed(
        assess_dropping(dataset, enough_parity=settings.enough_parity, c=c),
        proxies,
        published.REPRESENTATIONS.of(m.overall for m in measures),
        published.REPRESENTATION_GROUPS.of(group for m in measures for group in m.groups),
    )
    return write_result(stage.out, probed)
