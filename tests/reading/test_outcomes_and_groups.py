import numpy as np
import pandas as pd
import pytest

from reaudit.base.errors import InputError
from reaudit.base.matching import match_key
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def label(**rule):
    return {"label": {"name": "hired", **rule}}


def test_blank_groups_are_unknown_and_na_is_a_group(read):
    text = table(sex=["A", "NA", "", "None", " "], hired=["yes", "no", "yes", "no", "no"])
    assert read(text)[0]["group:sex"] == ["A", "NA", None, "None", None]
    assert read(text, missing=["na"])[0]["group:sex"] == ["A", None, None, "None", None]


@pytest.mark.parametrize(
    ("values", "favourable"),
    [([1, 0], 1), ([1, 2], "1"), (["good", "bad"], "Good"), ([1.0, 0.0], "1"), (["01", "1"], "01")],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_the_coding_of_a_label_does_not_matter(read, values, favourable, as_frame):
    data = pd.DataFrame({"sex": list("FFM"), "hired": [values[0], values[1], values[0]]})
    rows, _ = read(data if as_frame else data.to_csv(index=False), label(favourable=[favourable]))
    assert rows["label"] == [1, 0, 1]


@pytest.mark.parametrize("favourable", [True, "true", 1])
def test_a_stored_boolean_is_true_or_one(read, favourable):
    data = pd.DataFrame({"sex": list("FM"), "hired": [True, False]})
    assert read(data, label(favourable=favourable))[0]["label"] == [1, 0]


def test_a_favourable_value_that_is_absent_lists_the_values_found(read):
    with pytest.raises(InputError, match=r"lists 'yes', but 'hired' holds only 'bad', 'good'"):
        read(table(sex=list("FM"), hired=["good", "bad"]))


def test_a_third_value_must_be_given_a_meaning(read, small_batches):
    text = table(sex=list("FM") * 5, hired=["yes"] * 4 + ["no"] * 4 + ["pending", ""])
    for rule in ({}, {"unfavourable": ["no"]}):
        with pytest.raises(InputError, match="'pending'"):
            read(text, label(favourable=["yes"], **rule))
    known = [1] * 4 + [0] * 4
    assert read(text, label(favourable="yes", unknown="pending"))[0]["label"] == [
        *known,
        None,
        None,
    ]
    rule = label(favourable="yes", unfavourable=["no", "pending"])
    assert read(text, rule)[0]["label"] == [*known, 0, None]


def test_a_value_that_sounds_unknown_is_not_taken_as_the_other_class(read):
    text = table(sex=list("FM"), hired=["yes", "NA"])
    with pytest.raises(InputError, match="holds 'NA'"):
        read(text)
    assert read(text, label(favourable="yes", unfavourable="NA"))[0]["label"] == [1, 0]


def test_one_class_or_no_labels_are_no_error(read):
    rows, account = read(table(sex=list("FM"), hired=["no", "no"]))
    assert rows["label"] == [0, 0]
    assert "single value" in account.warnings[0]
    assert read(table(sex=list("FM"), hired=["", ""]))[0]["label"] == [None, None]


def test_a_label_may_be_absent_beside_a_decision_unless_it_is_mistyped(read):
    decision = {"decision": {"name": "offer", "favourable": [1]}}
    rows, account = read(table(sex=list("FM"), offer=[1, 0]), decision)
    assert (rows["label"], rows["decision"]) == ([None, None], [1, 0])
    assert "no column 'hired'" in account.warnings[0]
    with pytest.raises(InputError, match="Did you mean 'hire'"):
        read(table(sex=list("FM"), offer=[1, 0], hire=["yes", "no"]), decision)
    with pytest.raises(InputError, match="no column 'hired'"):
        read(table(sex=list("FM"), offer=[1, 0]))


@pytest.mark.parametrize("kind", ["float32", "float64", "str"])
def test_a_score_on_the_cut_is_at_least_the_cut(read, kind):
    data = pd.DataFrame({"sex": list("FMFM"), "s": [0.9, 0.7, 0.69, np.nan]}).astype({"s": kind})
    rule = {"label": None, "decision": {"name": "s", "at_least": 0.7}}
    assert read(data, rule)[0]["decision"] == [1, 1, 0, None]
    rule = {"label": None, "decision": {"name": "s", "below": 0.7}}
    assert read(data, rule)[0]["decision"] == [0, 0, 1, None]


def test_a_scores_unknown_marker_is_not_a_low_score(read):
    data = pd.DataFrame({"sex": list("FMF"), "s": [-1, 3, 7]})
    rule = {"label": None, "decision": {"name": "s", "below": 5, "unknown": [-1]}}
    for form in (data, data.to_csv(index=False)):
        rows, _ = read(form, rule)
        assert (rows["decision"], rows["score"]) == ([None, 1, 0], [None, 3, 7])


def test_each_bin_starts_at_its_edge(read):
    text = table(age=[24.9, 25, 45, 46, None], hired=["yes"] * 5)
    rows, _ = read(text, {"protected": {"age": {"bins": [25, 46]}}})
    assert rows["group:age"] == ["under 25", "25 to 45", "25 to 45", "46 and over", None]
    assert rows["protected:age"] == [24.9, 25, 45, 46, None]


def test_spellings_of_one_group_merge_into_the_commonest_and_codes_do_not(read):
    groups = ["white", "White", " White", "White", "01", "1", "1", "1.0", "Y=1"]
    rows, account = read(table(sex=groups, hired=["yes"] * 9))
    assert rows["group:sex"] == ["White"] * 4 + ["01", "1", "1", "1", "Y=1"]
    assert "2 spellings" in account.notes[0]


def test_long_numbers_stay_apart():
    assert match_key("12345678901234567890") != match_key("12345678901234567891")
    assert match_key("1E5") != match_key("100000") == match_key("1.0e+05")
    assert match_key("-0.0") == match_key("0")


def test_a_reference_may_be_absent_from_a_small_month_but_not_mistyped(read):
    def reference(name):
        return {"protected": {"sex": {"reference": name}}}

    small = table(sex=["Female", "Other"], hired=["yes", "no"])
    assert not read(small, reference("female"))[1].warnings
    assert "reference group 'Male'" in read(small, reference("Male"))[1].warnings[0]
    with pytest.raises(InputError, match="Did you mean 'Female'"):
        read(small, reference("Femal"))
    with pytest.raises(InputError, match="the groups are 'Female', 'Other'"):
        read(table(sex=["Female", "Other"] * 250, hired=["yes", "no"] * 250), reference("Male"))


def test_too_many_groups_are_refused_with_bins_as_the_remedy(read):
    with pytest.raises(InputError, match=r"more than 500.*bins"):
        read(table(sex=range(501), hired=["yes"] * 501))


@pytest.mark.parametrize("weight", ["", "-1", "heavy"])
def test_every_row_needs_a_weight(read, weight):
    with pytest.raises(InputError, match="row 2 of 'w'"):
        read(table(sex=list("FM"), hired=["yes", "no"], w=["1", weight]), {"weight": "w"})


def test_the_filter_counts_each_row_once_and_hides_its_faults(read):
    data = pd.DataFrame(
        {
            "sex": list("FMFMFM"),
            "hired": pd.Categorical(["yes", "no", "junk", "no", "yes", "no"]),
            "days": [-30, 30, 31, None, 0, 0],
            "site": ["a", None, "b", "a", "B", "a"],
        }
    )
    keep = {"days": {"at_least": -30, "at_most": 30}, "site": {"none_of": ["b"]}}
    for form in (data, data.to_csv(index=False)):
        rows, account = read(form, keep=keep)
        assert rows["row"] == [1, 2, 6]
        assert account.excluded == {"the row filter on days": 2, "the row filter on site": 1}
    with pytest.raises(InputError, match=r"0 rows.*ingest\.keep"):
        read(data, keep={"site": {"one_of": ["z"]}})


@pytest.mark.parametrize("seed", range(5))
def test_order_names_and_coding_leave_each_groups_counts_alone(read, small_batches, seed):
    random = np.random.default_rng(seed)
    group, hired = random.integers(4, size=40), random.integers(2, size=40)
    names = random.permutation(["NO", "01", "a,b", "=1+1", "NA", "-1", "é"])[:4]
    coding = random.permutation(["0", "1", "No", "true"])[:2]
    data = pd.DataFrame({"sex": names[group], "hired": coding[hired]}).sample(
        frac=1, random_state=seed
    )
    rows, _ = read(data.to_csv(index=False), label(favourable=[str(coding[1])]), features=False)
    counts = pd.crosstab(np.array(rows["group:sex"]), np.array(rows["label"])).loc[names]
    assert counts.to_numpy().tolist() == pd.crosstab(group, hired).to_numpy().tolist()


def test_a_protected_number_without_bins_draws_a_warning(read):
    data = "sex,hired\n" + "".join(f"{age},{'yes' if age % 2 else 'no'}\n" for age in range(18, 60))
    assert "Each of the 42 numbers in 'sex'" in read(data)[1].warnings[0]


def test_merged_values_are_one_group_and_stay_apart_for_an_aware_model():
    sex = {"merge": {"F": ["female", "W"]}, "reference": "M"}
    params = parse_params(
        {"columns": {"label": {"name": "y", "favourable": [1]}, "protected": {"sex": sex}}},
        source="test",
    )
    rows = pd.DataFrame({"y": [1, 0, 1, 0], "sex": ["Female", "w", "f", "M"]})
    read = SnapshotReader(rows, params.columns, params.ingest).frame()
    assert read["group:sex"].tolist() == ["F", "F", "F", "M"]
    assert read["protected:sex"].tolist() == rows["sex"].tolist()
