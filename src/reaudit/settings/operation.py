"""Where and when audits run."""

from typing import Literal

from reaudit.settings.section import Section


class Compute(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the torch learners run: auto, cpu or cuda."""
    scheduler: str | None = None
    """A Dask scheduler's address. Default: no cluster."""


class Schedule(Section):
    cron: str = "0 6 * * *"
    """When `reaudit serve` looks for snapshots. Daily is best: an idle run is cheap."""
