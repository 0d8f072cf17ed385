"""reports/ledger.json: every audit ever published, so that the loss of a folder is noticed."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from reaudit.base.errors import InputError
from reaudit.records.storage import write_atomically

LEDGER = "ledger.json"


class Ledger(BaseModel):
    format: Literal[1] = 1
    published: dict[str, int] = {}
    """How many breaches each snapshot's audit confirmed."""
    withdrawn: list[str] = []

    @classmethod
    def of(cls, reports: Path) -> Self:
        path = reports / LEDGER
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValueError as error:
            raise InputError(
                f"reports/{LEDGER} is damaged, or was written by a newer reaudit. "
                "Restore it from version control, or upgrade reaudit."
            ) from error

    def save(self, reports: Path) -> None:
        write_atomically(reports / LEDGER, self.model_dump_json(indent=1) + "\n")
