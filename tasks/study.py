"""Runs the papers' experiments on the audited rows."""

from reaudit.base.tables import to_csv
from reaudit.learning.dataset import CannotApply
from reaudit.learning.fitted import load_fitted
from reaudit.papers.experiments import run_experiments
from reaudit.tasks.normalized import BY_GROUP, load_dataset
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    if reason := stage.skipped("normalize") or stage.skipped("normalize", BY_GROUP):
        stage.skip(reason)
        return
    usable = (fitted for fitted in load_fitted(stage.input("represent", "nrl")) if not fitted.flaw)
    try:
        experiments, review = run_experiments(
            load_dataset(stage), next(usable, None), stage.params, stage.workers
        )
    except CannotApply as obstacle:
        stage.skip(str(obstacle))
        return
    write_result(stage.out, experiments)
    if experiments.sweeps is not None or experiments.paper_protocol is not None:
        stage.note_device()
    if review is not None:
        (stage.out / "review.csv").write_bytes(to_csv(review).encode())
