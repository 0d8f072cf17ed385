"""What the methods must reach on the example, by sex, on test rows, at the default params."""

import pandas as pd
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reports")]

CONTRACT = {
    "groups": "subject attribute group metric value low high n setting window stratum",
    "findings": "subject attribute group metric window status open_since",
    "models": "model setting access accuracy f1 auc ddp deo score_parity consistency recommended",
    "representations": "method mse w1 w1_floor linear_probe_auc boosted_probe_auc certified_bound",
}


@pytest.mark.parametrize(
    "goal",
    [
        "model == 'original_p' and accuracy >= 0.83",
        "model == 'nrl' and score_parity <= 1.10 and f1 >= 0.45",
        "model == 'lfr' and accuracy >= 0.785 and ddp <= 0.05",
        "model == 'kde' and accuracy >= 0.82 and ddp <= 0.03",
    ],
)
def test_a_blind_model_reaches(goal, adult):
    assert len(pd.read_csv(adult / "models.csv").query(f"access == 'blind' and {goal}"))


@pytest.mark.parametrize("name", ["adult", "compas", "decision_only"])
def test_tables_keep_their_contract(name, request):
    folder = request.getfixturevalue(name)
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
    for table, columns in CONTRACT.items():
        assert set(columns.split()) <= set(tables[table])
    assert [table for table, rows in tables.items() if "note" not in rows] == []
    groups = tables["groups"]
    key = ["subject", "setting", "window", "stratum", "attribute", "group", "metric"]
    assert not groups.duplicated(key).any()
    assert groups.loc[groups["value"].isna(), "note"].notna().all()
