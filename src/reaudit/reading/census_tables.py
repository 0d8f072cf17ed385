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
_SUFFIXES = r"( (JR|SR|II|III|IV|ND|RD|MD|PHD|ESQ|DDS|CPA|[A-Z]))+$"
_PARTICLES = r"\b(DE|DEL|LA|LAS|LOS|DA|DI|DOS|VAN|VON|DER|DEN|EL|AL|BIN|ST|[A-Z]) "
_NO_NAME = pa.array(["", "N A", "UNKNOWN", "UNK", "FNU", "LNU", "REDACTED"])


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
    return CensusTable(table.column(0).combine_chunks(), people + _EMPTY_CELL)


def positions(clue: str, texts: pa.Array) -> np.ndarray:
    """Each text's row in its table, or −1 where it says nothing.

    A name that the table lacks is one of ALL OTHER NAMES.
    """
    keys, texts = census_table(clue).keys, pc.utf8_upper(texts)
    found = _index(_five_digits(texts) if clue == "zip" else texts, keys)
    if clue != "zip":
        again = (found < 0) | pc.is_in(texts, _NO_NAME).to_numpy(zero_copy_only=False)
        found[again] = _respelt(_words(texts.filter(again)), keys)
    return found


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


def _respelt(names: pa.Array, keys: pa.Array) -> np.ndarray:
    """Look up each name without its spaces, or else by its first part, or else by its last."""
    parts = pc.replace_substring_regex(names, _PARTICLES, "")
    spellings = [
        pc.replace_substring(names, " ", ""),
        pc.replace_substring_regex(parts, " .*", ""),
        pc.replace_substring_regex(parts, ".* ", ""),
    ]
    found = _index(pa.concat_arrays(spellings), keys).reshape(len(spellings), -1)
    is_initial = pc.utf8_length(names).to_numpy() < 2
    return np.select([is_initial, *(found >= 0)], [-1, *found], len(keys) - 1)


def _index(texts: pa.Array, keys: pa.Array) -> np.ndarray:
    return np.array(pc.index_in(texts, keys).fill_null(-1))
