"""Export, predict, transform and the champion, in one small audited project."""

import io
import json
import re
import shutil
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from small_projects import computed, deliver, new_project, set_param, shell
from typer.testing import CliRunner

from reaudit import InputError
from reaudit.alternatives.applying import apply_to
from reaudit.alternatives.exported import Exported
from reaudit.alternatives.standalone import SNIPPET
from reaudit.cli.app import app
from reaudit.learning.classifiers.registry import load_candidates
from reaudit.learning.classifiers.scoring import score
from reaudit.learning.dataset import Dataset, Preparation
from reaudit.learning.representations.registry import load_all, represent
from reaudit.settings.ingest import Ingest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("handover")]
FEATURES = ["income", "district", "=branch", "opened"]


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    is_man = rng.random(rows) < 0.5
    income = rng.normal(48 + 8 * is_man, 10).round(2)
    days, branch = rng.integers(1000, size=rows), rng.choice(["01", "NA", "north"], rows)
    bonus = 5 * np.sign(np.sin(days / 80)) + 3 * (branch == "01") - 3 * (branch == "NA")
    return pd.DataFrame(
        {
            "id": [f"{seed}-{row:05}" for row in range(rows)],
            "sex": np.where(is_man, "male", "female"),
            "income": np.where(rng.random(rows) < 0.02, np.nan, income),
            "district": rng.normal(is_man, 0.3).round(3),
            "=branch": branch,
            "opened": (np.datetime64("2020-01-01") + days).astype(str),
            "repaid": np.where(income + bonus + rng.normal(0, 4, rows) > 52, "yes", "no"),
        }
    )


LOANS = loans(4000, 0)


def reaudit(folder, *arguments):
    with chdir(folder):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def read(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(
        tmp_path_factory.mktemp("handover") / "a project",
        columns={
            "label": {"name": "repaid", "favourable": ["yes"]},
            "protected": ["sex"],
            "id": "id",
        },
        train_fair={
            "kde": {"enabled": False},
            "boosted": {
                "folds": 0,
                "points": 4,
                "drop_proxies": 0,
                "kde_trees": {"limited_points": 0},
            },
        },
        measure={
            "accuracy_to_spare": 0.15,
            "approval_rate": 0.4,
            "monotone": {"income": "higher"},
            "allow_reversed_features": True,
        },
    )
    deliver(project, "2026-01", LOANS)
    computed(project)
    reaudit(project.root, "export")
    LOANS[["id", *FEATURES]].to_csv(project.root / "new.csv", index=False)
    return project


@pytest.fixture(scope="module")
def dataset(project):
    folder = project.work / "normalize"
    preparation = Preparation.model_validate_json((folder / "preparation.json").read_bytes())
    return Dataset.encode(pd.read_parquet(folder / "rows.parquet"), preparation)


@pytest.fixture(scope="module")
def models(project):
    return pd.read_parquet(project.work / "measure/tables/models.parquet")


def on_test_rows(result, dataset):
    return result.set_index("id").loc[dataset.part("test")["id"]]


def test_a_fresh_process_gives_the_pipelines_own_test_decisions(project, dataset, models):
    best = models[models["recommended"]].iloc[0]
    fit = next(f for f in load_candidates(project.work) if f.name == f"kde_trees ({best.setting})")
    expected = score(fit, dataset.test) >= best["threshold"]
    output = shell(project.root, "reaudit", "predict", "models/2026-01-kde_trees", "new.csv")
    decisions = on_test_rows(read(output), dataset)["decision"].to_numpy()
    np.testing.assert_array_equal(decisions, expected)
    assert (decisions == dataset.test.label).mean() == pytest.approx(best["accuracy"], abs=1e-12)
    assert best["threshold"] != 0.5


def test_one_row_at_a_time_equals_all_together(project):
    exported = Exported.load(project.root / "models/2026-01-kde_trees", "model")
    rows = pd.concat([LOANS[LOANS["income"].isna()][:3], LOANS[:20]])[FEATURES]
    together = pd.concat(apply_to(exported, rows))
    alone = pd.concat(next(apply_to(exported, rows[i : i + 1])) for i in range(len(rows)))
    np.testing.assert_array_equal(alone[["score", "decision"]], together[["score", "decision"]])


@pytest.mark.parametrize(
    "name", [["original"], ["group_thresholds", "--setting", "demographic_parity point=2"]]
)
def test_an_aware_model_needs_its_protected_column(project, dataset, models, name, tmp_path):
    reaudit(project.root, "export", *name, "--out", tmp_path / "aware")
    with pytest.raises(InputError, match="sex"):
        reaudit(project.root, "predict", tmp_path / "aware", "new.csv")
    result = read(
        reaudit(project.root, "predict", tmp_path / "aware", "data/snapshots/2026-01.csv")
    )
    row = models[(models["model"] == name[0]) & models["setting"].isin(["", name[-1]])].iloc[0]
    accuracy = (on_test_rows(result, dataset)["decision"] == dataset.test.label).mean()
    assert accuracy == pytest.approx(row["accuracy"], abs=1e-12)
    card = (tmp_path / "aware/README.md").read_text()
    assert "did not recommend" in card and "widely unlawful" in card


def test_a_representation_transforms_as_in_the_pipeline(project, dataset, tmp_path):
    reaudit(project.root, "export", "leace", "--representation", "--out", tmp_path / "z")
    reaudit(project.root, "transform", tmp_path / "z", "new.csv", "--out", tmp_path / "z.csv")
    found = on_test_rows(read((tmp_path / "z.csv").read_text()), dataset).drop(columns="row")
    leace = next(fit for fit in load_all(project.work / "represent") if fit.method == "leace")
    np.testing.assert_allclose(found, represent(leace, dataset.test), atol=1e-9)
    with pytest.raises(InputError, match="reaudit transform"):
        reaudit(project.root, "predict", tmp_path / "z", "new.csv")


def test_the_card_has_the_tables_figures(project, models):
    card = (project.root / "models/2026-01-kde_trees/README.md").read_text()
    best = models[models["recommended"]].iloc[0]
    assert f"| Accuracy | {best.accuracy:.3f} ({best.accuracy_low:.3f} to" in card
    assert "Inputs: income, district, =branch, opened." in card
    rates = pd.read_csv(project.reports / "2026-01/model_effects.csv").set_index("group")
    women = rates.loc["female"]
    assert (
        f"| sex | female | {women.n:,} | {women.baseline_rate:.1%} | {women.rate:.1%} "
        f"| {women.baseline_ratio:.2f} → {women.ratio:.2f} to male |"
    ) in card


def test_the_model_cards_snippet_gives_the_same_decisions_without_reaudit(project, tmp_path):
    folder = project.root / "models/2026-01-kde_trees"
    assert SNIPPET in (folder / "README.md").read_text()
    rows = LOANS[FEATURES].astype(object)
    rows.loc[:20, "=branch"], rows.loc[21:40, "=branch"] = " NORTH", "west"
    rows.loc[41:60, "district"], rows.loc[61:80, "income"] = None, "n/a"
    rows.loc[81:100, "opened"] = None
    rows.to_csv(tmp_path / "new.csv", index=False)
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['reaudit', 'sklearn', 'pyarrow', 'torch']))\n"
        f"{SNIPPET}table = pd.read_csv('new.csv', dtype=str, keep_default_na=False)\n"
        "print(decide(sys.argv[1], table).to_csv())"
    )
    alone = read(shell(tmp_path, sys.executable, "-c", script, folder))
    ours = read(reaudit(tmp_path, "predict", folder, "new.csv"))
    np.testing.assert_allclose(alone["score"], ours["score"], rtol=0, atol=1e-9)
    np.testing.assert_array_equal(alone["decision"], ours["decision"])
    assert 0.35 < ours["decision"].mean() < 0.45


def test_a_refusal_is_given_the_columns_that_count_against_it(project, tmp_path):
    folder = project.root / "models/2026-01-kde_trees"
    result = read(reaudit(project.root, "predict", folder, "new.csv", "--reasons", 2))
    assert (result["reason_1"].isna() == result["decision"]).all()
    assert set(result["reason_1"].dropna()) == {"income", "district", "'=branch", "opened"}
    assert (result["reason_1"][LOANS["income"] < 30] == "income").all()
    assert not (result[["reason_1", "reason_2"]][LOANS["income"] > 65] == "income").any(axis=None)
    reaudit(project.root, "export", "original_p", "--out", tmp_path / "ridge")
    with pytest.raises(InputError, match="can give no reasons"):
        reaudit(project.root, "predict", tmp_path / "ridge", "new.csv", "--reasons", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export"], "exists already"),
        (["export", "forest"], '"plug_in"'),
        (["export", "plug_in"], "demographic_parity point=1"),
        (["export", "nrl", "--representation"], "fitted: leace"),
        (["predict", "data", "new.csv"], "no readable export"),
        (["predict", "models/2026-01-kde_trees", "new.csv", "--out", "new.csv"], "overwrite"),
    ],
)
def test_mistakes_are_named(project, arguments, message):
    with pytest.raises(InputError, match=message):
        reaudit(project.root, *arguments)


def test_values_that_training_never_saw_are_counted_aloud(project, tmp_path):
    rows = ["income,district,=branch,opened", ",1,west,", "50,,west,", "50,1,NORTH,2020-05-01"]
    (tmp_path / "odd.csv").write_text("\n".join(rows))
    arguments = [
        "predict",
        str(project.root / "models/2026-01-kde_trees"),
        str(tmp_path / "odd.csv"),
    ]
    result = CliRunner().invoke(app, arguments)
    assert len(read(result.stdout)) == 3
    counts = re.findall(r"'(.*)' .* in (\d) of the rows", result.stderr)
    assert counts == [("district", "1"), ("=branch", "2"), ("opened", "2")]


@pytest.mark.parametrize("headed", [True, False])
def test_a_model_trained_on_a_headerless_file_reads_either_layout(project, tmp_path, headed):
    exported = Exported.load(project.root / "models/2026-01-kde_trees", "model")
    expected = next(apply_to(exported, LOANS[:30]))["score"]
    exported.manifest.ingest = Ingest(names=list(LOANS), separator=" ", missing=["?"])
    if headed:
        LOANS[:30][FEATURES[::-1]].to_csv(tmp_path / "new.csv", index=False, na_rep="?")
    else:
        LOANS[:30].to_csv(tmp_path / "new.csv", index=False, na_rep="?", header=False, sep=" ")
    np.testing.assert_array_equal(next(apply_to(exported, tmp_path / "new.csv"))["score"], expected)


def test_a_bad_row_leaves_the_output_as_it_was(project, tmp_path):
    (tmp_path / "bad.csv").write_text("income,district,=branch,opened\n50,1,01,\nlots,1,01,\n")
    (tmp_path / "out.csv").write_text("kept")
    with pytest.raises(InputError, match="income"):
        reaudit(
            tmp_path,
            "predict",
            project.root / "models/2026-01-kde_trees",
            "bad.csv",
            "--out",
            "out.csv",
        )
    assert (tmp_path / "out.csv").read_text() == "kept"


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", lambda content: content[:-1] + b"\1", "has changed"),
        ("model.json", lambda content: content[:50], "no readable export"),
        ("model.json", lambda _: json.dumps({"format": 4}).encode(), "format 4"),
        ("model.txt", lambda content: content[:-50], "has changed"),
    ],
)
def test_a_damaged_or_newer_export_is_refused(project, tmp_path, file, damage, message):
    folder = shutil.copytree(project.root / "models/2026-01-kde_trees", tmp_path / "copy")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(InputError, match=message):
        Exported.load(folder, "model")


def test_a_stale_audit_is_refused_and_the_champion_is_scored_on_a_small_month(project, tmp_path):
    root = shutil.copytree(project.root, tmp_path / "later")
    later = type(project)(root)
    set_param(later, "measure.champion", "models/2026-01-kde_trees")
    with pytest.raises(InputError, match="changed since the last audit"):
        reaudit(root, "export", "--out", "stale")
    month = loans(120, 1)
    deliver(later, "2026-02", month)
    computed(later, "2026-02")
    summary = json.loads((later.reports / "2026-02/summary.json").read_bytes())
    decision = read(
        reaudit(root, "predict", "models/2026-01-kde_trees", "data/snapshots/2026-02.csv")
    )["decision"]
    champion = summary["champion"]
    assert (summary["fairer_model"], champion["rows"], champion["note"]) == (
        "not_searched",
        120,
        "",
    )
    assert champion["accuracy"] == pytest.approx((decision == (month["repaid"] == "yes")).mean())
    assert champion["ddp"] == pytest.approx(np.ptp(decision.groupby(month["sex"]).mean()))
    assert "The champion on this snapshot" in (later.reports / "2026-02/report.html").read_text()
    with pytest.raises(InputError, match="no model to export"):
        reaudit(root, "export", "boosted")
