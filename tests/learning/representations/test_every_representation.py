"""What must hold for each method in the registry."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from synthetic_rows import dataset_of, people, with_continuous_attribute

from reaudit.learning.dataset import CannotApply
from reaudit.learning.fitted import load_fitted, save_fitted
from reaudit.learning.representations import registry
from reaudit.learning.representations.registry import REPRESENTATIONS, represent
from reaudit.papers.scores import classifier_figures, scores_of
from reaudit.settings.represent import Represent

VARIANTS = {name: (name, {}) for name, entry in REPRESENTATIONS.items() if entry.stage} | {
    "nrl, Algorithm 1": ("nrl", {"solver": "adversarial"}),
    "nrl, three layers": ("nrl", {"solver": "adversarial", "layers": 3}),
}
FAIR = [name for name in VARIANTS if not name.startswith("ae")]
every = pytest.mark.parametrize("variant", VARIANTS)


@pytest.fixture(autouse=True)
def _few_border_steps(monkeypatch):
    monkeypatch.setattr("reaudit.learning.representations.sealed._BORDER_STEPS", 60)


def fit(variant, rows, *, steps=10, seed=0, **changes):
    method, own = VARIANTS[variant]
    default = getattr(Represent(), REPRESENTATIONS[method].stage)
    wanted = own | {"steps": steps} | changes
    known = {key: value for key, value in wanted.items() if key in type(default).model_fields}
    return registry.fit(method, rows, default.model_copy(update=known), seed)


@cache
def small():
    return dataset_of(people(340))


@every
def test_a_row_is_represented_alike_alone_and_among_strangers(variant):
    fitted = fit(variant, small().train)
    inputs = small().test.inputs(fitted.access)
    crowd = np.vstack([inputs[:1], inputs[1:51] + 100])
    alone = registry.transform(fitted, inputs[:1])
    assert alone.dtype == np.float64
    assert registry.transform(fitted, crowd)[:1] == pytest.approx(alone, abs=1e-12)


@every
def test_seed_0_repeats_and_survives_storage(variant, tmp_path):
    save_fitted([fit(variant, small().train)], tmp_path)
    stored, again = load_fitted(tmp_path)[0], fit(variant, small().train)
    assert np.array_equal(represent(stored, small().test), represent(again, small().test))


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "ae"])
def test_blind_methods_never_read_a_protected_column(variant):
    rows = small().train
    poisoned = replace(rows, protected=np.full_like(rows.protected, np.nan))
    fitted = fit(variant, poisoned)
    assert fitted.access == "blind"
    assert np.isfinite(represent(fitted, poisoned)).all()


@pytest.mark.slow
@pytest.mark.parametrize("variant", FAIR)
@pytest.mark.parametrize("groups", [2, 3])
def test_fair_methods_even_the_scores_and_keep_the_signal(variant, groups, monkeypatch):
    # With the shortened training of the other tests, sealed meets this bound on only some seeds.
    monkeypatch.undo()
    data = dataset_of(people(4000, groups=groups), test=0.5, validation=0.05)

    def figures(fitted):
        return classifier_figures(scores_of(fitted, data.train, data.test, c=1), data.test)

    after = figures(fit(variant, data.train, steps=200, fairness_weight=1))
    assert figures(registry.ORIGINAL_P)["score_parity"] > 2
    assert after["score_parity"] < 1.25
    assert after["accuracy"] > 0.72


@every
def test_awkward_rows_give_finite_values(variant):
    frame = people(600, groups=8).assign(**{"feature:constant": 1.0})
    frame["weight"] = np.where(frame["group:kind"] == "g3", 0, frame["row"] % 4)
    frame.loc[:20, "group:kind"] = None
    for data in (dataset_of(frame), dataset_of(with_continuous_attribute(frame), continuous=True)):
        assert np.isfinite(represent(fit(variant, data.train), data.test)).all()


@every
def test_only_methods_that_need_labels_refuse_rows_without(variant):
    rows = dataset_of(people(340).drop(columns="label")).train
    if REPRESENTATIONS[VARIANTS[variant][0]].needs_labels:
        with pytest.raises(CannotApply, match="needs labels"):
            fit(variant, rows)
    else:
        assert represent(fit(variant, rows), rows).std(axis=0).max() > 0.1


@pytest.mark.parametrize("variant", FAIR)
def test_constant_features_are_refused(variant):
    rows = small().train
    with pytest.raises(CannotApply, match="constant"):
        fit(variant, replace(rows, features=np.full_like(rows.features, 0.3)))


def one_clean_predictor():
    frame = people(400).filter(regex="row|kind|skill")
    skill = frame["feature:skill"]
    return dataset_of(frame.assign(label=(skill > skill.quantile(0.3)).astype("int8")))


@pytest.mark.parametrize("variant", ["ae_p", "lfr", "nrl", "sealed"])
def test_defaults_keep_one_clean_predictor(variant):
    data = one_clean_predictor()
    fitted = fit(variant, data.train, steps=250)
    assert not fitted.flaw
    assert (
        classifier_figures(scores_of(fitted, data.train, data.test, c=1), data.test)["accuracy"]
        > 0.9
    )


@pytest.mark.parametrize("variant", ["nrl", "leace"])
def test_erasing_the_only_predictor_is_marked_collapsed(variant):
    data = one_clean_predictor()
    fitted = fit(variant, data.train, alpha=1e9)
    assert fitted.flaw.startswith("collapsed")
    assert np.ptp(represent(fitted, data.test)) == 0


@pytest.mark.slow
def test_applying_a_representation_needs_neither_torch_nor_scikit_learn():
    check = "import sys, reaudit.learning.representations.registry"
    check += "; print({'torch', 'sklearn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
