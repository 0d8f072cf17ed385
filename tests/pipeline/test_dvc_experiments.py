"""N8: DVC's metrics and plots compare the methods, and show what an experiment changed."""

import json

import numpy as np
import pandas as pd
import pytest
from small_projects import (
    QUICK_METHODS,
    commit_all,
    computed,
    new_project,
    set_param,
    shell,
)

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.goal import Goal
from reaudit.base import published
from reaudit.report.files.dvc_metrics import FIGURES, model_metrics, plot_points
from reaudit.scaffold.project import plot_templates, refresh_project
from reaudit.settings.classify import MeasureSettings
from reaudit.settings.policy import Policy

METRICS = "data/work/report/metrics.json"


def test_undefined_figures_are_left_out_of_metrics_and_are_null_in_plots():
    goal = Goal.of(MeasureSettings(), Policy())
    common = {"setting": "", "access": "blind", "flaw": "", "criterion": "", "n": 80}
    common |= dict.fromkeys(("chosen", "baseline", "recommended"), False)
    rows = [
        {"model": "some", "flaw": "collapsed", "ddp": 0.1, "score_parity": np.inf},
        {"model": "none"},
    ]
    found = Alternatives(goal, models=published.MODELS.of([common | row for row in rows]))
    assert model_metrics(found) == {"methods": {"some": {"ddp": 0.1, "flaw": "collapsed"}}}
    (point,) = plot_points(found.one_per_method)
    assert (point["model"], point["ddp"], point["score_parity"]) == ("some", 0.1, None)
    assert model_metrics(Alternatives(goal)) == {}


def test_refresh_adds_the_plot_templates_to_an_earlier_project(tmp_path):
    project = new_project(tmp_path)
    for name in plot_templates():
        (tmp_path / name).unlink()
    refresh_project(project)
    templates = {path.stem for path in (tmp_path / ".dvc/plots").iterdir()}
    lines = (tmp_path / "dvc.yaml").read_text().splitlines()
    assert templates == {line.split()[-1] for line in lines if "template:" in line} != set()


@pytest.mark.slow
def test_an_experiment_shows_in_the_metrics_and_plots_of_its_own_method(tmp_path):
    """The flow fills the cache for the experiment first, which saves each stage's imports."""
    shell(tmp_path, "git", "init", "--quiet")
    project = new_project(
        tmp_path,
        (1,),
        represent=QUICK_METHODS["represent"] | {"nrl": {"alpha": 0}},
        train_fair=QUICK_METHODS["train_fair"] | {"kde": {"lambdas": [0], "steps": 50}},
        normalize={"min_test_rows": 0},
    )
    original = project.params.read_text()
    changes = {"represent.nrl.alpha": 30, "train_fair.kde.lambdas": [0.9]}
    for key, value in changes.items():
        set_param(project, key, value)
    computed(project)
    models = pd.read_csv(project.reports / "2026-01/models.csv").fillna({"setting": ""})
    models = models.set_index(["model", "setting"])
    project.params.write_text(original)
    computed(project)
    commit_all(tmp_path)

    options = [f"--set-param={key}={value}" for key, value in changes.items()]
    shell(tmp_path, "dvc", "exp", "run", "--temp", "--name=trial", "-C", "data/snapshots", *options)
    diff = json.loads(shell(tmp_path, "dvc", "metrics", "diff", "HEAD", "trial", "--json"))[METRICS]
    assert {key.split(".")[1] for key in diff if key.startswith("methods.")} == {"nrl", "kde"}
    assert diff["methods.nrl.setting"]["new"].endswith("alpha=30")
    assert diff["methods.nrl.score_parity"]["diff"] != 0

    plots = json.loads(shell(tmp_path, "dvc", "plots", "diff", "HEAD", "trial", "--json"))
    assert not plots.get("errors")
    assert set(plots["data"]) >= {*FIGURES, "frontier"}
    for name, (plot,) in plots["data"].items():
        assert "<DVC_METRIC" not in json.dumps(plot)
        points = pd.DataFrame(plot["content"]["data"]["values"])
        for revision in ("HEAD", "trial"):
            assert set(points["model"][points["rev"] == revision]) == set(models.index.levels[0])
        shown = points[points["rev"] == "trial"].set_index(["model", "setting"])
        assert shown.loc["kde"].index.str.endswith("lambda=0.9").all()
        np.testing.assert_allclose(shown["ddp"], models["ddp"][shown.index], atol=1e-5)
        if name == "ddp":
            assert shown.loc["kde", "ddp"].item() == diff["methods.kde.ddp"]["new"]
