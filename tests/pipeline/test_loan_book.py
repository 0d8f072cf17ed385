"""The made-up lender through the whole graph, with outcomes for approved people only."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from small_projects import QUICK_METHODS, computed, page_text, published, set_param, shell, warm

from examples.lender import Lender
from reaudit.base.project import Project

SCRIPT = Path(__file__).resolve().parents[2] / "examples" / "lender.py"
LENDER = Lender(ratio=0.55, months=1, approved_only=True)

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("loan book")]


def audited(folder, rows=None):
    shell(
        folder.parent,
        sys.executable,
        SCRIPT,
        folder,
        "--ratio=0.55",
        "--months=1",
        "--approved-only",
    )
    project = Project(folder)
    for section, values in QUICK_METHODS.items():
        set_param(project, section, values)
    if rows is not None:
        rows.to_csv(project.snapshots / "2026-01.csv", index=False)
    computed(project)
    return project


@pytest.mark.parametrize("filled", [None, "yes"])
def test_models_are_judged_over_all_applicants_and_none_is_called_fair(tmp_path, filled):
    rows = LENDER.snapshot(1).fillna({"repaid": filled}) if filled else None
    project = audited(tmp_path / "lender", rows)
    summary = published(project, "2026-01", "summary.json")
    screen = page_text(project, "2026-01")
    assert (summary["verdict"], summary["failed_premises"]) == ("action", ["labels"])
    assert "No fairer model was found" in screen and " yet" not in screen

    models = pd.read_csv(project.reports / "2026-01" / "models.csv").set_index("model")
    deployed = models.loc["deployed"]
    assert deployed["impact_ratio_low"] < 0.55 < deployed["impact_ratio_high"] < 0.8
    assert models["n"].between(395, 405).all()
    assert models["approval_rate"].between(0.45, 0.65).all()
    assert models[["accuracy", "f1", "auc", "deo"]].isna().all(axis=None)
    assert not models["recommended"].any()
    page = (project.reports / "2026-01" / "report.html").read_text()
    assert "Bad rates at the same score" in page
    assert "Wrongly refused" not in page and "too few people to tell" not in page

    warm(project.root, "reaudit", "export", "original", "--out", "models/old")
    set_param(project, "measure.champion", "models/old")
    computed(project)
    champion = published(project, "2026-01", "summary.json")["champion"]
    assert (champion["rows"], champion["accuracy"]) == (2000, None)


def test_people_with_no_label_yet_count_toward_a_models_ratio(tmp_path):
    rows = Lender(ratio=0.55).snapshot(1)
    rows.loc[::2, "repaid"] = None
    project = audited(tmp_path / "lender", rows)
    models = pd.read_csv(project.reports / "2026-01" / "models.csv").set_index("model")
    assert models["n"].between(395, 405).all() and models["accuracy"].between(0.5, 0.9).all()


def test_dropping_a_column_is_no_remedy_for_a_breach(tmp_path):
    """The lender's score marks women down, though no feature tells them from men."""
    rows = Lender(ratio=0.55, women=4000, men=4000).snapshot(1).drop(columns="weekly_hours")
    text = page_text(audited(tmp_path / "lender", rows), "2026-01")
    assert "Action needed" in text and "That does not fix a problem" in text
    assert "dropping sex is enough" not in text.lower()
