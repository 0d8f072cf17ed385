"""params.yaml as a whole."""

from pydantic import Field

from reaudit.settings.classify import Classify, Measure, TrainFair
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest, Validation
from reaudit.settings.normalize import Normalize
from reaudit.settings.operation import Compute, Schedule
from reaudit.settings.policy import Monitor, Policy, Report
from reaudit.settings.represent import Probe, Represent, Study
from reaudit.settings.section import Section


class Params(Section):
    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    columns: Columns
    """The role of each column."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds every split, sample and fit."""
    ingest: Ingest = Ingest()
    """How snapshots are read."""
    validation: Validation = Validation()
    """What stops a run, and what only warns."""
    policy: Policy = Policy()
    """The rule for findings. Fix it before you look at the data."""
    monitor: Monitor = Monitor()
    """Change over time."""
    normalize: Normalize = Normalize()
    """The rows that models see."""
    represent: Represent = Represent()
    """Representations that try to hide the protected column."""
    probe: Probe = Probe()
    """What features and representations give away."""
    study: Study = Study()
    """The papers' experiments, on your data."""
    classify: Classify = Classify()
    """Ridge logistic regression on each representation."""
    train_fair: TrainFair = TrainFair()
    """Classifiers trained to be fair."""
    measure: Measure = Measure()
    """The search for a fairer model."""
    report: Report = Report()
    """The page."""
    compute: Compute = Compute()
    """Where the work runs."""
    schedule: Schedule = Schedule()
    """When it runs."""
