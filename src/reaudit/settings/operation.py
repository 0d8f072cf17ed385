"""Where and when audits run."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import field_validator

from reaudit.settings.section import Section


class Compute(Section):
    device: Literal["auto", "cpu", "cuda"] = "cpu"
    """Where PyTorch models are trained: cpu, cuda, or auto to use a GPU if there is one."""
    scheduler: str | None = None
    """A Dask scheduler's address, such as tcp://127.0.0.1:8786. Default: no cluster."""


class Schedule(Section):
    cron: str = "0 6 * * *"
    """When `reaudit serve` looks for new snapshots, as a cron expression."""
    timezone: str = "UTC"
    """The schedule's time zone, such as Europe/Paris."""

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, OSError, ValueError) as error:
            raise ValueError("give a time zone's name, such as Europe/Paris") from error
        return name
