"""Boosted trees, and four ways to make them fairer."""

from reaudit.classifiers import joint
from reaudit.classifiers.plug_in import fit_rules
from reaudit.classifiers.registry import Job
from reaudit.classifiers.scoring import Scorer
from reaudit.classifiers.stacked import fit_kde_heads
from reaudit.classifiers.without_proxies import fit_without_proxies
from reaudit.fitted import Fitted
from reaudit.metrics.criteria import BLOCKS
from reaudit.settings.classify import Boosted


def train(job: Job, settings: Boosted) -> list[Fitted]:
    trees = joint.fit_label_trees(job.train, trees=settings.trees, seed=job.seed)
    inferred = joint.fit_inferred_cells(job.train, trees, groups=job.groups, seed=job.seed)
    known = joint.fit_known_cells(job.train, trees, groups=job.groups)
    validation = Scorer(job.validation)
    fits = [trees, *fit_without_proxies(job, most=settings.drop_proxies, trees=settings.trees)]
    for cells in (inferred, known):
        for criterion in BLOCKS:
            fits += fit_rules(
                cells,
                validation,
                criterion,
                points=settings.points,
                approval_rate=job.approval_rate,
            )
    if settings.kde_head:
        fits += fit_kde_heads(job, inferred, trees=settings.trees)
    return fits
