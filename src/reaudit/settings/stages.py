"""Which params each stage reads. A stage reruns when, and only when, one of them changes."""

from reaudit.settings.classify import TrainFair
from reaudit.settings.represent import Represent

STAGE_PARAMS: dict[str, tuple[str, ...]] = {
    "ingest": ("columns", "ingest"),
    "validate": ("columns", "ingest", "validation", "report.suppress_below"),
    "count": ("columns", "policy.level"),
    "normalize": ("columns", "normalize", "seed"),
    **{name: (f"represent.{name}", "seed", "compute.device") for name in Represent.model_fields},
    **{name: (f"train_fair.{name}", "seed", "compute.device") for name in TrainFair.model_fields},
    "classify": ("classify",),
    "probe": ("probe", "classify", "seed"),
    "study": ("study", "represent", "classify", "columns", "normalize", "seed", "compute.device"),
    "measure": ("measure", "columns", "policy", "seed"),
    "monitor": ("columns", "ingest", "policy", "monitor", "report.suppress_below", "seed"),
}
