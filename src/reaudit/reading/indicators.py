"""A protected attribute's groups, from a column for each: of 0 and 1, or of probabilities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.matching import counted, match_key
from reaudit.reading.account import Account
from reaudit.reading.categories import MISSING, as_dictionary
from reaudit.reading.cells import Cells
from reaudit.reading.groups import CellsByName
from reaudit.settings.protected import Protected
from reaudit.stats.unmixing import normalised

ROUNDING = 0.03
"""How far from 1 a row's probabilities may add up to, from rounding alone."""
REMAINDER = "Other groups"
TICKS = dict.fromkeys(("yes", "y", "true", "t", "x"), 1.0) | dict.fromkeys(
    ("no", "n", "false", "f"), 0.0
)
_REMEDY = "A group's column holds 0 and 1, yes and no, or probabilities"


@dataclass(frozen=True)
class Scale:
    """How the indicator columns are coded, as inferred from the whole file."""

    whole: float = 1
    """What a row's shares add up to: 1, or 100 for percentages."""
    are_ticks: bool = True
    leaves_remainder: bool = False

    @classmethod
    def of(cls, settings: Protected, batches: Iterable[CellsByName]) -> Self:
        rows, large, least, values = 0, 0, np.inf, set[float]()
        for batch in batches:
            shares = np.nan_to_num([_numbers(batch(name)) for name in settings.sources])
            total = shares.sum(axis=0)
            rows, large = rows + (total > 0).sum(), large + (shares.max(axis=0) > 9).sum()
            least = min(least, total.min(where=total > 0, initial=np.inf))
            values.update(value for value in (1, 100) if (shares == value).any())
            values.update(shares[(shares > 0) & (shares < 1)][:1].tolist())
            values.update(shares[(shares > 1) & (shares < 100)][:1].tolist())
        whole = 100 if large > rows / 2 else 1
        are_ticks = not any(value < whole for value in values)
        return cls(whole, are_ticks, not are_ticks and bool(least < whole * (1 - ROUNDING)))


class Indicators:
    def __init__(self, attribute: str, settings: Protected, scale: Scale | None = None) -> None:
        self._attribute, self._settings, self._scale = attribute, settings, scale or Scale()
        self._several = self._none = 0

    @property
    def is_estimated(self) -> bool:
        return not self._scale.are_ticks

    def groups(self, batch: CellsByName) -> pa.Array:
        shares, is_blank = self._shares(batch)
        ticks, settings = (shares > 0).sum(axis=0), self._settings
        names = list(dict.fromkeys([*settings.built_names, settings.several]))
        rest = names.index(settings.rest) if settings.rest else MISSING
        cases = [is_blank, ticks == 0, ticks > 1]
        codes = np.select(cases, [MISSING, rest, names.index(settings.several)], shares.argmax(0))
        self._several += int((ticks > 1).sum())
        self._none += int(((codes == MISSING) & ~is_blank).sum())
        return as_dictionary(codes.astype(np.int32), names)

    def ungrouped(self, batch: CellsByName, groups: pa.Array) -> pa.Array:
        return groups

    def estimates(self, batch: CellsByName) -> dict[str, pa.Array]:
        """The row schema's columns, by prefix."""
        shares, is_blank = self._shares(batch)
        total, names = shares.sum(axis=0), self._settings.built_names
        if (too_much := total > 1 + ROUNDING).any():
            row = int(too_much.argmax())
            batch(self._settings.sources[0]).refuse(
                row,
                f"the probabilities of {self._attribute!r} add up to {total[row]:.3g} in that row, "
                "and may not pass 1. List groups that do not overlap",
            )
        is_unknown = is_blank | ((total == 0) & (not self._settings.rest))
        self._none += int((is_unknown & ~is_blank).sum())
        if self._settings.rest or self._scale.leaves_remainder:
            shares = np.vstack([shares, np.maximum(1 - total, 0)])
            names = [*self._settings.columns, self._settings.rest or REMAINDER]
        return {
            schema.PROBABILITY: as_probabilities(
                normalised(shares), dict.fromkeys(names), is_unknown
            )
        }

    def _shares(self, batch: CellsByName) -> tuple[np.ndarray, np.ndarray]:
        """[group, row], and the rows that are blank in every column. A lone blank is a 0."""
        shares, filled = [], []
        for names in self._settings.columns.values():
            columns = [self._share(batch(name)) for name in names]
            shares.append(np.nansum(columns, axis=0))
            filled.append(~np.isnan(columns).all(axis=0))
        return np.array(shares), ~np.any(filled, axis=0)

    def _share(self, cells: Cells) -> np.ndarray:
        share = _numbers(cells) / self._scale.whole
        is_wrong = (share < 0) | (share > 1 + 1e-6)
        if self._scale.are_ticks:
            is_wrong |= (share > 0) & (share < 1)
        if is_wrong.any():
            cause = f"{_REMEDY}. If it means no answer, list it in ingest.missing_in"
            cells.refuse(int(is_wrong.argmax()), cause)
        return share

    def finish(self, account: Account) -> None:
        attribute, settings = self._attribute, self._settings
        if self._several:
            account.note(
                f"In {counted(self._several, 'row')}, several columns of {attribute!r} are ticked. "
                f"They make the group {settings.several!r}."
            )
        if self._none:
            account.warn(
                f"In {counted(self._none, 'row')}, every column of {attribute!r} is 0, so the "
                "group is not known. If they are a group, name it in "
                f"columns.protected.{attribute}.rest."
            )
        if self._scale.leaves_remainder and not settings.rest:
            account.note(
                f"The probabilities of {attribute!r} add up to less than 1. What is left makes the "
                f"group {REMAINDER!r}."
            )


def as_probabilities(
    shares: np.ndarray, groups: Mapping[str, dict[bytes, str] | None], is_unknown: np.ndarray
) -> pa.Array:
    """Turn [group, row] shares into a column of the row schema. `groups` gives their metadata."""
    fields = [pa.field(name, pa.float32(), metadata=about) for name, about in groups.items()]
    columns = list(shares.astype(np.float32, copy=False))
    return pa.StructArray.from_arrays(columns, fields=fields, mask=pa.array(is_unknown))


def _numbers(cells: Cells) -> np.ndarray:
    if not cells.holds_numbers and cells.as_numbers.stray.any():
        parsed = cells.as_numbers
        words = [TICKS.get(match_key(text), np.nan) for text in parsed.texts.to_pylist()]
        if (is_stray := parsed.stray & np.isnan(words)).any():
            cause = f"{_REMEDY}. If it means no answer, list it in ingest.missing"
            cells.refuse(int(cells.spread(is_stray).argmax()), cause)
        return cells.spread(np.where(parsed.stray, words, parsed.values))
    return cells.numbers(_REMEDY).astype(float, copy=False)
