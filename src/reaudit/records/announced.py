"""reports/announced.json: the breaches whose events a Prefect server has confirmed."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel

from reaudit.base.errors import InputError
from reaudit.records.archive import Archive
from reaudit.records.storage import write_atomically

ANNOUNCED = "announced.json"
KEYS = ("snapshot", "subject", "attribute", "group", "metric")

Breach = dict[str, Any]
"""A new breach as summary.json gives it, with its snapshot."""


class Announced(BaseModel):
    format: Literal[1] = 1
    breaches: list[dict[str, str | None]] = []

    @classmethod
    def of(cls, archive: Archive) -> Self | None:
        path = archive.folder / ANNOUNCED
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else None
        except ValueError as error:
            raise InputError(
                f"reports/{ANNOUNCED} is damaged, or was written by a newer reaudit. "
                "Restore it from version control, or upgrade reaudit."
            ) from error

    def __contains__(self, breach: Breach) -> bool:
        return identity(breach) in self.breaches

    def add(self, breaches: list[Breach], archive: Archive) -> None:
        self.breaches += map(identity, breaches)
        write_atomically(archive.folder / ANNOUNCED, self.model_dump_json(indent=1) + "\n")


def identity(breach: Breach) -> dict[str, str | None]:
    return {key: breach.get(key) for key in KEYS}


def published_breaches(archive: Archive) -> Iterator[Breach]:
    """Yield each published new breach, oldest first, skipping damaged audits."""
    for name in archive.names():
        try:
            breaches = archive.summary(name)["new_breaches"]
        except InputError:
            continue
        yield from ({"snapshot": name, **breach} for breach in breaches)
