"""Trains one kind of fair classifier, at every setting that params list."""

from reaudit.learning.fitted import save_fitted
from reaudit.tasks.stage import TRAINING, Stage


def run(stage: Stage) -> None:
    settings = getattr(stage.params.train_fair, stage.item)
    save_fitted([], stage.out)
    if not settings.enabled:
        return stage.skip("it is switched off")
    if reason := stage.skipped("normalize") or stage.skipped("normalize", TRAINING):
        return stage.skip(reason)

    from reaudit.learning.applicants import Applicants
    from reaudit.learning.classifiers.registry import Job, train_fair
    from reaudit.learning.dataset import NEEDS_LABELS
    from reaudit.tasks.normalized import load_dataset

    params, has_goal = stage.params, stage.item == "boosted"
    dataset = load_dataset(stage, with_unlabelled=has_goal, with_estimates=True)
    if not dataset.has_labels:
        return stage.skip(NEEDS_LABELS)
    stage.progress(f"training on {len(dataset.train):,} rows")
    stage.note_device()
    job = Job.of(dataset, params.seed, stage.workers)
    if has_goal:
        applicants = Applicants.of(dataset, "train", params.columns)
        job = job.toward(params.measure, applicants, params.normalize.min_group_rows)
    return save_fitted(train_fair(stage.item, job, settings), stage.out)
