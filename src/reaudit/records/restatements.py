"""Breaches that came or went when a published month was audited again."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from reaudit.base.answers import regrouped
from reaudit.base.errors import InputError
from reaudit.base.matching import name_key
from reaudit.records.archive import Archive
from reaudit.settings.params import judging_changes

Breach = dict[str, str]
"""A breach, as named in memory.json."""


class Restatement(NamedTuple):
    snapshot: str
    gained: list[Breach]
    lost: list[Breach]
    unseen_by: str = ""
    """The latest audit, if it was made from the month as it stood before."""
    settings: dict[str, tuple[str, str]] | None = None
    """The verdict-related settings that changed with it, and their values before and after."""


def restatements(archive: Archive, names: Iterable[str], *, since: int) -> list[Restatement]:
    """The breaches that these months gained or lost since a revision.

    `since` is 0 for the first revision, and −1 for the one last replaced. Months that have changed
    since the latest audit used them are always included.
    """
    published = archive.names()
    found = {}
    for name in set(names) & set(published):
        if revisions := archive.places(name)[:-1]:
            try:
                moved = _between(name, archive.breaches(revisions[since]), archive)
                if moved.gained or moved.lost:
                    then, now = (_judging(archive, place) for place in (revisions[since], name))
                    found[name] = moved._replace(settings=judging_changes(then, now))
            except InputError:
                # A damaged audit becomes a revision when it is made again. It tells nothing.
                continue
    for month in archive.history_used(published[-1]).months if published else []:
        if month.snapshot in published:
            seen = json.loads(month.files["memory.json"])["breached"]
            moved = _between(month.snapshot, seen, archive)
            if moved.gained or moved.lost:
                now = _judging(archive, month.snapshot)
                changed = judging_changes(month.judging, now)
                found[month.snapshot] = moved._replace(unseen_by=published[-1], settings=changed)
    return [found[n] for n in published if n in found]


def _judging(archive: Archive, place: str) -> dict[str, str]:
    settings = (record := archive.record(place)) and record.settings()
    return settings.judging if settings else {}


def _between(name: str, before: list[Breach], archive: Archive) -> Restatement:
    """A breach whose group was only renamed by `merge` has neither come nor gone."""
    memory = json.loads(archive.text(name, "memory.json"))
    merged, split = (memory["definitions"].get(key, {}) for key in ("merged", "split"))

    def key_of(breach: Breach) -> tuple[str, ...]:
        group = regrouped(breach["attribute"], breach["group"], merged, split)
        return tuple(map(name_key, (breach | {"group": group}).values()))

    then, now = ({key_of(b): b for b in breaches} for breaches in (before, memory["breached"]))
    return Restatement(
        name,
        gained=[breach for key, breach in now.items() if key not in then],
        lost=[breach for key, breach in then.items() if key not in now],
    )
