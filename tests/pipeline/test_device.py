"""J7: a machine with a GPU gives the same audit by default, and the record names the device."""

import pytest
import torch
from small_projects import QUICK_METHODS, computed, new_project, published

from reaudit.base.workers import Workers
from reaudit.estimators import FairRepresentation, KDEClassifier
from reaudit.learning.training import choose_device
from reaudit.settings.operation import Compute
from reaudit.tasks.stage import DEVICE, Stage


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Some GPU")


def test_the_default_is_the_cpu_even_beside_a_gpu(gpu):
    for default in (Compute(), KDEClassifier(), FairRepresentation()):
        assert choose_device(default.device).type == "cpu"


def test_a_stage_notes_the_device_that_auto_came_to(gpu, tmp_path):
    Stage(None, "kde", None, tmp_path, Workers("auto")).note_device()
    assert (tmp_path / DEVICE).read_text() == "cuda (Some GPU)"


@pytest.mark.slow
def test_the_record_and_the_page_name_the_device(tmp_path):
    represent = QUICK_METHODS["represent"] | {"lfr": {"steps": 10}}
    project = new_project(tmp_path, (1,), represent=represent, normalize={"min_test_rows": 0})
    computed(project)
    assert published(project, "2026-01", "record.json")["devices"] == ["cpu"]
    assert "Trained on</dt><dd>cpu" in (project.reports / "2026-01" / "report.html").read_text()
