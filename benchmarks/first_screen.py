"""Reads an audit's sentences as a committee would, and lists what cannot all be true."""

import re

import pandas as pd


def contradictions(sentences: list[str]) -> list[str]:
    """From the words alone, for an audit of one ratio whose groups have one-word names."""
    text, found = " ".join(sentences), []
    stated = re.findall(r"(\w+) were less likely than [^:]+: ([\d.]+)% against ([\d.]+)%", text)
    behind = {group.lower() for group, *_ in stated}
    found += [
        f"{group} are not behind" for group, own, theirs in stated if float(own) > float(theirs)
    ]
    closed = re.findall(r"For (\w+), the earlier gap in [^.]* is now cleared", text)
    found += [f"{group} are both cleared and behind" for group in closed if group in behind]
    if text.startswith("Cleared") and (behind or re.search("not a pass|could change", text)):
        found.append("the verdict is a pass, and the rest is not")
    if text.startswith("Action needed") and "the committee must decide" not in text:
        found.append("action is needed, and none is named")
    return found


def outside_limits(tables: dict[str, object]) -> list[str]:
    """The tables in which a figure lies outside its own limits."""
    found = []
    for name, table in tables.items():
        if isinstance(table, pd.DataFrame) and {"low", "high"} <= set(table):
            value = table["value" if "value" in table else "factor"]
            if ((table["low"] > value + 1e-9) | (table["high"] < value - 1e-9)).any():
                found.append(name)
    return found
