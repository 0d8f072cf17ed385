"""Reads a first screen as a committee would, and lists what cannot all be true."""

import re
from collections import defaultdict

import pandas as pd

from reaudit.report.headline import Headline

_LISTS = {
    "Cleared and closed": "cleared",
    "Closed under the new policy": "cleared",
    "Warnings": "warning",
    "Newly open": "open",
    "Also open": "open",
    "Open": "open",
    "Open within those groups": "open",
}
_OF_THE_LEAD = {
    "a confirmed breach": "open",
    "confirms a breach": "open",
    "has been open since": "open",
    "likely but not confirmed": "warning",
    "on either side": "inconclusive",
    "wholly above": "cleared",
}
_GROUP = r"(?:\w+ × )*\w+ \([^)]+\)"


def contradictions(screen: Headline) -> list[str]:
    """From the words alone, for groups whose names are one word, under one metric."""
    said: dict[str, set[str]] = defaultdict(set)
    text, found = " ".join(screen.sentences), []
    for heading, names in re.findall(rf"({'|'.join(_LISTS)}): ([^.]+)\.", text):
        for name in re.findall(_GROUP, names):
            said[name].add(_LISTS[heading])
    for name in re.findall(_GROUP, screen.answers.get("Why no pass", "")):
        said[name].add("no pass")
    whom = screen.answers.get("For whom") or screen.answers.get("For example", "")
    how_sure = screen.answers.get("How sure", "")
    if lead := re.match(rf"({_GROUP}): .+? ratio of ([\d.]+) in", whom):
        said[lead[1]] |= {status for words, status in _OF_THE_LEAD.items() if words in how_sure}
        limits = re.search(r"limits are ([\d.]+) to ([\d.]+),", how_sure)
        if limits and not float(limits[1]) <= float(lead[2]) <= float(limits[2]):
            found.append(f"{lead[2]} lies outside its limits")
    if screen.verdict.startswith("Cleared"):
        for statuses in said.values():
            statuses.add("cleared")
    return found + [
        f"{name} is {' and '.join(sorted(statuses))}"
        for name, statuses in said.items()
        if "cleared" in statuses and len(statuses) > 1
    ]


def outside_limits(tables: dict[str, object]) -> list[str]:
    """The tables in which a figure lies outside its own limits."""
    found = []
    for name, table in tables.items():
        if isinstance(table, pd.DataFrame) and {"low", "high"} <= set(table):
            value = table["value" if "value" in table else "factor"]
            if ((table["low"] > value + 1e-9) | (table["high"] < value - 1e-9)).any():
                found.append(name)
    return found
