"""What people and programs write below a table, and the empty rows within it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.matching import match_key
from reaudit.reading.account import Account

A_NOTE = "a note below the table"
MAX_FOOTNOTES = 20

_TOTALS = ("total", "totals", "total:", "grand total")
_NOTE = re.compile(
    r"""["\s]*( (grand\ |sub)?totals?[\s:] | (notes?|sources?): | (generated|exported|printed)\s
    | end\ of\s | [*#©]+\s*[^\W\d] | \(?[\d,.]+\ (rows?|records?)\b )""",
    re.IGNORECASE | re.VERBOSE,
)


def without_footer(block: str, separator: str, width: int) -> tuple[str, int]:
    """A text file's last block less the notes at its end, and how many lines those were.

    A line with too few fields may be a row that was cut short. It is a note only if it reads like
    one, or holds words and comes below an empty line.
    """
    lines = block.rstrip().rsplit("\n", 2 * MAX_FOOTNOTES)
    start = end = len(lines)
    while end > 1 and lines[end - 1].count(separator) < width - 1:
        end -= 1
    is_apart = False
    for at in range(end, len(lines)):
        line = lines[at].strip()
        if line and not (_NOTE.match(line) or (is_apart and " " in line.split(separator)[0])):
            start = len(lines)
            continue
        start, is_apart = min(start, at), is_apart or not line
    notes = sum(bool(line.strip()) for line in lines[start:])
    kept = "\n".join(lines[:start]) + "\n"
    return (kept, notes) if notes and kept.count('"') % 2 == 0 else (block, 0)


def holds_a_record(table: pa.Table, account: Account) -> np.ndarray:
    """A mask of the data rows: not empty rows, trailing notes or a last row headed "Total"."""
    empty = np.arange(len(table))
    for column in table.columns:
        empty = empty[pc.equal(pc.utf8_trim_whitespace(column.take(empty)), "").to_numpy()]
    kept = np.ones(len(table), bool)
    kept[empty] = False
    account.exclude("the row is empty", len(empty))
    for last in np.flatnonzero(kept)[: -MAX_FOOTNOTES - 1 : -1].tolist():
        column, *others = (cells for cells in table.columns if _is_filled(cells[last]))
        heading = column[last]
        if pc.sum(pc.equal(column, heading)).as_py() > 1:
            break
        if match_key(heading.as_py()) in _TOTALS:
            account.exclude("a row of totals", 1)
        elif _NOTE.match(heading.as_py()) and not others:
            account.exclude(A_NOTE, 1)
        else:
            break
        kept[last] = False
    return kept


def _is_filled(cell: pa.Scalar) -> bool:
    return pc.utf8_trim_whitespace(cell).as_py() != ""
