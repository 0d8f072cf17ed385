"""What a release stored must open in every later one. Never regenerate a folder under stored/:
when a format changes, add one beside it. Its rows are made up."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from small_projects import computed, deliver, loans, published, set_param, shell

from reaudit.scaffold.project import create_project

FORMATS = sorted(Path(__file__).with_name("stored").iterdir())


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def project(request, tmp_path):
    project = create_project(tmp_path, (request.param / "params.yaml").read_text())
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return project


def test_stored_params_history_and_champion_carry_into_a_new_audit(project):
    set_param(project, "measure.champion", "models/ridge")
    deliver(project, "2026-02", loans(2, ratio=0.7))
    computed(project)
    summary = published(project, "2026-02", "summary.json")
    assert [finding["open_since"] for finding in summary["open_findings"]] == ["2026-01"]
    assert summary["champion"]["rows"] == 400
    for table in ("changes", "drift"):
        assert set(pd.read_csv(project.reports / "2026-02" / f"{table}.csv")["then"]) == {"2026-01"}


def test_a_stored_model_decides_as_it_did(project):
    shell(project.root, "reaudit", "predict", "models/ridge", "new.csv", "--out", "now.csv")
    now, then = (pd.read_csv(project.root / name) for name in ("now.csv", "decisions.csv"))
    pd.testing.assert_frame_equal(now, then)
