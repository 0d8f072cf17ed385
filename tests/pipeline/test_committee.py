"""Responses, revisions and the index, through the whole graph."""

import re
import shutil
from urllib.parse import unquote

import pytest
from small_projects import computed, deliver, loans, new_project, published, set_param, shell, warm

from reaudit.base.project import Project
from reaudit.flows.verify import verify

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("committee")]
GATE = ("reaudit", "run", "--no-prefect", "--fail-on", "breach")
RESPONSE = """- attribute: sex
  group: female
  response: accepted
  reason: "<b>Income</b> is a business need"
  owner: Head of risk
  until: 2026-02
"""


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    """February was published, then accepted until February."""
    project = new_project(tmp_path_factory.mktemp("committee") / "cards & loans")
    for month in (1, 2):
        deliver(project, f"2026-0{month}", loans(month, ratio=0.5))
    computed(project)
    project.responses.write_text(RESPONSE)
    assert computed(project) == {"2026-02": {"report"}}
    return project


@pytest.fixture
def project(accepted, tmp_path):
    return Project(shutil.copytree(accepted.root, tmp_path / "mortgages"))


def links(page):
    targets = re.findall(r'href="(\.[^"]*)"', page.read_text())
    return {(page.parent / unquote(target)).resolve() for target in targets}


def test_accepted_until_february_passes_the_gate_then_and_fails_it_in_march(project):
    assert "No action needed: the committee has accepted 1 confirmed" in warm(project.root, *GATE)
    deliver(project, "2026-03", loans(3, ratio=0.5))
    assert "acceptance ended after 2026-02" in warm(project.root, *GATE, status=3)

    project.responses.unlink()
    computed(project, "2026-02")
    assert published(project, "2026-02", "publication.json")["revision"] == 2
    assert published(project, "2026-02", "summary.json")["verdict"] == "accepted"


def test_a_response_is_part_of_the_record_and_the_audit_verifies_without_the_file(project):
    publication = published(project, "2026-02", "publication.json")
    assert (publication["revision"], publication["changed"]) == (2, ["responses"])
    assert published(project, "2026-02", "record.json")["responses"][0]["owner"] == "Head of risk"
    assert "&lt;b&gt;Income&lt;/b&gt; is" in (project.reports / "2026-02/report.html").read_text()
    project.responses.unlink()
    found = verify(project, "2026-02")
    assert found.is_reproduced and not found.remarks


def test_a_response_to_no_finding_stops_the_run_and_changes_no_report(project):
    project.responses.write_text(RESPONSE.replace("female", "women"))
    output = warm(project.root, *GATE, status=2)
    assert "response 1, for sex 'women', matches no finding" in output and "group: female" in output
    assert published(project, "2026-02", "publication.json")["revision"] == 2
    index = (project.reports / "index.html").read_text()
    assert (
        "stopped while writing the report. <code>reaudit run</code>" in index and "`" not in index
    )


def test_each_page_shows_its_revision_and_leads_to_the_index_and_back(accepted):
    index, month = accepted.reports / "index.html", accepted.reports / "2026-02"
    pages = [month / "revisions/1/report.html", month / "report.html"]
    for number, page in enumerate(pages, 1):
        own = re.sub("<aside.*?</aside>", "", page.read_text(), flags=re.DOTALL)
        assert set(re.findall(r'revision (?:<span class="revision">)?(\d+|–)', own)) == {
            str(number)
        }
    assert links(index) == {*pages, accepted.reports / "2026-01/report.html"}
    assert links(pages[1]) == {index}
    (signpost,) = links(pages[0]) - {pages[1]}
    assert links(signpost) == {index, pages[1]}


def test_the_index_gives_each_problem_its_size_trend_owner_and_age(accepted):
    rows = [loans(month, ratio=0.5) for month in (1, 2)]
    ratios = [
        (r := (m["score"] >= 0.3).groupby(m["sex"]).mean())["female"] / r["male"] for m in rows
    ]
    (finding,) = published(accepted, "2026-02", "summary.json")["open_findings"]
    assert finding["trend"] == pytest.approx(ratios, abs=1e-6)
    page = (accepted.reports / "index.html").read_text()
    entry = page.split('class="problem ')[1].split("</div>")[0]
    rates = (rows[1]["score"] >= 0.3).groupby(rows[1]["sex"]).mean()
    for part in (
        f"{rates['female']:.0%} against {rates['male']:.0%} in 2026-02",
        "<polyline",
        "Head of risk",
        "accepted it until 2026-02",
        'Open since <a href="./2026-01/report.html">',
    ):
        assert part in entry


def test_one_page_shows_several_projects_gravest_first(accepted, project, tmp_path):
    project.responses.unlink()
    computed(project)
    waiting = new_project(tmp_path / "new", months=[1])
    shell(tmp_path, "reaudit", "index", accepted.root, "new", "mortgages", "--out", "all.html")
    page = (tmp_path / "all.html").read_text()
    assert "Of 3 projects, 1 needs action. 1 is not up to date." in page
    assert (
        page.index("mortgages")
        < page.index(f">{waiting.root.name}<")
        < page.index("cards &amp; loans")
    )
    found = links(tmp_path / "all.html")
    assert all(path.exists() for path in found) and accepted.reports / "index.html" in found
    assert "is no project" in shell(tmp_path, "reaudit", "index", "nowhere", status=2)


def test_a_response_keeps_to_what_was_open_when_it_was_recorded(project):
    """J4: through a new file for the same month, and through the next month."""
    project.responses.write_text(RESPONSE.replace("2026-02", "2026-12"))
    computed(project)
    assert computed(project) == {"2026-02": set()}
    set_param(project, "columns.amounts", {"debt": {"better": "lower", "tolerance": 0.1}})
    for month in (2, 3):
        deliver(project, f"2026-0{month}", loans(10 + month, ratio=0.5))
        assert "earlier response does not cover it" in warm(project.root, *GATE, status=3)
        findings = published(project, f"2026-0{month}", "summary.json")["open_findings"]
        answers = {finding["subject"]: finding.get("response") for finding in findings}
        assert answers == {"decision": "accepted", "debt": None}
    assert verify(project, "2026-03").is_reproduced


def test_a_response_to_a_groups_new_name_is_held_to_the_published_figures(project):
    set_param(project, "columns.protected.sex.merge", {"F": ["female"]})
    project.responses.write_text(RESPONSE.replace("2026-02", "2026-12").replace("female", "F"))
    deliver(project, "2026-03", loans(3, ratio=0.05))
    assert "its acceptance ended when it got worse" in warm(project.root, *GATE, status=3)
    page = (project.reports / "2026-03" / "report.html").read_text()
    assert "significantly worse than it was in 2026-02" in page
