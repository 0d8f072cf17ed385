"""The slow imports of each stage, which the pool makes once for all its workers.

These only save time. A stage still imports whatever it needs.
"""

from reaudit.base.project import Project

COMMON = ("pandas", "pyarrow.parquet", "scipy.stats", "reaudit.tasks.ingest")
VALIDATION = ("reaudit.tasks.validate", "reaudit.validation.library")
FINDINGS = ("reaudit.tasks.count", "reaudit.tasks.monitor", "reaudit.tasks.verdict")
MODELS = ("reaudit.learning.training", "lightgbm", "reaudit.tasks.measure")
_USE_TORCH = {
    "represent": ("lfr", "sealed"),
    "train_fair": ("kde", "boosted", "mutual_information"),
}


def needs_models(project: Project, stage: str) -> bool:
    """Whether this stage is about to train, in an audit that uses PyTorch."""
    from reaudit.records.plan import Plan
    from reaudit.tasks.stage import SKIPPED, TRAINING

    skips = (project.work / "normalize" / part / SKIPPED for part in ("", TRAINING))
    if stage not in _USE_TORCH or any(path.exists() for path in skips):
        return False
    plan = Plan.read(project.work / "select")
    return any(plan.params[s][item]["enabled"] for s, items in _USE_TORCH.items() for item in items)
