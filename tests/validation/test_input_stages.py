"""Ingest, validate and normalize, run on a small project's months."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.base.workers import Workers
from reaudit.learning.summary import Normalized
from reaudit.records.hashing import sha256_of
from reaudit.records.history import History, Month
from reaudit.records.selection import Delivery, Selection, SourceFile
from reaudit.report.context import Context
from reaudit.report.sections import data_quality
from reaudit.settings.loading import parse_params
from reaudit.tasks import ingest, normalize, validate
from reaudit.tasks.report import read_unless_skipped
from reaudit.tasks.stage import ATTRIBUTE, Stage
from reaudit.validation.summary import Validated

COLUMNS = {"label": {"name": "hired", "favourable": ["yes"]}, "protected": {"sex": {}}}


class Months:
    def __init__(self, root):
        self.project, self.history, self.deliveries = Project(root), History(), []

    def select(self, frame, columns=None, earlier=0, **params):
        name = f"2026-{len(self.deliveries) + 1:02}"
        path = self.project.root / f"{name}.csv"
        frame.to_csv(path, index=False)
        delivery = Delivery(name=name, rows=SourceFile(path=path.name, sha256=sha256_of(path)))
        self.params = parse_params({"columns": COLUMNS | (columns or {}), **params}, source="test")
        selection = Selection(snapshot=delivery, earlier=self.deliveries[:earlier])
        self.deliveries.append(delivery)
        shutil.rmtree(self.project.work, ignore_errors=True)
        out = self.stage("select").out
        (out / "snapshot.json").write_text(selection.model_dump_json())
        (out / "history.json").write_text(self.history.model_dump_json())
        (self.stage("monitor").out / ATTRIBUTE).write_text("")
        return path

    def stage(self, name):
        out = self.project.work / name
        out.mkdir(parents=True, exist_ok=True)
        return Stage(self.project, "", self.params, out, Workers())

    def audit(self, frame, columns=None, **params):
        """Returns validate's warnings, and remembers the month."""
        self.select(frame, columns, **params)
        ingest.run(self.stage("ingest"))
        validate.run(self.stage("validate"))
        normalize.run(self.stage("normalize"))
        last, files = self.deliveries[-1], {"profile.json": self.text("validate/profile.json")}
        self.history.months.append(Month(snapshot=last.name, sha256=last.rows.sha256, files=files))
        return self.results("validate").summary.warnings

    def text(self, path):
        return (self.project.work / path).read_text("utf-8")

    def results(self, name):
        return read_unless_skipped(
            self.stage(name), name, {"validate": Validated, "normalize": Normalized}[name]
        )

    def page(self):
        context = Context("2026-01", self.params)
        html = data_quality.section(self.results("validate"), self.results("normalize"), context)
        return " ".join(html.split())


@pytest.fixture
def months(tmp_path):
    return Months(tmp_path)


def people(rows=100, seed=0, **columns):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "sex": random.choice(["F", "M"], rows),
            "hired": random.choice(["yes", "no"], rows),
            "age": random.integers(20, 60, rows),
            "region": np.resize(["north", "south"], rows),
        }
    ).assign(**columns)


def test_ordinary_months_pass_in_silence(months):
    assert months.audit(people()) == []
    assert months.audit(people(150, seed=1).rename(columns=str.upper)) == []
    assert months.text("validate/passed") == "passed\n"
    assert "No model was trained: 150 rows are too few" in months.page()


CHANGES = {
    "new_category": (
        people(region=["north"] * 40 + ["south"] * 40 + ["west"] * 20),
        "New in 'region': 'west' (20 rows).",
    ),
    "column_gone": (people().drop(columns="age"), "The column 'age' was in 2026-01 and is gone."),
    "gone_blank": (people(age=None), "The column 'age' had values in 2026-01 and has gone blank."),
    "type_changed": (people(age="old"), "'age' held numbers in 2026-01 and now holds categories."),
    "row_count_jump": (people(49), "The row count went from 100 in 2026-01 to 49."),
    "repeated_file": (
        people(),
        "This is the same file as 2026-01, so its people would count twice.",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("check", CHANGES)
def test_a_change_stops_or_warns_as_params_say(months, check):
    frame, sentence = CHANGES[check]
    months.audit(people())
    with pytest.raises(InputError) as caught:
        months.audit(frame, validation={check: "stop"})
    assert sentence in str(caught.value)
    assert not (months.project.work / "validate" / "passed").exists()
    assert months.audit(frame, validation={check: "warn"}) == [sentence]


def test_a_category_that_skips_a_month_is_not_new(months):
    months.audit(people())
    months.audit(people(region="north"))
    assert months.audit(people(seed=1)) == []


def test_a_new_unfavourable_value_is_questioned(months):
    months.audit(people())
    (warning,) = months.audit(people().replace("no", "waiting"))
    assert "'waiting' was read as unfavourable, where earlier snapshots had 'no'" in warning


def test_a_blank_feature_is_named_and_a_blank_protected_column_stops(months):
    assert months.audit(people(50, age=None)) == ["The column 'age' is wholly blank."]
    with pytest.raises(InputError, match="'sex' is wholly blank"):
        months.audit(people(50, sex=None))
    with pytest.raises(InputError, match="There are 50 rows"):
        months.audit(people(50), validation={"min_rows": 51})


def test_repeated_ids_and_a_leak_are_named(months):
    frame = people(n=[0, *range(99)], refund=lambda rows: rows["hired"].map({"no": 5}))
    repeated, leak = months.audit(frame, {"id": "n"})
    assert "Ids repeat in 'n'" in repeated
    assert "read off 'refund'." in leak


def test_no_rare_value_is_published(months):
    months.audit(people())
    frame = people(region=["Secret Street"] + ["north"] * 99)
    check = {
        "expectation": "expect_column_values_to_be_in_set",
        "arguments": {"column": "region", "value_set": ["north"]},
        "action": "warn",
    }
    assert len(months.audit(frame, validation={"checks": [check]})) == 2
    checks = months.results("validate").checks.to_csv()
    published = [months.text("validate/profile.json"), months.text("validate/summary.json")]
    assert "Secret" not in "".join([*published, checks, months.page()])


@pytest.mark.filterwarnings("ignore:.*condition:DeprecationWarning")
def test_own_checks_see_any_column_of_the_file_by_its_type(months):
    frame = people(code=np.resize(["01", "02"], 100), day="2026-01-15", zip=12345, age=range(100))
    given = {
        "expect_column_values_to_be_between": {"column": "AGE", "min_value": "18", "mostly": "0.9"},
        "expect_column_mean_to_be_between": {"column": "age", "min_value": "49.5"},
        "expect_column_values_to_be_in_set": {"column": "code", "value_set": ["01", "02"]},
        "expect_column_values_to_match_regex": {"column": "zip", "regex": r"^\d{5}$"},
        "expect_column_max_to_be_between": {"column": "day", "max_value": "2026-01-31"},
        "ExpectColumnToExist": {"column": "absent"},
        "expect_table_column_count_to_equal": {"value": "7"},
        "expect_column_min_to_be_between": {
            "column": "age",
            "min_value": "1",
            "row_condition": 'region == "south"',
            "condition_parser": "pandas",
        },
        "ExpectTableRowCountToEqual": {"value": "100"},
    }
    checks = [{"expectation": k, "arguments": v, "action": "warn"} for k, v in given.items()]
    assert months.audit(frame, {"features": []}, validation={"checks": checks}) == [
        "Your check expect_column_values_to_be_between fails on 'age'. This concerns 18 rows.",
        "Your check ExpectColumnToExist fails on 'absent'.",
    ]


@pytest.mark.parametrize(
    ("expectation", "arguments", "cause"),
    [
        ("expect_column_values_to_be_uniq", {"column": "age"}, "Did you mean"),
        ("expect_column_values_to_be_unique", {"column": "agee"}, "no column 'agee'"),
        ("expect_column_values_to_be_unique", {"column": "age", "mots": "1"}, "mots"),
        ("expect_column_mean_to_be_between", {"column": "sex", "min_value": "1"}, "be evaluated"),
    ],
)
def test_a_faulty_own_check_is_explained(months, expectation, arguments, cause):
    check = {"expectation": expectation, "arguments": arguments}
    with pytest.raises(InputError, match=cause):
        months.audit(people(), validation={"checks": [check]})


def test_a_sampled_table_is_still_counted_whole(months, monkeypatch):
    monkeypatch.setattr("reaudit.validation.bounded.MAX_CELLS", 600)
    frame = people(2000, age=[None] * 1999 + [30])
    assert months.audit(frame, validation={"min_rows": 2000}, normalize={"max_rows": 500}) == []
    assert months.results("validate").summary.rows_checked < 200
    assert months.results("normalize").sampled_from == 2000
    assert "out of 2,000 rows" in months.page()


def test_no_verdict_on_a_large_file_rests_on_a_sample(months, monkeypatch):
    monkeypatch.setattr("reaudit.validation.bounded.MAX_CELLS", 60)
    monkeypatch.setattr("reaudit.validation.own_checks.MAX_WHOLE_CELLS", 2000)
    rare = np.arange(2000) == 1500
    frame = people(2000, sex=np.where(rare, "F", "M"), w=rare * 1, n=[*range(1999), 7])
    total = {"column": "age", "min_value": frame["age"].sum(), "max_value": frame["age"].sum()}
    checks = [
        {"expectation": "expect_column_sum_to_be_between", "arguments": total},
        {
            "expectation": "ExpectCompoundColumnsToBeUnique",
            "arguments": {"column_list": ["n", "w"]},
        },
    ]
    months.select(frame, {"id": "n", "weight": "w"}, validation={"checks": checks})
    ingest.run(months.stage("ingest"))
    validate.run(months.stage("validate"))
    validated = months.results("validate")
    assert validated.summary.warnings[-2:] == [
        "Ids repeat in 'n', so some people count more than once. This concerns 2 rows.",
        "Your check ExpectCompoundColumnsToBeUnique on 'n, w' was not judged. "
        "It needs all 4,000 cells at once, and the limit is 2,000.",
    ]
    assert set(validated.checks.query("status != 'passed'")["status"]) == {"warning", "not_judged"}
    assert (validated.checks["status"] != "passed").sum() == 2


def test_a_file_that_changes_after_selection_is_not_audited(months):
    path = months.select(people())
    for text in ("F,yes,30,north\n", "F,ye"):
        path.write_text(path.read_text() + text)
        with pytest.raises(InputError, match="changed while it was being audited"):
            ingest.run(months.stage("ingest"))


def test_a_window_pools_months_with_one_spelling_and_no_id_on_two_sides(months):
    months.audit(people(150, n=range(150)).replace("F", "f").drop(columns="age"), {"id": "n"})
    months.audit(people(150, seed=1, n=range(150)), {"id": "n"}, earlier=1)
    frame = pd.read_parquet(months.project.work / "normalize" / "rows.parquet")
    assert frame["snapshot"].value_counts().to_dict() == {"2026-01": 150, "2026-02": 150}
    assert set(frame["group:sex"]) == {"F", "M"}
    assert (frame.groupby("id")["split"].nunique() == 1).all()
    assert json.loads(months.text("normalize/summary.json"))["snapshots"] == ["2026-01", "2026-02"]


def test_the_page_accounts_for_every_row_and_keeps_text_as_text(months):
    frame = people(400, **{"<b>x": [None] * 30 + [1] * 370}).assign(n=range(400))
    frame.loc[:9, "hired"] = None
    months.audit(frame, ingest={"keep": {"n": {"at_most": 349}}})
    page = months.page()
    assert "350 of the file's 400 rows were audited" in page
    assert "The row filter on n</th><td>50</td>" in page
    assert "Models used 340 rows" in page
    assert "Another 10 had no usable label" in page
    assert "&lt;b&gt;x" in page
