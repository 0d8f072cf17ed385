"""Takes figures out of an older audit's pages and summary, which cannot be made again."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

import pandas as pd
from markupsafe import escape

from reaudit.base.metrics import GAPS
from reaudit.report.sentences.names import stratum_words
from reaudit.report.sentences.text import is_defined, significant, trimmed
from reaudit.settings.columns import Columns

REMOVED = "[removed]"
_AMOUNTS = re.compile(r"(<h3>Amounts</h3>).*?(?=<h[23][ >]|</section>|</details>)", re.DOTALL)
_NUMBER = re.compile(
    r"(?<![\w.,])(?P<sign>[+−]?)(?P<currency>[A-Z]{0,3}[$¢-¥₠-₿])?"
    r"(?P<digits>\d+(?:,\d{3})*(?:\.\d+)?)"
    r"(?!\w|[.,]\d)(?=(?P<share>%| points| percentage)?)"
    r"(?=(?P<gap>(?: \S+){0,3} (?:lower|higher))?)"
)
_TEXT = re.compile(r"<(style|code)\b.*?</\1>|<[^>]*>|(?P<text>[^<]+)", re.DOTALL)
_LEVELS = ("rate", "reference_rate")
_GAPS = ("value", "low", "high", "limit", "overall", "before", "after", "raw_gap")
_CLOSE = {False: 0.05, True: 0.15}
"""For a mean, and for a gap, whose sign makes it unlikely to be taken for another figure."""
Replacements = Mapping[tuple[bool, bool, str], str]
"""What a number becomes, by whether it is a gap, whether it is in percent, and its digits."""


def replacements(
    tables: Iterable[tuple[pd.DataFrame, pd.DataFrame]], scales: Mapping[str, str], columns: Columns
) -> Replacements:
    """From each table before and after its redaction.

    Another figure on the page may be written with the same digits. "About" stays true of that one
    too, and a figure that has moved further, or was withheld, is removed.
    """
    found: dict[tuple[bool, bool, str], str] = {}
    shares = [name for name, amount in columns.measured_amounts.items() if amount.unit == "%"]
    for subject, is_gap, old, new in (f for pair in tables for f in _figures(*pair, scales)):
        exact, shown = _written(old, is_gap), _written(new, is_gap)
        if is_defined(old) and exact != shown:
            is_close = abs(new - old) <= _CLOSE[is_gap] * abs(old)
            found.setdefault((is_gap, subject in shares, exact), shown if is_close else REMOVED)
    return found


def _figures(
    before: pd.DataFrame, after: pd.DataFrame, scales: Mapping[str, str]
) -> Iterator[tuple[str, bool, float, float]]:
    """A gap on a log scale is written as a percent, which is too coarse to give anything away."""
    key = [name for name, values in before.items() if values.dtype == "str" and name != "note"]
    both = before.merge(after.drop_duplicates(key), "left", key, suffixes=("", " after"))
    for row in both[both["subject"].isin(scales)].to_dict("records"):
        for name in filter(row.__contains__, (*_LEVELS, *_GAPS)):
            if name in _LEVELS or scales[row["subject"]] == "linear":
                yield row["subject"], name in _GAPS, row[name], row[f"{name} after"]


def _written(value: float, is_gap: bool) -> str:
    return trimmed(abs(value)) if is_gap else significant(abs(value))


def redacted_page(page: str, numbers: Replacements, strata: Mapping[str, str], date: str) -> str:
    """The section on amounts goes whole: it has the medians, and the means of every stratum."""
    pointer = "<p>This section was removed. Its figures are in groups.csv and findings.csv.</p>\n"
    cut = _AMOUNTS.sub(lambda heading: heading[1] + pointer, page)
    in_words = {stratum_words(name): stratum_words(unnamed) for name, unnamed in strata.items()}
    for name, unnamed in {**strata, **in_words}.items():
        # The lookahead keeps job=chief apart from job=chief clerk.
        written = re.compile(re.escape(str(escape(name))) + r'(?=\s*[<,.;:()"]| and )')
        cut = str(escape(unnamed)).join(written.split(cut))
    cut = _TEXT.sub(lambda part: _without(part["text"], numbers) if part["text"] else part[0], cut)
    if cut == page:
        return page
    notice = (
        f'<p class="note">On {date}, figures that could reveal a few people\'s data were removed '
        "from this audit, or rounded. No status or verdict was changed.</p>"
    )
    return re.sub(r"<main\b[^>]*>", lambda opening: opening[0] + notice, cut, count=1)


def redacted_summary(text: str, numbers: Replacements, rounded: Collection[str]) -> str:
    summary = json.loads(text)
    summary["headline"] = [_without(sentence, numbers) for sentence in summary["headline"]]
    problems = [*summary.get("problems", []), *summary.get("possible_problems", [])]
    for problem in problems:
        problem["sentence"] = _without(problem["sentence"], numbers)
    for finding in [*summary["open_findings"], *problems]:
        if finding["metric"] in GAPS and "trend" in finding:
            finding["figure"] = _without(finding["figure"], numbers)
            if (line := finding["breach_line"]) and _written(line, True) in (k[2] for k in numbers):
                finding["breach_line"] = float(f"{line:.2g}")
            if finding["subject"] in rounded:
                finding["trend"] = [point and float(f"{point:.2g}") for point in finding["trend"]]
    if summary == json.loads(text):
        return text
    return json.dumps(summary, indent=1, ensure_ascii=False) + "\n"


def _without(text: str, numbers: Replacements) -> str:
    def replaced(number: re.Match[str]) -> str:
        is_gap, is_share = bool(number["sign"] or number["gap"]), bool(number["share"])
        new = numbers.get((is_gap, is_share, number["digits"]))
        if new in (None, REMOVED):
            return new or number[0]
        return f"about {number['sign']}{number['currency'] or ''}{new}"

    return _NUMBER.sub(replaced, text)
