import numpy as np
import pyarrow as pa
import pytest
from applicants import COLUMNS, applicants, candidates, dataset_of

from reaudit.alternatives import champion
from reaudit.alternatives.exported import Exported, Manifest
from reaudit.records.selection import Selection
from reaudit.settings.policy import Policy

MONTH = applicants(2000, seed=1)


@pytest.fixture(scope="module")
def exported():
    dataset = dataset_of(applicants(600))
    manifest = Manifest(
        kind="model",
        reaudit_version="0",
        trained_on={"january": "aa"},
        preparation=dataset.preparation,
        ingest={},
        id=None,
        grouping={},
    )
    return Exported(manifest, candidates(dataset)[1])


def scored(exported, frame, sha256="bb"):
    table = pa.Table.from_pandas(frame.astype({"label": "Int8"}), preserve_index=False)
    selection = Selection(
        snapshot={"name": "june", "rows": {"path": "june.csv", "sha256": sha256}},
        champion={"path": "models/one", "sha256": "cc"},
    )
    return champion.score_champion(
        exported,
        selection,
        table.to_batches(700),
        table.schema,
        rows=len(table),
        columns=COLUMNS,
        policy=Policy(),
        seed=0,
    )


def test_it_counts_every_row_with_its_weight(exported):
    weight = np.arange(len(MONTH)) % 3 + 0.5
    found, (groups,) = scored(exported, MONTH.assign(weight=weight))
    right = (exported.apply(MONTH) >= 0.5) == MONTH["label"]
    assert (found.rows, found.note) == (2000, "")
    assert found.accuracy == pytest.approx(np.average(right, weights=weight))
    assert set(groups["subject"]) == {"champion"} and set(groups["attribute"]) == {"sex", "age"}


@pytest.mark.parametrize(("label", "note"), [(np.nan, "awaiting labels"), (1, "unusable labels")])
def test_without_usable_labels_it_has_gaps_but_no_accuracy(exported, label, note):
    found, _ = scored(exported, MONTH.assign(label=label))
    assert found.ddp == scored(exported, MONTH)[0].ddp > 0.2
    assert np.isnan([found.accuracy, found.deo]).all() and note in found.note


def test_it_says_when_it_was_trained_on_these_rows_or_saw_a_sample(exported, monkeypatch):
    monkeypatch.setattr(champion, "MAX_ROWS", 500)
    found, _ = scored(exported, MONTH, sha256="aa")
    assert found.trained_on_this_snapshot and "flatter" in found.note
    assert 400 < found.rows < 600 and "sample of the 2,000 rows" in found.note


@pytest.mark.parametrize(
    "frame",
    [MONTH.drop(columns="feature:income"), MONTH.assign(**{"feature:income": MONTH["group:age"]})],
)
def test_a_missing_or_retyped_input_is_named_and_the_audit_goes_on(exported, frame):
    found, groups = scored(exported, frame)
    assert (found.rows, groups) == (0, [])
    assert found.note.startswith("not scored") and "income" in found.note
