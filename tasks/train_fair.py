"""Trains one kind of fair classifier, at every setting that params list."""

from reaudit.learning.fitted import save_fitted
from reaudit.settings.stages import AIMED
from reaudit.tasks.stage import TRAINING, Stage


def run(stage: Stage) -> None:
    settings = getattr(stage.params.train_fair, stage.item)
    save_fitted([], stage.out)
    if not settings.enabled:
        return stage.skip("it is switched off")
    if reason := stage.skipped("normalize") or stage.skipped("normalize", TRAINING):
        return stage.skip(reason)
    is_adjusted = stage.item == "adjusted_score"
    if is_adjusted and not ((decision := stage.params.columns.decision) and decision.is_score):
        return stage.skip("it needs a deployed score")

    from reaudit.learning.applicants import Applicants
    from reaudit.learning.classifiers.registry import Job, train_fair
    from reaudit.learning.dataset import NEEDS_LABELS, CannotApply
    from reaudit.tasks.normalized import load_dataset

    params, has_goal = stage.params, stage.item in AIMED
    dataset = load_dataset(stage, with_unlabelled=has_goal, with_estimates=True)
    if not (dataset.has_labels or is_adjusted):
        return stage.skip(NEEDS_LABELS)
    stage.progress(f"training on {len(dataset.train):,} rows")
    if not is_adjusted:
        stage.note_device()
    job = Job.of(dataset, params.seed, stage.workers)
    if has_goal:
        applicants = Applicants.of(dataset, "train", params.columns)
        job = job.toward(params.measure, applicants, params.normalize.min_group_rows)
    try:
        return save_fitted(train_fair(stage.item, job, settings), stage.out)
    except CannotApply as obstacle:
        return stage.skip(str(obstacle))
