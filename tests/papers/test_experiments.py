import numpy as np
import pandas as pd
import pytest
from synthetic_rows import dataset_of, people
from typer.testing import CliRunner

from reaudit.base.errors import InputError
from reaudit.base.workers import Workers
from reaudit.cli.research import app
from reaudit.learning.dataset import Rows
from reaudit.learning.representations.registry import fit
from reaudit.papers import protocol
from reaudit.papers.flipping import choose_flips, flip_and_find
from reaudit.papers.plan import ReproductionPlan
from reaudit.papers.reproduction import beside_published
from reaudit.papers.review import rankings, review_list
from reaudit.settings.represent import Lfr, Nrl


def test_s_d_by_hand():
    assert rankings(np.array([0.2]), np.array([0.8]))["s_d"] == pytest.approx([0.75])


def test_flips_are_favourable_people_matched_by_a_favourable_other():
    place = np.array([[0.0], [10], [20], [0.1], [0.2], [10.1], [20.1]])
    group, label = np.array([0, 0, 0, 1, 1, 1, 1]), np.array([1, 0, 1, 1, 1, 1, 0])
    rows = Rows(place, place, group, label, np.ones(7))
    assert choose_flips(rows, 0, np.random.default_rng(0)).tolist() == [0]


def test_the_fair_model_restores_more_flips_and_its_score_finds_them():
    rows = dataset_of(people(3000)).train
    found = flip_and_find(rows, fit("nrl", rows, Nrl(), 0), c=1, seed=0)
    assert found.group == 0
    assert found.restored["fair"] > found.restored["original"] + 0.1
    assert found.auc["fair_score"] > 0.8 > found.auc["s_d"]
    for _, curve in pd.DataFrame(found.curves).groupby("ranking"):
        assert curve["share_found"].is_monotonic_increasing
        assert curve["share_found"].iloc[[0, -1]].tolist() == [0, 1]


def test_the_review_list_puts_a_planted_wrong_first():
    frame = people()
    frame.loc[7, ["feature:skill", "feature:echo", "feature:proxy"]] = 4, 4, -1
    frame.loc[7, ["label", "group:kind", "protected:kind"]] = 0, "g0", "g0"
    data = dataset_of(frame)
    rows, fair = data.preparation.encode(data.frame), fit("nrl", data.train, Nrl(), 0)
    listed = review_list(data, rows, fair, length=20, c=1)
    assert len(listed) == 20 and listed["row"].iloc[0] == 8
    assert set(listed["group"]) == {"g0"} and not frame["label"][listed["row"] - 1].any()


def test_under_the_protocol_lfr_cannot_learn_the_test_labels():
    noise = np.random.default_rng(0).normal(size=(240, 41))
    frame = people(240).join(pd.DataFrame(noise[:, 1:]).add_prefix("feature:"))
    data = dataset_of(frame.assign(label=(noise[:, 0] > 0).astype("int8")))
    rows, entrants = (
        data.preparation.encode(data.frame),
        {"lfr": protocol.Entrant("lfr", Lfr(steps=100))},
    )
    found = protocol.run_protocol(
        entrants, rows, ["g0", "g1"], repeats=3, c=1, seed=0, workers=Workers()
    )
    assert found.query("metric == 'accuracy'")["mean"].item() < 0.62


def test_a_miss_is_reported_with_its_reason_and_a_stand_in_is_never_a_match():
    published = [
        {"source": "", "method": "m", "metric": metric, "value": 0.5, "why": "because"}
        for metric in ("f1", "mse", "w1")
    ]
    values = {"f1": 0.51, "mse": 0.3, "w1": 0.5}
    figures = protocol.summarise_runs(
        {"method": "m", "metric": k, "value": v} for k, v in values.items()
    )
    plan = ReproductionPlan.packaged()
    base = plan.experiments["statlog"]
    own, stand_in = (
        beside_published("", base.model_validate(dict(base) | change), figures, plan.tolerances)
        for change in ({"published": published}, {"published": published, "stands_in": True})
    )
    assert own["status"].tolist() == ["reproduced", "missed", "not comparable"]
    assert own["note"].tolist() == ["", "because", "because"]
    assert set(stand_in["status"]) == {"not comparable"}


def test_each_published_figure_names_a_method_that_the_plan_runs():
    for experiment in ReproductionPlan.packaged().experiments.values():
        trained = {f"{name}_aware" for name in ("unconstrained", *experiment.classifiers)}
        methods = {*experiment.entrants, *trained, "data", "flipping"}
        assert {figure.method for figure in experiment.published} <= methods


@pytest.mark.parametrize(("only", "message"), [("statlog", "german.data"), ("x", "Choose from")])
def test_reproduce_names_a_missing_file_or_experiment_before_any_work(tmp_path, only, message):
    result = CliRunner().invoke(app, [str(tmp_path), "--only", only, "--out", str(tmp_path / "o")])
    assert isinstance(result.exception, InputError) and message in str(result.exception)
    assert not (tmp_path / "o").exists()


@pytest.mark.slow
def test_reproduce_writes_its_page(public_data, tmp_path):
    arguments = [str(public_data), "--only", "statlog", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.output.splitlines()[-1] == str(tmp_path / "reproduction.html")
    ours = pd.read_csv(tmp_path / "reproduction.csv").set_index("metric")["ours"]
    assert (ours["rows"], ours["smallest_group_share"]) == (1000, 0.149)
    assert (tmp_path / "reproduction.html").read_text("utf-8").count("<svg") == 5


def test_compas_curves_trade_accuracy_for_a_smaller_gap(public_data):
    from reaudit.papers.reproduction import run
    from reaudit.report.pages.reproduction import Finished, page

    plan = ReproductionPlan.packaged()
    quick = plan.experiments["compas"].model_dump() | {"repeats": 1}
    for classifier in quick["classifiers"].values():
        classifier["settings"] |= {"lambdas": [0, 0.9], "steps": 100, "batch": 512}
    experiment = plan.experiments["compas"].model_validate(quick)
    frame, columns = plan.data["compas"].read(public_data, protected=experiment.protected)
    outcome = run(experiment, frame, columns, seed=0, workers=Workers())
    gaps = outcome.figures.query("metric == 'ddp'").set_index("method")["mean"]
    assert len(frame) == 5278 and gaps["unconstrained_aware"] > 0.15 > gaps["kde_aware"]
    compared = beside_published("compas", experiment, outcome.figures, plan.tolerances)
    assert "Aware KDE takes DEO" in page([Finished(experiment, outcome, compared)], [], {}, 0)
