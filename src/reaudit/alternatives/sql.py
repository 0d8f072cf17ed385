"""SQL that applies a points table as `reaudit predict` does, to columns of numbers or of text."""

import re
from collections.abc import Iterable

import numpy as np

from reaudit.alternatives.points_table import Entry, PointsTable
from reaudit.base.matching import match_key, name_key
from reaudit.learning.classifiers.points import SURE
from reaudit.learning.classifiers.scoring import DECIMALS
from reaudit.learning.encoding import NumberEncoder
from reaudit.reading.notation import USUAL_MARKERS
from reaudit.settings.ingest import Ingest

SQL = "apply.sql"
Cases = list[tuple[str, str]]
"""The conditions and results of a CASE. The last condition is empty, for its ELSE."""

# Each column is read once, as lower-case text t, and as the key k by which 1.50 matches 1.5.
_CELL = """FROM (SELECT t,
        CASE WHEN t LIKE '%_.%' AND LTRIM(t, '0123456789+-.') = ''
          THEN RTRIM(RTRIM(t, '0'), '.') ELSE RTRIM(t, '.') END AS k
        FROM (SELECT LOWER(TRIM(REPLACE(REPLACE(COALESCE(CAST(a.{column} AS TEXT), ''),
          '  ', ' '), '  ', ' '))) AS t) AS given) AS cell"""
_NOT_PLAIN = (
    "LTRIM(t, '0123456789+-.e') <> '' OR t LIKE '%.%.%' OR REPLACE(t, 'e-', '') LIKE '_%-%'"
)
_X = "CAST(t AS DOUBLE PRECISION)"
_QUERY = """\
-- Adds adjusted_score and adjusted_decision, where 1 is favourable, to a table named applicants.
-- Both are NULL if the score is blank, or if a number is not written plainly, like -1234.5.
SELECT scored.*,
  CASE WHEN adjusted_score {passes} THEN 1
    WHEN adjusted_score IS NOT NULL THEN 0 END AS adjusted_decision
FROM (
  SELECT a.*,
    {total}
    AS adjusted_score
  FROM applicants AS a
) AS scored;
"""
_TRUTHS = {"true": "1", "false": "0"}


def sql_of(table: PointsTable, ingest: Ingest) -> str:
    score: Cases = [("", _X)]
    if table.scale.in_log_odds:
        limit = np.log((1 - SURE) / SURE)
        score = [
            (f"{_X} < {SURE}", _number(-limit)),
            (f"{_X} > 1 - {SURE}", _number(limit)),
            ("", f"LN({_X} / (1 - {_X}))"),
        ]
    parts = [_select(table.score, [*_unread(table.score, "NULL", ingest), *score])]
    parts += [_select(entry.name, _cases(entry, ingest)) for entry in table.entries]
    # `predict` rounds scores to DECIMALS places before it compares them.
    form = ">= {} - {}" if table.scale.sign > 0 else "<= {} + {}"
    passes = form.format(_number(table.threshold), 0.5 / 10**DECIMALS)
    return _QUERY.format(passes=passes, total="\n    + ".join(parts))


def _cases(entry: Entry, ingest: Ingest) -> Cases:
    blank = _number(entry.blank)
    if isinstance(entry.part, NumberEncoder):
        return _unread(entry.name, blank, ingest) + [
            (
                "" if end is None else f"{_X} < {_number(end)}",
                _number(points) + f" + {_number(slope)} * ({_X} - {_number(start)})" * bool(slope),
            )
            for start, end, points, slope in entry.ranges()
        ]
    keys = set(map(match_key, entry.part.categories))
    # A database may hold true and false as 1 and 0.
    also = {word: [digit] for word, digit in _TRUTHS.items() if digit not in keys}
    return [
        *(
            (_is_among([name, *also.get(match_key(name), [])]), _number(points))
            for name, points in entry.categories()
        ),
        ("", blank),
    ]


def _unread(column: str, blank: str, ingest: Ingest) -> Cases:
    """The cases in which a cell holds no number: it is blank, or it is written in another way."""
    own = (
        m
        for name, ms in ingest.missing_in.items()
        if name_key(name) == name_key(column)
        for m in ms
    )
    return [(_is_among(["", *USUAL_MARKERS, *ingest.missing, *own]), blank), (_NOT_PLAIN, "NULL")]


def _is_among(values: Iterable[str]) -> str:
    """A condition on k. Some databases change the case of ASCII letters alone."""
    spellings = (s for v in values for s in (v, v.lower(), v.upper(), v.title(), match_key(v)))
    keys = dict.fromkeys(_key(text.encode().lower().decode()) for text in spellings)
    return "k IN (" + ", ".join("'" + key.replace("'", "''") + "'" for key in keys) + ")"


def _key(text: str) -> str:
    is_decimal = re.fullmatch(r"[\d+.-]+\.[\d+.-]*", text, re.ASCII)
    return (text.rstrip("0") if is_decimal else text).rstrip(".")


def _select(column: str, cases: Cases) -> str:
    lines = (f"WHEN {when} THEN {then}" if when else f"ELSE {then}" for when, then in cases)
    cell = _CELL.format(column='"' + column.replace('"', '""') + '"')
    return "(SELECT CASE\n        " + "\n        ".join(lines) + f" END\n      {cell})"


def _number(value: float) -> str:
    text = repr(float(value))
    return f"({text})" if value < 0 else text
