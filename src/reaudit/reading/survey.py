"""Decides, over a whole file, whether each feature holds numbers, dates or categories."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reaudit.base.answers import is_filler
from reaudit.base.matching import counted, listing, tidy
from reaudit.reading import notation
from reaudit.reading.account import Account
from reaudit.reading.cells import Cells
from reaudit.reading.limits import MAX_CATEGORIES
from reaudit.reading.source import Batch
from reaudit.settings.ingest import ColumnType

_ID_WORDS = {"id", "uuid", "guid", "unnamed", "rownames", "key", "serialno", "nbr"}
_CLUES = {
    "surname": r"\b(surname|(last|family|l) ?(name|nm))\b|^last$",
    "first_name": r"\b(forename|(first|given|f) ?(name|nm))\b|^first$",
    "zip": r"\b(zip(code)?|zcta|post(al)? ?code)\b",
    "name": r"(^|\b(applicant|borrower|customer|employee|candidate|full|middle|maiden) ?)name$",
}
_MIN_ROWS_TO_JUDGE = 20
_MIN_ROWS_TO_QUOTE, _MAX_QUOTED = 10, 5
ADORNED = "was read as numbers, without its signs: $5 and 5% are 5, and (5) is -5."


@dataclass
class Survey:
    """What has been seen of one column so far."""

    name: str
    type: ColumnType | None = None
    """The inferred type, or None while the column has been blank."""
    is_settled: bool = False
    unusable: str = ""
    """Why the column is not used as a feature unless params list it."""
    doubt: str = ""
    mostly: ColumnType | None = None
    """The type that it would have, but for some cells that cannot be read as that."""
    assumed_missing: int = 0
    has_commas: bool = False
    is_adorned: bool = False
    private_doubt: str = ""
    """A terminal-only message that quotes texts too rare to publish."""

    def see(self, cells: Cells) -> None:
        is_first = self.type is None
        if cells.is_opaque:
            self._settle("category")
            self.unusable = "it holds lists, records or bytes"
            return
        if cells.holds_numbers or cells.holds_dates:
            self._settle("number" if cells.holds_numbers else "date")
        elif self.type == "date":
            self._see_dates(cells)
        else:
            self._see_numbers(cells)
        if is_first and self.type is not None and not self.unusable:
            self.unusable = _why_identifying(cells, self.type)

    def _see_numbers(self, cells: Cells) -> None:
        parsed = cells.as_numbers
        if parsed.has_leading_zeros:
            self._settle("category")
            return
        cells.refuse_unclear_notation()
        if self._accepts(cells, parsed, "number"):
            self.has_commas |= cells.conventions.decimal is None and bool(parsed.match(",").any())
            self.is_adorned |= parsed.is_adorned
            return
        if self.type is None and np.isnan(parsed.values).all():
            self._see_dates(cells)
        else:
            self._fall_back(cells, parsed, "number")

    def _see_dates(self, cells: Cells) -> None:
        if self.type is None and not cells.as_numbers.match(r"\d").any():
            self._settle("category")
        elif not self._accepts(cells, cells.as_dates, "date"):
            self._fall_back(cells, cells.as_dates, "date")
            if cells.as_dates.looks_like_dates:
                self.doubt = (
                    f"{self.name!r} holds dates that are not written year first. To read "
                    'them as dates, set ingest.date_format, such as "%d/%m/%Y".'
                )
                self.unusable, self.mostly = "its dates cannot be read", "date"

    def _accepts(self, cells: Cells, parsed: notation.Parsed, kind: ColumnType) -> bool:
        if parsed.stray.any():
            return False
        if not np.isnan(parsed.values).all():
            self.type = kind
        self.assumed_missing += int(cells.counts[parsed.assumed_missing].sum())
        return True

    def _fall_back(self, cells: Cells, parsed: notation.Parsed, kind: ColumnType) -> None:
        readable = (~np.isnan(parsed.values)).sum()
        if self.type == kind or readable > parsed.stray.sum() or (readable and parsed.bands.any()):
            self._doubt(cells, parsed, kind)
        self._settle("category")

    def _doubt(self, cells: Cells, parsed: notation.Parsed, kind: ColumnType) -> None:
        """Record a warning about stray text. Rare texts could be names, so are not published."""
        has_bands = kind == "number" and parsed.bands.any()
        stray, self.mostly = (parsed.bands, None) if has_bands else (parsed.stray, kind)
        by_rows = np.flatnonzero(stray)[np.argsort(-cells.counts[stray], kind="stable")]
        texts = {tidy(cells.coded[0][at].as_py()): cells.counts[at] for at in by_rows[:_MAX_QUOTED]}
        is_safe = has_bands and not parsed.match("[a-z]")[stray].any()
        safe = [
            t for t, rows in texts.items() if is_safe or rows >= _MIN_ROWS_TO_QUOTE or is_filler(t)
        ]
        where = f"first in row {cells.rows[cells.spread(stray).argmax()]:,}"
        such = f" such as {listing(safe)}" if safe else ""
        if has_bands:
            self.doubt = (
                f"{self.name!r} holds numbers but also bands{such}, {where}. A band is a value, so "
                "do not list it as missing: make the column a category in ingest.types."
            )
        else:
            self.doubt = (
                f"{self.name!r} holds {kind}s but also text{such}, {where}. If that means no "
                "value, list it in ingest.missing. Or settle the column in ingest.types."
            )
        if len(safe) < len(texts):
            self.private_doubt = f"The text among the {kind}s of {self.name!r} is {listing(texts)}."

    def _settle(self, kind: ColumnType) -> None:
        self.type, self.is_settled = kind, True

    @property
    def why_left_out(self) -> str:
        if self.doubt:
            return f"{self.doubt} It is not used as a feature."
        return (
            f"{self.name!r} is not used as a feature: {self.unusable}. "
            "List it in columns.ignore, or to use it, in ingest.types."
        )

    def report(self, account: Account) -> None:
        if self.has_commas and self.type == "number":
            account.note(
                f"{self.name!r} was read as numbers written with commas. "
                "If they are codes, say so in ingest.types."
            )
        if self.is_adorned and self.type == "number":
            account.note(f"{self.name!r} {ADORNED}")
        if self.doubt:
            account.warn(f"{self.doubt} It was read as categories.")
        elif self.assumed_missing and self.type in ("number", "date"):
            account.note(
                f"Among the {self.type}s of {self.name!r}, a marker such as NA or ? was read as "
                f"missing in {counted(self.assumed_missing, 'row')}."
            )


def survey(names: Iterable[str], batches: Iterable[Batch]) -> dict[str, Survey]:
    """Infer each column's type, reading only until a stored type or a word settles them all."""
    surveys = {name: Survey(name) for name in names}
    for batch in batches if surveys else ():
        for column in surveys.values():
            if not column.is_settled:
                column.see(batch[column.name])
        if all(column.is_settled for column in surveys.values()):
            break
    return surveys


def words_of(name: str) -> list[str]:
    """The words of applicantID or applicant_id, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_named_like_an_id(name: str) -> bool:
    words = words_of(name) or [""]
    return words[-1] in _ID_WORDS or words[0] == "id" or words in (["index"], ["index", "level"])


def clue_in(name: str) -> str:
    """The key of `Infer` that a column's name suggests; or "name" for another name; or nothing."""
    words = " ".join(words_of(name))
    return next((clue for clue, pattern in _CLUES.items() if re.search(pattern, words)), "")


def _why_identifying(cells: Cells, kind: ColumnType) -> str:
    if kind == "date" or (kind == "number" and not is_named_like_an_id(cells.name)):
        return ""
    present = pc.not_equal(cells.coded[0], "").to_numpy(zero_copy_only=False)
    counts = cells.counts[present & (cells.counts > 0)]
    share = 0.5 if is_named_like_an_id(cells.name) else 0.8
    is_distinct = counts.sum() >= _MIN_ROWS_TO_JUDGE and len(counts) > share * counts.sum()
    if is_distinct or len(counts) > MAX_CATEGORIES // 2:
        return "it looks like an identifier or free text"
    return ""
