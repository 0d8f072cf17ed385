import numpy as np
import pytest
from months import DECIDED

from reaudit.base.errors import InputError
from reaudit.settings.loading import load_params, parse_params
from reaudit.settings.policy import Policy

LABEL = "label: {name: y, favourable: [1]}"
PLAIN = f"columns: {{{LABEL}, protected: {{sex: {{}}}}}}\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "params.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_params(tmp_path / "params.yaml")

    return load


def test_values_mean_what_was_typed(load):
    params = load(
        """
        columns:
          label: {name: 2024, favourable: [Yes, 01, 1.10, null], unfavourable: off}
          protected:
            country: {reference: NO}
            on:
          weight: null
        ingest:
        seed: 010
        """
    )
    assert params.columns.label.favourable == ["Yes", "01", "1.10", "null"]
    assert params.columns.label.unfavourable == ["off"]
    assert params.columns.protected["country"].reference == "NO"
    assert list(params.columns.protected) == ["country", "on"]
    assert (params.columns.label.name, params.columns.weight, params.seed) == ("2024", None, 10)
    assert parse_params(params.model_dump(mode="json"), source="record") == params


def columns(more):
    return f"columns: {{{LABEL}, {more}}}"


FAULTS = [
    (PLAIN + "normalise: {}", "unknown key normalise. Did you mean 'normalize'"),
    (columns("protected: {s: {bin: [1]}}"), r"columns.protected.s.bin. Did you mean 'bins'"),
    (PLAIN + "ingest: {keep: {a: {above: 1}}}", "Allowed here: one_of, none_of, at_least"),
    (PLAIN + "validation: {checks: [{expect: a}]}", "Did you mean 'expectation'"),
    (PLAIN + "seed: 1\nseed: 2", "line 3: 'seed' is given twice"),
    (PLAIN + "normalize: {categories: hot}", "is 'hot', but should be 'one_hot' or 'integer'"),
    (PLAIN + "normalize: {mitigate: sx}", "normalize.mitigate names 'sx'.*Did you mean 'sex'"),
    (PLAIN + "ingest: {encoding: utf-9}", "'utf-9' is no encoding"),
    ("columns: {label: y, protected: [s]}", "should be a section with keys from: name"),
    ("columns: {label: {name: y}, protected: [s]}", "exactly one of favourable"),
    (columns("protected: [s], features: [a, S]"), "'S' is under both protected and features"),
    (columns("protected: [s], ignore: [y]"), "both label and ignore"),
    (columns("protected: [s, t], intersections: [[s, u]]"), "intersections names 'u'"),
    (columns("protected: {s: {continuous: true}}"), "continuous needs bins"),
    (columns("protected: {s: {bins: [2, 1]}}"), "bins must rise"),
    (columns("protected: {s: {bins: [25], reference: old}}"), "'under 25', '25 and over'"),
    ("columns: {label: {favourable: [>50K]}}", "line 1: not valid YAML.*quote values"),
    ("", "holds no settings"),
    ("seed: 1", "columns is required"),
    (b"seed: \xe9", "UTF-8"),
    ("a: &a [*a]", "without end"),
]


@pytest.mark.parametrize(("text", "cause"), FAULTS)
def test_a_fault_is_named_with_its_key(load, text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(text)
    assert str(caught.value).startswith("params.yaml")


@pytest.mark.parametrize(
    "policy",
    [
        {"least_group_size": "10"},
        {"least_group_size": "10", "min_group_size": "30"},
        {"least_group_size": "30", "min_group_size": "10"},
        {"least_group_size": 10, "min_group_size": "10"},
        {"min_group_size": np.int64(10), "windows": np.array([3])},
    ],
)
def test_a_key_set_under_either_name_wins_over_the_written_default(policy):
    params = parse_params({"columns": DECIDED, "policy": policy}, source="test")
    assert params.policy == Policy(min_group_size=10)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"least_group_size": 10, "min_group_size": 20}, "are one setting"),
        ({"least_group_size": "ten"}, "policy.least_group_size is 'ten'"),
    ],
)
def test_a_fault_in_a_former_key_names_that_key(policy, words):
    with pytest.raises(InputError, match=words):
        parse_params({"columns": DECIDED, "policy": policy}, source="test")
