import pandas as pd
import pytest
from small_projects import computed, contents, deliver, loans, new_project, page_text

pytestmark = pytest.mark.slow

FEW_STEPS = {"steps": 20}
EVERY_METHOD = {
    "normalize": {"min_test_rows": 0},
    "represent": {"lfr": FEW_STEPS, "sealed": FEW_STEPS},
    "train_fair": {
        "kde": FEW_STEPS,
        "mutual_information": {"enabled": True, **FEW_STEPS},
        "boosted": {"trees": 10, "points": 2, "kde_trees": {"limited_points": 3}},
    },
}


def test_no_test_row_affects_a_fitted_weight_but_a_training_row_does(tmp_path):
    project, rows = new_project(tmp_path, **EVERY_METHOD), loans(1)

    def weights(changed_ids):
        shift = 25 * rows["id"].isin(changed_ids)
        deliver(
            project,
            "2026-01",
            rows.assign(income=rows["income"] + shift, debt=rows["debt"] - shift),
        )
        computed(project)
        return contents(project.work, "**/weights.safetensors")

    fitted = weights([])
    ids = pd.read_parquet(project.work / "normalize/rows.parquet").groupby("split")["id"]
    assert {path.split("/")[0] for path in fitted} >= {"represent", "train_fair", "classify"}
    assert weights(ids.get_group("test")) == fitted
    retrained = weights(ids.get_group("train")[::2])
    assert [path for path in fitted if retrained[path] == fitted[path]] == []


def test_what_the_test_rows_could_not_judge_is_not_trained(tmp_path):
    project = new_project(tmp_path, **EVERY_METHOD | {"normalize": {}})
    deliver(project, "2026-01", loans(1, ratio=0.6))
    computed(project)
    models = pd.read_csv(project.reports / "2026-01/models.csv")
    assert not {"kde", "boosted", "kde_trees", "lfr", "sealed"} & set(models["model"])
    assert "original_p" in set(models["model"]) and not models["chosen"].any()
    headline = page_text(project, "2026-01")
    assert "fewer than two groups of sex have 50 test rows" in headline
