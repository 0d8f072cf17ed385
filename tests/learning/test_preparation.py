import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from reaudit.learning.dataset import CannotApply, Dataset, prepare
from reaudit.learning.sampling import Census, sample
from reaudit.settings.columns import Columns
from reaudit.settings.normalize import Normalize

COLUMNS = Columns(label={"name": "y", "favourable": [1]}, protected={"g": {}})


def people(rows, seed=0):
    random = np.random.default_rng(seed)
    groups = pd.Categorical(random.choice(["a", "b"], rows, p=[0.7, 0.3]))
    return pd.DataFrame(
        {
            "label": (random.random(rows) < 0.3).astype("int8"),
            "group:g": groups,
            "protected:g": groups,
            "feature:x": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "feature:town": random.choice(["Leeds", "York", "Hull"], rows),
        }
    )


def prepared(frame, seed=0, **settings):
    return prepare(frame, COLUMNS, Normalize(**settings), seed=seed)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("categories", ["one_hot", "integer"])
def test_no_held_out_row_affects_a_fitted_parameter(seed, categories):
    frame, fitted = prepared(people(400, seed), seed, categories=categories)
    is_training = frame.pop("split") == "train"

    def refitted(rows):
        changed = frame.copy()
        changed.loc[rows, ["feature:x", "feature:town"]] = [1e6, "Elsewhere"]
        return prepared(changed, seed, categories=categories)[1]

    assert refitted(~is_training) == fitted
    assert refitted(is_training.idxmax()) != fitted


def test_the_split_keeps_each_label_and_groups_share():
    frame, _ = prepared(people(1000))
    table = pd.crosstab([frame["label"], frame["group:g"]], frame["split"])
    wanted = np.outer(table.sum(axis=1), [0.2, 0.6, 0.2])
    assert np.abs(table[["test", "train", "validation"]].to_numpy() - wanted).max() <= 1
    assert frame["split"].equals(prepared(people(1000))[0]["split"])
    assert not frame["split"].equals(prepared(people(1000), seed=1)[0]["split"])


def test_the_rows_of_one_id_fall_on_one_side():
    ids = pd.Series(np.arange(900) % 200).astype("str").where(np.arange(900) < 600)
    frame, _ = prepared(people(900).assign(id=ids))
    assert (frame.groupby("id")["split"].nunique() == 1).all()
    assert frame[frame["id"].isna()]["split"].nunique() == 3


def test_training_rows_are_standardised():
    dataset = Dataset.encode(*prepared(people(400)))
    assert dataset.preparation.features.sources == ["feature:x"] * 2 + ["feature:town"] * 3
    x = dataset.train.features[:, 0]
    assert (x.mean(), x.std()) == pytest.approx((0, 1), abs=1e-6)


def test_a_row_is_encoded_alike_alone_and_among_shifted_rows():
    encoder = prepared(people(200))[1].features
    others = people(50, seed=1).assign(**{"feature:x": lambda rows: rows["feature:x"] + 100})
    row = pd.DataFrame({"feature:x": [0.3], "feature:town": ["York"]})
    assert (encoder.transform(row)[0] == encoder.transform(pd.concat([row, others]))[0]).all()


def test_a_category_is_known_in_any_spelling_and_an_unseen_one_is_none_of_them():
    encoder = prepared(people(200))[1].features
    rows = pd.DataFrame({"feature:x": 0.0, "feature:town": ["YORK", "Paris", None]})
    assert encoder.transform(rows)[:, 2:].tolist() == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]


def test_one_class_labels_leave_every_row_for_work_without_labels():
    dataset = Dataset.encode(*prepared(people(300).assign(label=1)))
    assert (dataset.has_labels, len(dataset.frame)) == (False, 300)


def test_too_few_rows_cannot_apply():
    with pytest.raises(CannotApply, match="199 rows are too few"):
        prepared(people(199))


@pytest.fixture(scope="module")
def population():
    random = np.random.default_rng(0)
    rows = np.arange(50_000)
    race = np.where(rows % 2000 == 0, "tiny", np.where(rows % 50 == 1, "small", "large"))
    frame = pd.DataFrame(
        {
            "row": rows,
            "group:sex": pd.Categorical(np.where(rows % 5000 == 7, "X", "F")),
            "group:race": pd.Series(race).where(rows % 10 != 3).astype("category"),
            "weight": random.uniform(1, 3, len(rows)),
        }
    )
    return pa.Table.from_pandas(frame)


def drawn(population, seed, batch=50_000):
    tables = [population.slice(start, batch) for start in range(0, len(population), batch)]
    return pa.concat_tables(sample(tables, Census.of(tables), 2000, seed=seed)).to_pandas()


def test_a_sample_keeps_small_groups_of_every_attribute(population):
    frame = drawn(population, 0)
    assert len(frame) == pytest.approx(2000, rel=0.07)
    assert (frame["group:race"] == "tiny").sum() == 25
    assert (frame["group:sex"] == "X").sum() == 10
    assert frame.equals(drawn(population, 0, batch=7000))


def test_a_samples_weights_give_the_populations_totals(population):
    def totals(frame):
        return frame.groupby("group:race", dropna=False)["weight"].sum().to_numpy()

    mean = np.mean([totals(drawn(population, seed)) for seed in range(60)], axis=0)
    assert mean == pytest.approx(totals(population.to_pandas()), rel=0.04)
