"""A replaced revision and its successor both say what happened."""

import hashlib
import json
import re

import pytest
from small_projects import computed, deliver, loans, new_project

from reaudit.flows.verify import verify

pytestmark = pytest.mark.slow


def test_both_revisions_say_that_the_verdict_changed_and_both_still_verify(tmp_path):
    project = new_project(tmp_path)
    deliver(project, "2026-01", loans(1, rows=4000))
    computed(project)
    folder = project.reports / "2026-01"
    signed = (folder / "report.html").read_bytes()
    assert b"Cleared" in signed and b"revision-notice" not in signed
    deliver(project, "2026-01", loans(1, ratio=0.5, rows=4000))
    computed(project)

    changed = "The verdict changed from “cleared” to “action needed”."
    old, new = ((place / "report.html").read_text() for place in (folder / "revisions/1", folder))
    assert "Superseded: do not sign" in old and ".sign { display: none; }" in old and changed in old
    assert "replaces revision 1" in new and changed in new and "Superseded" not in new
    assert "Superseded" in (folder / "revisions/1/local_law_144.html").read_text()
    assert re.sub(r"<aside.*?</aside>", "", old, flags=re.S).encode() == signed
    publication = json.loads((folder / "revisions/1/publication.json").read_bytes())
    assert publication["before_notice"]["report.html"] == hashlib.sha256(signed).hexdigest()
    assert verify(project, "2026-01").is_reproduced
    computed(project, "2026-01")
    assert not (folder / "revisions/2").exists()
    deliver(project, "2026-01", loans(1, rows=4000))
    assert verify(project, "2026-01", 1).is_reproduced
