"""The represent, probe and study stages, and the section made from them, on awkward months."""

import re

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape
from synthetic_rows import dataset_of, people, with_continuous_attribute

from reaudit.base.project import Project
from reaudit.base.workers import Workers
from reaudit.papers.experiments import Experiments
from reaudit.proxies.dropping import Probed
from reaudit.report.context import Context
from reaudit.report.inputs import Skipped
from reaudit.report.sections import proxies, research
from reaudit.settings.params import Params
from reaudit.settings.represent import Represent
from reaudit.tasks import probe, represent, study
from reaudit.tasks.report import read_unless_skipped
from reaudit.tasks.stage import Stage

EVERYTHING = {"flipping": True, "sweeps": True, "paper_protocol": True, "repeats": 1}


def audit(folder, dataset, *, wanted=None, off=()):
    methods = {"lfr": {"steps": 20}, "sealed": {"steps": 20}} | {m: {"enabled": False} for m in off}
    params = Params(
        columns={"label": {"name": "y", "favourable": ["1"]}, "protected": {"kind": {}}},
        represent=methods,
        probe={"transport_rows": 40, "max_rows": 300},
        study=wanted or {},
    )

    def stage(name, item=""):
        out = Project(folder).work / name / item
        out.mkdir(parents=True)
        return Stage(Project(folder), item, params, out, Workers())

    normalize = stage("normalize")
    if dataset is None:
        normalize.skip("60 rows are too few")
    else:
        dataset.frame.to_parquet(normalize.out / "rows.parquet")
        (normalize.out / "preparation.json").write_text(dataset.preparation.model_dump_json())
    for item in Represent.model_fields:
        represent.run(stage("represent", item))
    probe.run(stage("probe"))
    study.run(stage("study"))
    results = [
        read_unless_skipped(normalize, "probe", Probed),
        read_unless_skipped(normalize, "study", Experiments),
    ]
    context = Context("month", params)
    page = proxies.section(results[0], context) + research.section(*results, context)
    assert not re.search(r"\b(nan|None|inf)\b|&lt;NA&gt;", re.sub("<[^>]*>", " ", page))
    values = [value for found in results for value in vars(found).values()]
    for table in (value for value in values if isinstance(value, pd.DataFrame)):
        assert "row" not in table
        assert (table.loc[table.select_dtypes("number").isna().any(axis=1), "note"] != "").all()
    return *results, page


@pytest.mark.slow
def test_every_experiment_runs_and_users_text_stays_text(tmp_path):
    frame = people(2400, groups=3).rename(columns={"feature:proxy": "feature:<b>$x$"})
    frame["id"] = "=person-" + frame["row"].astype("str")
    frame["group:kind"] = frame["group:kind"].cat.rename_categories({"g0": "<script>"})
    probed, studied, page = audit(tmp_path, dataset_of(frame), wanted=EVERYTHING)
    assert all(len(t) for t in (studied.flipping, studied.sweeps, studied.paper_protocol))
    assert "<script>" not in page and "<b>" not in page and "person-" not in page
    assert "Certificate." in page and page.count("<svg") == 7
    certified = probed.representations.dropna(subset="certified_bound")
    assert certified["method"].tolist() == ["sealed"]
    review = pd.read_csv(tmp_path / "data/work/study/review.csv")
    assert review["id"].str.startswith("'=person-").all()


def test_without_labels_the_label_free_methods_still_run(tmp_path):
    data = dataset_of(people(300).drop(columns="label"))
    probed, studied, page = audit(tmp_path, data, wanted=EVERYTHING)
    methods = set(probed.representations["method"])
    assert "lfr" not in methods and {"nrl", "sealed"} <= methods
    assert len(studied.left_out) == 3 and "No certificate." in page


def test_a_month_too_small_for_models_keeps_the_reason_and_has_no_section(tmp_path):
    probed, _, page = audit(tmp_path, None)
    assert probed == Skipped("60 rows are too few") and not page


def test_with_every_method_off_the_originals_are_still_probed(tmp_path):
    data = dataset_of(with_continuous_attribute(people(400)), continuous=True)
    probed, _, page = audit(tmp_path, data, off=Represent.model_fields)
    assert probed.representations["method"].tolist() == ["original", "original_p"]
    assert "Boosted R²" in page and "needs a fitted NRL" in page


def constant_features():
    return dataset_of(people(300).filter(regex="row|label|kind").assign(**{"feature:a": 1.0}))


def one_feature():
    return dataset_of(people(300).filter(regex="row|label|kind|proxy"))


def tiny_groups():
    return dataset_of(people(60, groups=6), min_rows=20, min_group_rows=5)


def a_weightless_group():
    frame = people(300)
    return dataset_of(frame.assign(weight=np.where(frame["group:kind"] == "g0", 0.0, 1.0)))


@pytest.mark.slow
@pytest.mark.parametrize("month", [constant_features, one_feature, tiny_groups, a_weightless_group])
def test_awkward_months_get_a_sentence_and_no_certificate(tmp_path, month):
    probed, _, page = audit(tmp_path, month(), wanted=EVERYTHING | {"sweeps": False})
    assert escape(proxies.dropping_sentence(probed.dropping, probed.proxies)) in page
    assert probed.representations["certified_bound"].isna().all()
