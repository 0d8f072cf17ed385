"""The page says what was not tested, whom it counts, and gives each figure one interval."""

import re

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from small_projects import computed, deliver, new_project, published

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("untested")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Race has only a ZIP code. Each person has two rows, and a tenth give no age."""
    random, size = np.random.default_rng(0), 3000
    zips = np.where(random.random(size) < 0.3, "30314", "30327")
    rows = pd.DataFrame({"person": range(size), "zip": zips})
    rows["age"] = random.choice(["young", "old", "Unanswered"], size, p=[0.45, 0.45, 0.1])
    rows["score"], rows["approved"] = random.normal(size=size), random.random(size) < 0.8
    rows["markup"] = random.normal(1, 0.3, size).round(2)
    race = {"reference": "White", "infer": {"zip": "zip"}}
    columns = {
        "decision": {"name": "approved", "favourable": [True]},
        "amounts": {"markup": {"better": "lower", "tolerance": 0.1}},
        "protected": {"race": race, "age": {"reference": "young"}},
        "controls": ["score"],
        "person": "person",
    }
    project = new_project(tmp_path_factory.mktemp("untested"), columns=columns)
    deliver(project, "2026-01", pd.concat([rows, rows]))
    computed(project)
    return project


def text(path):
    return Markup(path.read_text().replace("<", " <")).striptags()


def summary(project):
    return text(project.reports / "2026-01" / "report.html").partition("Signed")[0]


def test_what_was_not_tested_stands_wherever_the_verdict_does(project):
    for_programs = published(project, "2026-01", "summary.json")
    assert for_programs["verdict"] == "inconclusive"
    assert [(row["subject"], row["attribute"]) for row in for_programs["not_tested"]].count(
        ("markup", "race")
    ) == 2
    for said in (
        for_programs["headline"][0],
        summary(project),
        text(project.reports / "index.html"),
    ):
        assert re.search(r"Not tested by race: .*markup.* \(a ZIP code alone cannot tell", said)


def test_the_summary_counts_people_rows_and_non_answers(project):
    assert "6,000 rows for about 3,000 people" in summary(project)
    assert re.search(r"\d+ of the 6,000 rows [^.]*\(9%\) have no known age", summary(project))


def test_a_judged_figure_has_one_interval_on_the_page(project):
    page = text(project.reports / "2026-01" / "report.html")
    findings = pd.read_csv(project.reports / "2026-01" / "findings.csv").query("group == 'old'")
    for value in findings.query("subject == 'markup'")["value"]:
        shown = re.escape(f"{value:+.3g}".replace("-", "−"))
        assert len(set(re.findall(rf"{shown} (\S+ to \S+)", page))) == 1


def test_a_group_in_which_nobody_has_the_amount_is_counted_on_the_page(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"team": np.resize(list("ABC"), 900), "years": random.normal(size=900)})
    rows["bonus"] = np.where(rows["team"] == "C", np.nan, random.normal(500, 20, 900))
    columns = {"amounts": {"bonus": {"better": "higher"}}, "controls": ["years"]}
    project = new_project(tmp_path, columns=columns | {"protected": ["team"]})
    deliver(project, "2026-01", rows)
    computed(project)
    assert published(project, "2026-01", "summary.json")["verdict"] == "inconclusive"
    page = text(project.reports / "2026-01" / "report.html")
    assert "300 C (team), since the bonus is blank" in page
