"""What a stage is given: its own settings, its inputs and a folder to write to."""

from dataclasses import dataclass
from pathlib import Path

from reaudit.base.project import Project
from reaudit.base.workers import Workers
from reaudit.records.history import History
from reaudit.records.plan import Plan
from reaudit.records.selection import Selection
from reaudit.records.unit_key import UnitKey
from reaudit.settings.params import Params

SKIPPED = "skipped.txt"
DEVICE = "device.txt"
LEAKS, ATTRIBUTE = "leaks.json", "attribute.txt"
"""All that the models need from validate and from monitor, so that they stay cached otherwise."""
TRAINING = "training"
"""The part of normalize that is skipped where the test rows could not judge trees or networks."""


@dataclass(frozen=True)
class Stage:
    project: Project
    item: str
    """The method of a foreach stage, else empty."""
    params: Params
    """The params that this stage is fingerprinted on. Reading any other section fails."""
    out: Path
    """An empty folder. It becomes the stage's output once the stage has ended well."""
    workers: Workers

    def input(self, *parts: str) -> Path:
        """A path under data/work, such as input("represent", "nrl")."""
        return self.project.work.joinpath(*parts)

    def selection(self) -> Selection:
        return Selection.model_validate_json(self.input("select", "snapshot.json").read_bytes())

    def history(self) -> History:
        return History.model_validate_json(self.input("select", "history.json").read_bytes())

    def unit_key(self) -> UnitKey | None:
        return UnitKey.required(self.project, self.selection().unit_key)

    def plan(self) -> Plan:
        return Plan.read(self.input("select"))

    def attribute(self) -> str:
        """The protected column whose gap a fairer model should close."""
        return self.input("monitor", ATTRIBUTE).read_text("utf-8")

    def progress(self, message: str) -> None:
        print(f"  {message}", flush=True)

    def note_device(self) -> None:
        """Say where this stage's torch learners ran, which on a cluster only a worker knows."""
        name = self.workers.device
        if name != "cpu":
            from reaudit.learning.training import device_name

            (name,) = self.workers.map(device_name, [name])
        (self.out / DEVICE).write_text(name, encoding="utf-8")

    def devices(self, *stages: str) -> list[str]:
        """The devices that these earlier stages recorded with `note_device`."""
        notes = (path for stage in stages for path in self.input(stage).rglob(DEVICE))
        return sorted({path.read_text(encoding="utf-8") for path in notes})

    def skip(self, reason: str, part: str = "") -> None:
        """Say why this stage, or a part of it, has no result. The rest of the audit goes on."""
        (self.out / part).mkdir(exist_ok=True)
        (self.out / part / SKIPPED).write_text(reason, encoding="utf-8")

    def skipped(self, *parts: str) -> str:
        """Why an earlier stage has no result, or empty if it has one."""
        path = self.input(*parts, SKIPPED)
        return path.read_text(encoding="utf-8") if path.exists() else ""
