"""What one representation keeps and what it gives away, on test rows."""

from dataclasses import dataclass

import numpy as np

from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.learning.classifiers.ridge import ridge_scores
from reaudit.learning.dataset import Dataset, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import compared_groups
from reaudit.learning.representations.nrl import critic_value
from reaudit.learning.representations.reconstruction import reconstruction_error
from reaudit.learning.representations.registry import REPRESENTATIONS, represent, ridge_on
from reaudit.proxies import leakage, transport
from reaudit.proxies.certificate import Certificate, certify
from reaudit.settings.represent import Probe

KINDS: tuple[leakage.Kind, ...] = ("linear", "boosted")


@dataclass(frozen=True)
class Measures:
    overall: Row
    groups: list[Row]


def probe_representation(
    fitted: Fitted, dataset: Dataset, settings: Probe, c: float, seed: int
) -> Measures:
    """Measure what a representation retains, and how well it hides each group from the rest.

    The overall figure is that of the most exposed group.
    """
    rng, test, names = np.random.default_rng(seed), dataset.test, dataset.preparation.groups
    latent = represent(fitted, test)
    key = {"method": fitted.method, "setting": fitted.setting, "access": fitted.access}
    ridge = ridge_on(fitted, dataset.train, c) if dataset.has_labels else None
    distances = _distances(latent, test, ridge, settings.transport_rows, rng)
    probes, regression = _probes(fitted, dataset, latent, settings.max_rows, rng)
    overall = {**key, "n": len(test), "flaw": fitted.flaw, **regression}
    overall["mse"] = reconstruction_error(fitted, dataset.train, test)
    notes = [fitted.flaw, "" if ridge else "no labels, so no scores"]
    if distances:
        overall["critic_value"] = critic_value(latent, test)
        code = max(distances, key=lambda g: distances[g]["w1"] - distances[g]["w1_floor"])
        overall |= distances[code]
        notes.append(f"W1 is of {names[code]} against the rest, on a sample")
    if probes:
        code = max(probes, key=lambda g: probes[g]["boosted_probe_low"])
        overall |= probes[code]
        overall["linear_probe_auc"] = max(probes.values(), key=_linear_low)["linear_probe_auc"]
        notes.append(f"the boosted probe reads {names[code]} best" if len(names) > 2 else "")
    notes.append("" if distances and probes else "too few test rows in the groups")
    notes.append("" if regression else "R² is for a continuous attribute")
    if REPRESENTATIONS[fitted.method].has_cells:
        certificate = _certificate(latent, dataset)
        overall |= {"certified_bound": certificate.bound}
        overall |= {"total_variation": certificate.total_variation}
        notes.append(certificate.refusal)
    else:
        notes.append("only cells can be certified")

    groups = []
    for code, name in enumerate(names):
        inside = (test.group == code) & (test.weight > 0)
        figures: Row = {}
        for found in (distances, probes):
            figures |= next(iter(found.values()), {}) if len(names) == 2 else found.get(code, {})
        if ridge and inside.any():
            scores = ridge_scores(ridge, latent[inside])
            figures["mean_score"] = np.average(scores, weights=test.weight[inside])
        note = _group_note(figures, labelled=bool(ridge))
        groups.append({**key, "group": name, "n": inside.sum(), **figures, "note": note})
    return Measures({**overall, "note": "; ".join(filter(None, notes))}, groups)


def _certificate(cells: np.ndarray, dataset: Dataset) -> Certificate:
    if person := schema.person_column(dataset.frame):
        ids, held_out = dataset.frame[person], dataset.frame[schema.SPLIT] == "test"
        if (ids.duplicated(keep=False) & ids.notna() & held_out).any():
            refusal = "not certified: some ids occur twice, so the test rows are not independent"
            return Certificate(np.nan, np.nan, refusal)
    test = dataset.test
    return certify(cells, test.group, test.weight, len(dataset.preparation.groups))


def _linear_low(figures: Row) -> float:
    return figures["linear_probe_low"]


def _group_note(figures: Row, *, labelled: bool) -> str:
    notes = {
        "no labels, so no scores": not labelled,
        "no test rows to compare": "w1" not in figures,
        leakage.NOT_PROBED: "boosted_probe_auc" not in figures,
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def _distances(
    latent: np.ndarray,
    test: Rows,
    ridge: dict[str, np.ndarray] | None,
    limit: int,
    rng: np.random.Generator,
) -> dict[int, Row]:
    """Each group's W1 distance from the rest, and its gap in mean score.

    Both come from the same sample, so the bound gap ≤ K × W1 holds exactly.
    """
    compared = compared_groups(test.group, test.weight)
    unit = transport.radius(latent, test.weight)
    # Transport is worse than quadratic in rows, so many groups share the effort of a few.
    limit = max(int(limit / np.sqrt(max(len(compared) / 5, 1))), 20)
    found = {}
    for code in compared:
        sides = transport.draw_sides(test.group, test.weight, code, limit=limit, rng=rng)
        distance = transport.w1(latent, sides)
        found[code] = {"w1": distance / unit}
        found[code]["w1_floor"] = transport.w1_floor(latent, sides, rng) / unit
        if ridge:
            found[code]["mean_score_gap"] = sides.gap(ridge_scores(ridge, latent))
            steepness = transport.lipschitz_constant(ridge["coefficients"])
            found[code]["k_times_w1"] = steepness * distance
    return found


def _probes(
    fitted: Fitted, dataset: Dataset, latent: np.ndarray, limit: int, rng: np.random.Generator
) -> tuple[dict[int, Row], Row]:
    """AUC by group, and R² if the attribute is continuous.

    Probes also learn from validation rows: in training rows, the encoder has hidden the signal
    better than it will in new ones.
    """
    frame, test = dataset.frame[dataset.frame[schema.SPLIT] != "test"], dataset.test
    pool = dataset.preparation.without_features.encode(frame)
    known, held = (np.flatnonzero((r.group >= 0) & (r.weight > 0)) for r in (pool, test))
    found: dict[int, Row] = {}
    for code in leakage.probed_groups(pool.group[known], test.group[held]):
        chosen = known[leakage.learning_sample(pool.group[known] == code, limit, rng)]
        rows = dataset.preparation.encode(frame.iloc[chosen])
        inputs, found[code] = represent(fitted, rows), {}
        for kind in KINDS:
            probe = leakage.fit_probe(kind, inputs, rows.group == code)
            area = leakage.probe_auc(
                probe(latent[held]), test.group[held] == code, test.weight[held]
            )
            ends = zip(("auc", "low", "high"), (area.value, *area.limits()), strict=True)
            found[code] |= {f"{kind}_probe_{end}": value for end, value in ends}
    regression = {}
    if pool.amount is not None and test.amount is not None and len(held):
        from sklearn.metrics import r2_score

        chosen = rng.permutation(known)[:limit]
        inputs = represent(fitted, dataset.preparation.encode(frame.iloc[chosen]))
        for kind in KINDS:
            probe = leakage.fit_probe(kind, inputs, pool.amount[chosen])
            # One wild guess, on a row with a rare category, would hide all that the probe reads.
            seen = pool.amount[chosen]
            guess = probe(latent[held]).clip(seen.min(), seen.max())
            truth, weight = test.amount[held], test.weight[held]
            regression[f"{kind}_probe_r2"] = (
                r2_score(truth, guess, sample_weight=weight) if np.ptp(truth) else np.nan
            )
    return found, regression
