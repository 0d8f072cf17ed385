"""The Census tables of names and ZIP areas, and how a cell as people type it is found in them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_FOLDER = Path(__file__).parent / "census"
_FILES = {"surname": "surnames_2010", "first_name": "first_names_2020", "zip": "zcta_adults_2020"}
# Both in the order of INFERRED_GROUPS.
_PERCENTS = ["pctwhite", "pctblack", "pcthispanic", "pctapi", "pctaian", "pct2prace"]
_ADULTS = [
    *("NH_White_alone", "NH_Black_alone", "Hispanic_Total"),
    *("NH_API_alone", "NH_AIAN_alone", "NH_Mult_Total"),
]
_EMPTY_CELL = 0.001
"""People added to each cell, so that no one table rules a race out."""

_UNDECOMPOSED = {"Ø": "O", "Ł": "L", "Đ": "D", "Æ": "AE", "Œ": "OE", "ẞ": "SS", "ß": "SS"}
_TITLES = r"^(MRS?|MS|MISS|DR|REV|PROF) (\w)"
_SUFFIX = "(JR|SR|II|III|IV|ND|RD|MD|PHD|ESQ|DDS|CPA)"
_SUFFIXES = f"( ({_SUFFIX}|[A-Z]))+$"
_PARTICLES = r"\b(DE|DEL|LA|LAS|LOS|DA|DI|DOS|VAN|VON|DER|DEN|EL|AL|BIN|ST|[A-Z]) "
_NO_NAME = pa.array(
    ["", "N A", "NA", "NAN", "NULL", "NONE", "NIL", "UNKNOWN", "UNK", "FNU", "LNU", "REDACTED"]
)
"""Some of these are rare names too, but far more often they stand for a blank."""
_OTHER_KIND = {"surname": "first_name", "first_name": "surname"}
_RARE, _DOUBLED = 10, 0.1
"""The people who are taken to bear an unlisted name, and the share who have two of one kind."""
_MOST = 0.8


@dataclass(frozen=True)
class CensusTable:
    keys: pa.Array
    """The names or ZIP codes. In a table of names, the last is ALL OTHER NAMES."""
    people: np.ndarray
    """The number of people, as [key, race]."""


@cache
def census_table(clue: str) -> CensusTable:
    """Load the table for a clue: "surname", "first_name" or "zip"."""
    as_text = csv.ConvertOptions(column_types={"name": pa.string(), "ZCTA5": pa.string()})
    table = csv.read_csv(_FOLDER / f"{_FILES[clue]}.csv.gz", convert_options=as_text)
    people = np.column_stack([table[name] for name in (_ADULTS if clue == "zip" else _PERCENTS)])
    if clue != "zip":
        people = people / 100 * table["count"].to_numpy()[:, None]
    # A ZIP area with no adults says nothing about race, so it is as good as absent.
    is_lived_in = people.sum(axis=1) > 0
    keys = table.column(0).combine_chunks().filter(is_lived_in)
    return CensusTable(keys, people[is_lived_in] + _EMPTY_CELL)


def positions(clue: str, texts: pa.Array) -> np.ndarray:
    """Each text's row in its table, or −1 where it says nothing.

    A name that the table lacks is one of ALL OTHER NAMES. In a full name, such as "Mary Smith" or
    "Smith, Mary", the part that the clue asks for is found.
    """
    keys, texts = census_table(clue).keys, pc.utf8_upper(texts)
    found = _index(_five_digits(texts) if clue == "zip" else texts, keys)
    if clue != "zip":
        again = (found < 0) | pc.is_in(texts, _NO_NAME).to_numpy(zero_copy_only=False)
        found[again] = _respelt(clue, texts.filter(again))
    return found


def mistaken_for(clue: str, found: np.ndarray) -> str:
    """The other kind of name, if most of these listed names are more usual as that. Else empty."""
    if clue == "zip":
        return ""
    listed = found[(found >= 0) & (found < len(census_table(clue).keys) - 1)]
    return _OTHER_KIND[clue] * bool(
        _is_more_usual_as_other(clue)[listed].sum() > _MOST * len(listed)
    )


@cache
def _is_more_usual_as_other(clue: str) -> np.ndarray:
    table = census_table(clue)
    return np.asarray(_bearers(_OTHER_KIND[clue], table.keys) > table.people.sum(axis=1))


def _five_digits(texts: pa.Array) -> pa.Array:
    """Normalise ZIP codes to five digits, dropping ZIP+4 and restoring leading zeros."""
    pattern = r"^\s*'?(\d{3,5})(?:\.0+|\s*-\s*(?:\d{4})?|\s?\d{4}(?:\.0+)?)?\s*$"
    return pc.utf8_lpad(pc.replace_substring_regex(texts, pattern, r"\1"), 5, "0")


def _words(names: pa.Array) -> pa.Array:
    """Plain capitals between single spaces, without titles, suffixes and a last initial."""
    names = pc.replace_substring_regex(pc.utf8_normalize(names, "NFKD"), r"[\p{Mn}'’ʼ`]", "")
    for letter, plain in _UNDECOMPOSED.items():
        names = pc.replace_substring(names, letter, plain)
    names = pc.utf8_trim_whitespace(pc.replace_substring_regex(names, r"[^A-Z]+", " "))
    names = pc.if_else(pc.is_in(names, _NO_NAME), "", names)
    names = pc.replace_substring_regex(names, _TITLES, r"\2")
    return pc.replace_substring_regex(names, _SUFFIXES, "")


def _respelt(clue: str, texts: pa.Array) -> np.ndarray:
    """Look up each name without its spaces, or else by one of its parts."""
    keys, names = census_table(clue).keys, _words(texts)
    parts = pc.replace_substring_regex(names, _PARTICLES, "")
    first, last = (pc.replace_substring_regex(parts, ends, "") for ends in (" .*", ".* "))
    found = _index(
        pa.concat_arrays([pc.replace_substring(names, " ", ""), first, last]), keys
    ).reshape(3, -1)
    is_initial = pc.utf8_length(names).to_numpy() < 2
    best = np.select([is_initial, *(found >= 0)], [-1, *found], len(keys) - 1)
    several = np.flatnonzero((found[0] < 0) & _has(parts, " ") & _has(texts, r"[\s,]"))
    if len(several):
        best[several] = _of_full_names(clue, texts.take(several), best[several])
    return best


def _of_full_names(clue: str, texts: pa.Array, doubled: np.ndarray) -> np.ndarray:
    """Read each text in its likeliest order. `doubled` is the answer for two names of one kind."""
    keys = census_table(clue).keys
    before, after = (_words(pc.replace_substring_regex(texts, p, "")) for p in (",.*", "^[^,]*,?"))
    has_comma = _has(pc.replace_substring_regex(after, f"^{_SUFFIX}$", ""), r"\w")
    parts = pc.replace_substring_regex(before, _PARTICLES, "")
    first, last = (pc.replace_substring_regex(parts, ends, "") for ends in (" .*", ".* "))
    second = pc.replace_substring_regex(parts, r"^\S+ (\S+).*", r"\1")
    given, family = (
        [_bearers(kind, word) for word in (first, last)] for kind in ("first_name", "surname")
    )
    same = given if clue == "first_name" else family
    order = np.argmax(
        [given[0] * family[1], _DOUBLED * family[0] * given[1], _DOUBLED * same[0] * same[1]],
        axis=0,
    )
    wanted = (last, first) if clue == "surname" else (first, second)
    found = np.choose(order, [*(_index(word, keys) for word in wanted), doubled])
    found[found < 0] = len(keys) - 1
    if has_comma.any():
        found[has_comma] = positions(
            clue, (before if clue == "surname" else after).filter(has_comma)
        )
    return np.asarray(found)


def _bearers(clue: str, names: pa.Array) -> np.ndarray:
    table = census_table(clue)
    at = _index(names, table.keys)
    return np.where(at >= 0, table.people[at].sum(axis=1), _RARE)


def _has(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False))


def _index(texts: pa.Array, keys: pa.Array) -> np.ndarray:
    """Each text's position among the keys, or −1. Hashing the texts is quicker than the keys."""
    coded = pc.dictionary_encode(texts, "encode")
    found = np.full(len(coded.dictionary) + 1, -1, np.int32)
    found[pc.index_in(keys, coded.dictionary).fill_null(-1).to_numpy()] = np.arange(len(keys))
    return found[coded.indices.to_numpy()]
