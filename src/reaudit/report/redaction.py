"""Takes figures out of an older audit's pages and summary, which cannot be made again."""

import json
import re
from collections.abc import Collection, Mapping

import pandas as pd
from markupsafe import escape

from reaudit.base.metrics import GAPS
from reaudit.report.page import is_defined, significant

REMOVED = "[removed]"
_AMOUNTS = re.compile(r"(<h3>Amounts</h3>).*?(?=<h[23][ >]|</section>)", re.DOTALL)
_NUMBER = re.compile(r"(?<![\w.,])\d+(?:,\d{3})*(?:\.\d+)?(?![\w%]|[.,]\d)")
_TEXT = re.compile(r"<(style|code)\b.*?</\1>|<[^>]*>|(?P<text>[^<]+)", re.DOTALL)
_LEVELS = ["rate", "reference_rate", "limit"]


def exact_levels(findings: pd.DataFrame, redacted: pd.DataFrame) -> set[str]:
    """The means and tolerances that the tables no longer give, as a page wrote them."""
    before, after = (table[_LEVELS].to_numpy().ravel() for table in (findings, redacted))
    written = (
        significant(abs(old))
        for old, new in zip(before, after, strict=True)
        if is_defined(old) and significant(old) != significant(new)
    )
    # A gap's trailing zeros are left out.
    return {form for text in written for form in (text, re.sub(r"(\.\d*[1-9])0+$", r"\1", text))}


def redacted_page(page: str, levels: Collection[str], strata: Mapping[str, str], date: str) -> str:
    """The section on amounts goes whole: it has the medians, and the means of every stratum."""
    pointer = "<p>This section was removed. Its figures are in groups.csv and findings.csv.</p>\n"
    cut = _AMOUNTS.sub(lambda heading: heading[1] + pointer, page)
    for name, unnamed in strata.items():
        # The lookahead keeps job=chief apart from job=chief clerk.
        written = re.compile(re.escape(str(escape(name))) + r'(?=\s*[<,;:)"])')
        cut = str(escape(unnamed)).join(written.split(cut))
    cut = _TEXT.sub(lambda part: _without(part["text"], levels) if part["text"] else part[0], cut)
    if cut == page:
        return page
    notice = (
        f'<p class="note">On {date}, figures that could reveal a few people\'s data were removed '
        "from this audit. No status or verdict was changed.</p>"
    )
    return re.sub(r"<main\b[^>]*>", lambda opening: opening[0] + notice, cut, count=1)


def redacted_summary(text: str, levels: Collection[str], rounded: Collection[str]) -> str:
    summary = json.loads(text)
    summary["headline"] = [_without(sentence, levels) for sentence in summary["headline"]]
    for finding in summary["open_findings"]:
        if finding["metric"] in GAPS and "trend" in finding:
            line = finding["breach_line"]
            if line and significant(abs(line)) in levels:
                finding["breach_line"] = float(f"{line:.2g}")
            if finding["subject"] in rounded:
                finding["trend"] = [point and float(f"{point:.2g}") for point in finding["trend"]]
    if summary == json.loads(text):
        return text
    return json.dumps(summary, indent=1, ensure_ascii=False) + "\n"


def _without(text: str, levels: Collection[str]) -> str:
    """Another number may be written alike, so they are removed and not replaced."""
    return _NUMBER.sub(lambda number: REMOVED if number[0] in levels else number[0], text)
