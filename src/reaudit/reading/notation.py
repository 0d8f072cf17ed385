"""How numbers and dates are written in text."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.errors import InputError

USUAL_MARKERS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", ".", "-")
"""Texts that always mean a missing value in a column of numbers or dates."""

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_CURRENCY = r"(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|cad|aud)"
_ADORNED = (
    rf"^(?P<before>(?:[-+(] ?|{_CURRENCY} ?)*)(?P<digits>\.?\d[\d.,' ]*?) ?"
    rf"(?P<after>(?:[-%)] ?|{_CURRENCY} ?)*)$"
)
_FIGURE = r"\p{Sc}?\d[\d.,]*[%k]?"
_BAND = (
    rf"^(([<>≤≥]=?|under|over|up to|less than|more than) ?{_FIGURE}"
    rf"|{_FIGURE} ?(\+|(-|–|to) ?<?{_FIGURE}|(and|or) (over|under|more|less|older|above|below)))$"
)
_YEAR_FIRST = r"^\d{4}[-/.]\d{1,2}[-/.]\d{1,2}($|[t ]\d)"
_DAY_OR_MONTH_FIRST = r"^\d{1,2}[-/. ](\d{1,2}|[a-z]{3,9})[-/. ](\d{4}|\d\d)($| \d)"
_ZONE = r"(\d:\d\d(:\d\d)?(\.\d+)?) ?(z|utc|[+-]\d\d:?(\d\d)?)$"


@dataclass(frozen=True)
class Parsed:
    texts: pa.Array
    """The texts, trimmed and in lower case."""
    values: np.ndarray
    """The parsed values, NaN where missing or unparsable."""
    stray: np.ndarray
    """A mask of the texts that are neither parsable nor missing."""
    assumed_missing: np.ndarray
    """A mask of the texts that are in USUAL_MARKERS but not listed in params."""
    bare: pa.Array
    """The texts, with $1,200 as 1,200, 8% as 8 and (5) as -5."""

    def match(self, pattern: str) -> np.ndarray:
        return _matches(self.texts, pattern)

    @property
    def has_leading_zeros(self) -> bool:
        return bool(self.match(r"^0\d+$").any())

    @property
    def is_adorned(self) -> bool:
        return not self.bare.equals(self.texts)

    @property
    def bands(self) -> np.ndarray:
        """Stray texts that give a range of numbers, such as 20-29, <20% or 75+."""
        return self.stray & self.match(_BAND)

    @property
    def looks_like_dates(self) -> bool:
        return bool(self.stray.any() and self.match(_DAY_OR_MONTH_FIRST)[self.stray].mean() > 0.9)


def parse_numbers(texts: pa.Array, decimal: str | None, missing: frozenset[str]) -> Parsed:
    """Parse numbers. Without `decimal`, commas are read only if just one mark fits every text.

    So 12,5 and 1,234.5 are read, and 1,234 is left stray, unless it is of dollars or pounds.
    """
    texts = _plain(texts)
    bare = _unadorned(texts)

    def read(mark: str | None) -> Parsed:
        values = _numbers(bare, mark)
        declared = np.isin(values, numeric_markers(missing)) | among(texts, missing)
        return _parsed(texts, np.where(declared, np.nan, values), missing, declared, bare)

    parsed = read(decimal)
    if decimal is None and parsed.stray.any() and parsed.match(r"\d,\d").any():
        options = [read(mark) for mark in ("." if _is_in_dollars(texts) else "") + ",."]
        fewest = min(options, key=lambda option: option.stray.sum())
        is_clear = fewest.stray.sum() < max(option.stray.sum() for option in options)
        return fewest if is_clear or _is_in_dollars(texts) else parsed
    return parsed


def _is_in_dollars(texts: pa.Array) -> bool:
    """Whether any text starts with $ or £, which implies that commas separate thousands."""
    return bool(_matches(texts, r"^[-+(]?(us)?[$£]").any())


def _unadorned(texts: pa.Array) -> pa.Array:
    """Strip currency and percent signs, so 8% becomes 8. Texts in mixed units are left alone."""
    if not _matches(texts, rf"[%(]|\d-$|{_CURRENCY}").any():
        return texts
    # Spreadsheets show an amount of nothing as a dash.
    zeroed = pc.replace_substring_regex(texts, rf"^({_CURRENCY}) *-$", r"\1 0")
    parts = pc.extract_regex(zeroed, _ADORNED)
    before, digits, after = (pc.struct_field(parts, at).fill_null("") for at in range(3))
    signs = pc.binary_join_element_wise(before, after, "")
    unit = pc.replace_substring_regex(signs, r"[-+() ]", "")
    sign = pc.replace_substring_regex(signs, r"[^-+()]", "")
    is_figure = _matches(digits, r"\d") & _matches(sign, r"^([-+]|\(\))?$")
    units = set(pc.unique(unit.filter(is_figure & _matches(digits, "[1-9]"))).to_pylist())
    # Beside 8%, a bare 0.08 or 8 could be either.
    if len(units - {""}) > 1 or units >= {"%", ""}:
        is_figure &= _matches(unit, "^$")
    minus = pc.if_else(_matches(sign, r"[-(]"), "-", "")
    return pc.if_else(is_figure, pc.binary_join_element_wise(minus, digits, ""), texts)


def numeric_markers(missing: frozenset[str]) -> list[float]:
    return [float(key) for key in sorted(missing) if re.match(rf"{_NUMBER}|^-?inf$", key)]


def needs_decimal_mark(parsed: Parsed, *, doubts_points: bool) -> np.ndarray:
    """Which texts make a column of numbers unreadable until its decimal mark is known."""
    if parsed.stray.any():
        strays = parsed.bare.filter(parsed.stray)
        return parsed.stray & any(not np.isnan(_numbers(strays, mark)).any() for mark in ",.")
    in_other_money = parsed.match(_CURRENCY).any() and not _is_in_dollars(parsed.texts)
    pointed = parsed.match(r"\d\.") & (doubts_points or in_other_money) & ~parsed.match(",").any()
    return pointed & _matches(parsed.bare, r"^-?[1-9]\d{0,2}\.\d{3}$")[pointed].all()


def parse_dates(texts: pa.Array, written: str | None, missing: frozenset[str]) -> Parsed:
    """Parse dates. Without a format only year-first ones are read, as 01/02/2026 is ambiguous."""
    import pandas as pd

    def days(candidates: pa.Array, pattern: str) -> np.ndarray:
        stamps = pd.to_datetime(candidates.to_pandas(), format=pattern, errors="coerce")
        return stored_days(pa.array(stamps))

    texts = _plain(texts)
    local = pc.utf8_upper(pc.replace_substring_regex(texts, _ZONE, r"\1"))
    values = days(pc.if_else(_matches(texts, _YEAR_FIRST), local, ""), "ISO8601")
    if written is not None:
        try:
            as_written = days(local, written.removesuffix("%z").strip())
        except (ValueError, re.error) as error:
            raise InputError(f"ingest.date_format {written!r} is not usable: {error}.") from None
        values = np.where(np.isnan(as_written), values, as_written)
    declared = among(texts, missing)
    return _parsed(texts, np.where(declared, np.nan, values), missing, declared, texts)


def stored_days(values: pa.Array) -> np.ndarray:
    if getattr(values.type, "tz", None):
        values = pc.local_timestamp(values)
    stamps = values.cast(pa.timestamp("ms"), safe=False).to_numpy(zero_copy_only=False)
    return (stamps - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _plain(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
    return pc.utf8_lower(pc.utf8_trim_whitespace(texts))


def _numbers(texts: pa.Array, decimal: str | None) -> np.ndarray:
    if decimal is not None:
        between = "[. ']" if decimal == "," else "[, ']"
        grouped = _matches(texts, rf"^[+-]?[1-9]\d{{0,2}}({between}\d{{3}})+([{decimal}]\d*)?$")
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, between, ""), texts)
    if decimal == ",":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "!"), ",", ".")
    readable = pc.if_else(_matches(texts, _NUMBER), texts, None)
    return readable.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _parsed(
    texts: pa.Array,
    values: np.ndarray,
    missing: frozenset[str],
    declared: np.ndarray,
    bare: pa.Array,
) -> Parsed:
    unread = np.isnan(values) & ~declared & ~among(texts, missing)
    usual = among(texts, frozenset(USUAL_MARKERS))
    return Parsed(texts, values, unread & ~usual, unread & usual, bare)


def among(texts: pa.Array, keys: frozenset[str]) -> np.ndarray:
    spellings = pa.array([*keys, *(f"{key}." for key in keys if key)], pa.string())
    return pc.is_in(texts, spellings).to_numpy(zero_copy_only=False)


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
