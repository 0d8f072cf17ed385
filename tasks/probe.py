"""Measures what the features, and each representation of them, give away."""

import os

import pandas as pd

from reaudit.learning.representations.registry import load_all
from reaudit.papers.records import table
from reaudit.proxies.dropping import assess_dropping
from reaudit.proxies.features import PROXY_COLUMNS, find_proxies, protected_attributes
from reaudit.proxies.representations import (
    GROUP_COLUMNS,
    REPRESENTATION_COLUMNS,
    probe_representation,
)
from reaudit.tasks.normalized import load_dataset
from reaudit.tasks.results import write_results
from reaudit.tasks.stage import Stage

# POT would import torch, which takes seconds, only to offer it as a backend.
os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")


def run(stage: Stage) -> None:
    measures, proxies, verdict = [], table([], PROXY_COLUMNS), None
    if reason := stage.skipped("normalize"):
        stage.skip(reason)
    else:
        dataset, settings = load_dataset(stage), stage.params.probe
        c, seed = stage.params.classify.c, stage.params.seed
        attributes, fits = protected_attributes(dataset.frame), load_all(stage.input("represent"))
        stage.progress(f"looking for proxies of {', '.join(attributes)}")
        found = stage.workers.map(find_proxies, attributes, dataset, settings.max_rows, seed)
        proxies = pd.concat(found, ignore_index=True)
        stage.progress(f"probing {len(fits)} representations")
        measures = list(stage.workers.map(probe_representation, fits, dataset, settings, c, seed))
        verdict = assess_dropping(dataset, proxies, enough_parity=settings.enough_parity, c=c)
    write_results(
        stage,
        verdict,
        proxies=proxies,
        representations=table([m.overall for m in measures], REPRESENTATION_COLUMNS),
        representation_groups=table([g for m in measures for g in m.groups], GROUP_COLUMNS),
    )
