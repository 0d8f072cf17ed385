"""Trains one kind of fair classifier, at every setting that params list."""

from reaudit.learning.fitted import save_fitted
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    settings = getattr(stage.params.train_fair, stage.item)
    save_fitted([], stage.out)
    if not settings.enabled:
        return stage.skip("it is switched off")
    if reason := stage.skipped("normalize"):
        return stage.skip(reason)

    from reaudit.learning.classifiers.registry import NEEDS_LABELS, Job, train_fair
    from reaudit.tasks.normalized import load_dataset

    dataset = load_dataset(stage)
    if not dataset.has_labels:
        return stage.skip(NEEDS_LABELS)
    stage.progress(f"training on {len(dataset.train):,} rows")
    job = Job.of(dataset, stage.params.seed, stage.params.measure.approval_rate, stage.workers)
    return save_fitted(train_fair(stage.item, job, settings), stage.out)
