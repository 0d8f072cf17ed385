"""Reads the column in which some rows have the true value of an estimated attribute."""

import re

import numpy as np
import pyarrow as pa

from reaudit.base.answers import SEVERAL
from reaudit.base.errors import InputError
from reaudit.base.matching import counted, listing, match_key
from reaudit.reading.account import Account
from reaudit.reading.categories import MISSING, as_dictionary
from reaudit.reading.groups import CellsByName, Groups
from reaudit.settings.protected import INFERRED_GROUPS, Protected

_PACIFIC = "(native hawaiian( or| and|/)? ?)?(other )?pacific islander"
_USUAL_NAMES = [
    "white|caucasian",
    "black|(black ?(or|/) ?)?african.american",
    "hispanic|(hispanic ?(or|/) ?)?latin[oax]",
    f"asian|api|(asian ?(or|/) ?)?{_PACIFIC}",
    "aian|native american|american indian( ?(or|/) ?alaskan? native)?",
    f"{SEVERAL.lower()}( races)?|2 or more( minority)? races|multi-?racial",
]
"""In the order of INFERRED_GROUPS."""
_NOT_HISPANIC = re.compile(r",? ?\(?\b(non|not)[ -]hispanic( or latino)?\)? ?| alone")


class RecordedGroups:
    def __init__(self, attribute: str, settings: Protected) -> None:
        assert settings.recorded is not None
        self._key, self._settings = f"columns.protected.{attribute}.recorded.groups", settings
        self._column, self._names = settings.recorded.name, settings.built_names
        self._values = Groups(self._column, Protected())
        position = {match_key(name): at for at, name in enumerate(self._names)}
        self._named = position | {
            match_key(value): position[match_key(group)]
            for group, values in settings.recorded.groups.items()
            for value in values
        }
        self._matched = self._unmatched = 0

    def groups(self, batch: CellsByName) -> pa.Array:
        """Each row's recorded group. It is null for a blank, a non-answer or an unknown value."""
        values = self._values.groups(batch)
        texts, at = values.dictionary.to_pylist(), values.indices.fill_null(-1).to_numpy()
        codes = np.array([*map(self._position, texts), MISSING], np.int32)[at]
        is_answer = np.array([*map(self._settings.is_answer, texts), False])[at]
        self._matched += int((codes != MISSING).sum())
        self._unmatched += int((is_answer & (codes == MISSING)).sum())
        return as_dictionary(codes, self._names)

    def _position(self, value: str) -> int:
        if (key := match_key(value)) in self._named:
            return self._named[key]
        for group, pattern in zip(INFERRED_GROUPS, _USUAL_NAMES, strict=True):
            if re.fullmatch(pattern, _NOT_HISPANIC.sub("", key)):
                return self._named.get(match_key(group), MISSING)
        return MISSING

    def finish(self, account: Account) -> None:
        remedy = f"List each group's values under {self._key}, as in {{{self._names[0]}: [W]}}."
        if self._unmatched and not self._matched:
            raise InputError(
                f"no value of {self._column!r} names one of {listing(self._names)}. {remedy}"
            )
        if self._unmatched:
            account.warn(
                f"In {counted(self._unmatched, 'row')}, {self._column!r} names none of the "
                f"estimated groups, so the check against it leaves them out. {remedy}"
            )
        elif not self._matched:
            account.warn(f"No row has a group in {self._column!r}, so the estimate is not checked.")
