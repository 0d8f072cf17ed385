"""Finds, in a file's header, the column that plays each role."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from reaudit.base.errors import InputError
from reaudit.base.matching import listing, nearest
from reaudit.reading.account import Account
from reaudit.reading.layout import Header
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest

_SLIP = 0.8


@dataclass(frozen=True)
class Roles:
    found: dict[str, str]
    """The file's spelling of each column that params name, if the file has it."""
    spare: list[str]
    """The columns with no role."""

    @classmethod
    def find(
        cls,
        header: Header,
        columns: Columns,
        settings: Ingest,
        *,
        optional: Collection[str],
        account: Account,
    ) -> Self:
        """Find each role's column in the header. Those of the `optional` roles may be absent."""
        found = {name: at for _, name in columns.roles if (at := header.find(name))}
        spare = [name for name in header.names if name not in found.values()]
        for role, name in columns.roles:
            if name not in found and role not in (*optional, "ignore"):
                header.require(name, f"columns.{role}")
        lenient = {
            "columns.ignore": columns.ignore,
            "ingest.types": list(settings.types),
            "ingest.missing_in": list(settings.missing_in),
            "ingest.genuine": list(settings.genuine),
        }
        for key, names in lenient.items():
            if absent := [name for name in names if not header.find(name)]:
                account.warn(f"{key} names {listing(absent)}, which the file does not have.")
        return cls(found, spare)

    def refuse_slip(self, name: str, key: str) -> None:
        """Reject a missing optional column if a similar name suggests a typo."""
        if close := nearest(name, self.spare, likeness=_SLIP):
            raise InputError(
                f"no column {name!r}, which {key} names. Did you mean {close!r}? "
                "If that is another column, list it in columns.ignore."
            )
