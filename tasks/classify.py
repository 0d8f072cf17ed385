"""Fits ridge logistic regression on each representation."""

from reaudit.learning.classifiers.on_representations import fit_on_representation
from reaudit.learning.dataset import NEEDS_LABELS
from reaudit.learning.fitted import save_fitted
from reaudit.learning.representations.registry import load_all
from reaudit.tasks.normalized import load_dataset
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    save_fitted([], stage.out)
    if reason := stage.skipped("normalize"):
        return stage.skip(reason)
    dataset = load_dataset(stage)
    if not dataset.has_labels:
        return stage.skip(NEEDS_LABELS)
    representations = load_all(stage.input("represent"))
    if dataset.preparation.is_estimated:
        representations = [fit for fit in representations if fit.access == "blind"]
    c = stage.params.classify.c
    fits = stage.workers.map(fit_on_representation, representations, dataset.train, c)
    return save_fitted(list(fits), stage.out)
