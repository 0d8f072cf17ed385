from pathlib import Path

import pandas as pd
import pytest
import yaml

from reaudit import audit
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import load_params

EXAMPLES = Path(__file__).parents[2] / "examples"
COMPAS = "compas/compas-scores-two-years.csv"


@pytest.mark.parametrize(
    ("example", "file", "rows", "favourable", "attribute", "group", "size"),
    [
        ("adult", "adult/adult.data", 32_561, 7_841, "sex", "Female", 10_771),
        ("adult", "adult/adult.test", 16_281, 3_846, "race", "Black", 1_561),
        ("german", "german/german.data", 1_000, 700, "age", "under 26", 190),
        ("compas", COMPAS, 7_214, 3_963, "race", "African-American", 3_696),
        ("compas-monthly", COMPAS, 6_172, 3_363, "race", "Caucasian", 2_103),
        ("credit", "credit/default-of-credit-card-clients.csv", 30_000, 23_364, "SEX", "2", 18_112),
        ("census", "census-kdd/census-income.test.gz", 99_762, 6_186, "hispanic_origin", "NA", 405),
    ],
)
def test_the_examples_read_the_published_files(
    public_data, example, file, rows, favourable, attribute, group, size
):
    params = load_params(EXAMPLES / example / "params.yaml")
    reader = SnapshotReader(public_data / file, params.columns, params.ingest)
    frame = reader.frame()
    assert (len(frame), frame["label"].sum()) == (rows, favourable)
    assert (frame[f"group:{attribute}"] == group).sum() == size
    assert not reader.account.warnings


def mortgages(**outcomes):
    """An HMDA file with these counts of each `action_taken`, by race."""
    rows = [
        (race, code)
        for race, codes in outcomes.items()
        for code, n in codes.items()
        for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=["derived_race", "action_taken"]).assign(
        derived_ethnicity="Not Hispanic or Latino",
        derived_sex="Male",
        applicant_age="55-64",
        applicant_age_above_62="No",
    )


def hmda_finding(rows, attribute, group):
    params = yaml.safe_load((EXAMPLES / "hmda" / "params.yaml").read_text())
    found = audit(rows, params["columns"], ingest=params["ingest"]).findings
    return tuple(
        found.set_index(["attribute", "group"]).loc[(attribute, group), ["value", "status"]]
    )


def test_the_mortgage_example_counts_denied_preapprovals():
    """K8. Without the codes 7 and 8, both groups have 400 of 500 approved."""
    rows = mortgages(
        White={1: 380, 2: 20, 3: 100, 4: 50, 8: 100}, Black={1: 400, 3: 100, 6: 9, 7: 250, 8: 25}
    )
    ratio = (425 / 775) / (500 / 600)
    assert hmda_finding(rows, "derived_race", "Black") == (pytest.approx(ratio), "breach")


def test_the_mortgage_example_sets_apart_people_from_62():
    """K9. The file's own band of 55 to 64 holds both sides."""
    rows = mortgages(White={1: 300, 3: 100})
    rows = pd.concat([rows, mortgages(White={1: 80, 3: 120}).assign(applicant_age_above_62="Yes")])
    found = hmda_finding(rows, "applicant_age_above_62", "Yes")
    assert found == (pytest.approx(0.40 / 0.75), "breach")
