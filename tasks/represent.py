"""Fits one family of representations on the training rows."""

from reaudit.learning.dataset import CannotApply
from reaudit.learning.fitted import Fitted, save_fitted
from reaudit.learning.representations import registry
from reaudit.tasks.normalized import BY_GROUP, load_dataset
from reaudit.tasks.stage import TRAINING, Stage


def run(stage: Stage) -> None:
    try:
        fits = _fit(stage)
    except CannotApply as reason:
        fits = []
        stage.skip(str(reason))
    save_fitted(fits, stage.out)


def _fit(stage: Stage) -> list[Fitted]:
    settings = getattr(stage.params.represent, stage.item)
    if not settings.enabled:
        raise CannotApply("it is switched off in params")
    if reason := stage.skipped("normalize") or stage.skipped("normalize", BY_GROUP):
        raise CannotApply(reason)
    if stage.item in registry.NETWORKS and (reason := stage.skipped("normalize", TRAINING)):
        raise CannotApply(reason)
    rows = load_dataset(stage).train
    stage.progress(f"fitting {stage.item} on {len(rows):,} rows")
    if _is_trained_by_torch(stage.item, settings):
        stage.note_device()
    shared = (rows, settings, stage.params.seed, stage.workers.device)
    return list(stage.workers.map(registry.fit, registry.methods_of(stage.item), *shared))


def _is_trained_by_torch(item: str, settings: object) -> bool:
    """Whether the method trains with PyTorch, rather than being solved in closed form."""
    is_deep = getattr(settings, "layers", 1) > 1
    return item in registry.NETWORKS or is_deep or getattr(settings, "solver", "") == "adversarial"
