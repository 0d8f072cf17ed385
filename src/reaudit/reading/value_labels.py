"""Stata's and SPSS's value labels, which can name categories or only remark on a number."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from reaudit.base.answers import is_non_answer
from reaudit.base.matching import listing, match_key, name_key
from reaudit.reading.account import Account
from reaudit.reading.codes import CODES
from reaudit.reading.table import as_text
from reaudit.settings.ingest import Ingest

_NEAR = 0.1
"""A labelled number is in line with the others within this share of their range."""


def with_labels(
    values: pd.Series, labels: Mapping[Any, str], settings: Ingest, account: Account
) -> pd.Series:
    """The column with labels in place of its codes. A label on a real number is left off.

    Among numbers, a label that may mean "no value" stays. It is then a non-answer, or is refused
    until params list it, as the same text in a CSV file would be.
    """
    name, found = str(values.name), values.dropna().unique()
    written = {value: as_text(value) for value in found}
    texts = {value: labels[value] for value in found if value in labels}
    numbers = {value: float(written[value]) for value in found if isinstance(value, Real)}
    bare = [n for v, n in numbers.items() if _only_repeats(texts.get(v), written[v])]
    if numbers and _holds_numbers(name, bare, labels, settings):
        listed = _listed(name, settings)
        real = {
            value: text
            for value, text in texts.items()
            if match_key(text) not in listed
            and (
                match_key(written[value]) in listed
                or settings.is_genuine(name, numbers[value])
                or _is_real(numbers[value], text, bare)
            )
        }
        texts = {value: text for value, text in texts.items() if value not in real}
        if remarks := sorted(t for v, t in real.items() if not _only_repeats(t, written[v])):
            account.note(
                f"{name!r} was read as numbers, without the value labels {listing(remarks)}. "
                "If the numbers are codes, make it a category in ingest.types."
            )
    if not texts:
        return values
    cells = pd.Series([texts.get(value, value) for value in found], found, dtype=object)
    return pd.Series(cells.reindex(values).to_numpy(), values.index, dtype=object)


def _holds_numbers(
    name: str, bare: list[float], labels: Mapping[Any, str], settings: Ingest
) -> bool:
    """Unless params say, a column holds numbers if most of its values have no label, and labels
    that could name a category are found only at its two ends, one at each.
    """
    declared = {name_key(column): kind for column, kind in settings.types.items()}
    if name_key(name) in declared:
        return declared[name_key(name)] == "number"
    said = {
        value: text
        for value, text in labels.items()
        if isinstance(value, Real)
        and not (is_non_answer(text) or _only_repeats(text, as_text(value)))
    }
    if len(bare) <= len(said):
        return False
    named = [float(v) for v, t in said.items() if not (v < 0 or v in CODES or _states(float(v), t))]
    below, above = sum(n < min(bare) for n in named), sum(n > max(bare) for n in named)
    return max(below, above) <= 1 and below + above == len(named)


def _states(number: float, label: str) -> bool:
    """Whether the label mentions the number, other than as a prefix such as "2. Black"."""
    figures = re.findall(r"-?\d+(?:\.\d+)?", label.replace(",", ""))
    return number in map(float, figures) and not re.match(r"-?\d+\. ", label)


def _is_real(number: float, label: str, bare: list[float]) -> bool:
    """Whether a labelled number is a real value, like 90 = "90 or older", and not a code."""
    if is_non_answer(label):
        return False
    if _states(number, label):
        return True
    if number in CODES or not bare:
        return number not in CODES
    low, high = min(bare), max(bare)
    margin = max(1, _NEAR * (high - low))
    return low - margin <= number <= high + margin and not number < 0 <= low


def _listed(name: str, settings: Ingest) -> set[str]:
    """The values that `ingest` names for this column, which it must still be able to find."""
    key, values = name_key(name), list(settings.missing)
    for column, markers in settings.missing_in.items():
        values += markers if name_key(column) == key else []
    for column, kept in settings.keep.items():
        values += [*kept.none_of, *(kept.one_of or [])] if name_key(column) == key else []
    return set(map(match_key, values))


def _only_repeats(label: str | None, number: str) -> bool:
    return label is None or match_key(label) == match_key(number)
