from pathlib import Path

import pytest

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
