"""When two spellings mean the same column or value. Nothing here imports a numeric library."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from decimal import Context
from functools import cache

JOINT = " × "
"""Joins the parts of an intersection, and of each of its groups."""

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_PLAIN_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,39})(\.\d{0,40})?|\.\d{1,40})(e[+-]\d{1,2})?")
_EXACT = Context(prec=80)


def tidy(text: str) -> str:
    """The text as it is shown: accents composed, single spaces, no control characters."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def name_key(text: str) -> str:
    """A key that is equal for column names differing only in case, spacing or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def match_key(text: str) -> str:
    """A key that is equal for equivalent values, such as 1 and 1.0, or "No" and "no.".

    It also ignores what `name_key` does. A leading zero marks a code, so 01 and 1 differ.
    """
    key = name_key(text)
    if _PLAIN_NUMBER.fullmatch(key):
        number = _EXACT.create_decimal(key).normalize(_EXACT)
        return format(number, "f") if number else "0"
    return key.removesuffix(".") or key


def nearest(name: str, options: Iterable[str], *, likeness: float = 0.6) -> str | None:
    """The option that `name` is most likely a misspelling of, or None."""
    by_key = {name_key(option): option for option in options}
    close = difflib.get_close_matches(name_key(name), by_key, n=1, cutoff=likeness)
    return by_key[close[0]] if close else None


def suggestion(name: str, options: Iterable[str]) -> str:
    """A "Did you mean …?" sentence to append to a message, or "" if nothing is close."""
    close = nearest(name, options)
    return f" Did you mean {close!r}?" if close else ""


def listing(values: Iterable[str], limit: int = 12) -> str:
    """Values quoted for a message, cut to a readable length."""
    values = list(values)
    shown = ", ".join(repr(value[:60]) for value in values[:limit]) or "none"
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def counted(number: int, one: str, many: str = "") -> str:
    """A number with its noun, such as "1 row" or "2 rows". `many` is an irregular plural."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@cache
def group_key(group: str) -> str:
    """A key that is equal for two spellings of one group."""
    return JOINT.join(match_key(part) for part in group.split(JOINT))


@cache
def stratum_key(stratum: str) -> str:
    """A key that is equal for two spellings of one stratum, such as job=Clerk."""
    column, sign, value = stratum.partition("=")
    return name_key(column) + sign + match_key(value)
