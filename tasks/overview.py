"""Gathers where a project stands, and keeps its index current."""

from contextlib import suppress
from typing import Any

from reaudit.base.errors import InputError
from reaudit.records.archive import PUBLICATION, REVISIONS, Archive
from reaudit.records.backlog import Backlog
from reaudit.records.inbox import INDEX_PAGE
from reaudit.records.restatements import Restatement, restatements
from reaudit.records.storage import write_atomically
from reaudit.report.pages.index import Overview, finding_key, render_index
from reaudit.report.pages.revisions import render_signpost


def open_findings(archive: Archive, restated: list[Restatement]) -> list[dict[str, Any]]:
    """Those of the latest audit, or what they have become if a month was restated since."""
    names = archive.names()
    published: list[dict[str, Any]] = archive.summary(names[-1])["open_findings"] if names else []
    if not any(month.unseen_by for month in restated):
        return published
    from reaudit.monitoring.standing import open_after

    known = {finding_key(finding): finding for finding in published}
    now = (entry.as_published() for entry in open_after(archive))
    return [known.get(finding_key(finding), {}) | finding for finding in now]


def overview_of(backlog: Backlog) -> Overview:
    archive, summaries, failures = backlog.archive, [], backlog.problems()
    for name in archive.names():
        try:
            summaries.append(archive.summary(name))
        except InputError as error:
            failures[name] = str(error)
    restated, still_open = [], summaries[-1]["open_findings"] if summaries else []
    # Damaged history stops the audit, whose failure the index then shows.
    with suppress(InputError):
        failures |= dict.fromkeys(archive.lost(), "It was published, and its record is gone.")
        restated = restatements(archive, archive.names(), since=0)
        still_open = open_findings(archive, restated)
    revisions = {
        summary["snapshot"]: [
            int(place.rpartition("/")[2])
            for place in archive.places(summary["snapshot"])[:-1]
            if (archive.folder / place / PUBLICATION).exists()
        ]
        for summary in summaries
    }
    return Overview(summaries, revisions, failures, restated, still_open, archive.ledger.withdrawn)


def write_index(backlog: Backlog) -> None:
    folder, overview = backlog.archive.folder, overview_of(backlog)
    write_atomically(folder / INDEX_PAGE, render_index(overview))
    for name in filter(overview.revisions.get, overview.revisions):
        # An earlier revision's link to the index now leads here.
        if not (signpost := folder / name / REVISIONS / INDEX_PAGE).exists():
            write_atomically(signpost, render_signpost(name))
