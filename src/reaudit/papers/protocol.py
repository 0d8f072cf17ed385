"""The NRL paper's protocol: fit on all rows, then score ridge classifiers on repeated splits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.base.workers import Workers
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations import registry
from reaudit.learning.representations.moments import compared_groups
from reaudit.learning.representations.nrl import critic_value
from reaudit.learning.representations.reconstruction import reconstruction_error
from reaudit.papers.scores import classifier_figures, scores_of
from reaudit.proxies import transport
from reaudit.settings.represent import Represent
from reaudit.settings.section import Method
from reaudit.stats.gaps import score_parity
from reaudit.stats.quality import consistency, nearest_neighbours

SPLITS, TRAINING_SHARE = 5, 0.7
_TRANSPORT_ROWS = 400


@dataclass(frozen=True)
class Entrant:
    method: str
    settings: Method = field(default_factory=Method)

    def fit(self, rows: Rows, seed: int, device: str) -> Fitted:
        given = {fitted.method: fitted for fitted in (registry.ORIGINAL, registry.ORIGINAL_P)}
        return given.get(self.method) or registry.fit(
            self.method, rows, self.settings, seed, device
        )


def paper_entrants(settings: Represent) -> dict[str, Entrant]:
    """The paper's six methods, as params set them, with LFR and NRL made aware."""
    entrants = {name: Entrant(name) for name in ("original", "original_p")}
    entrants |= {name: Entrant(name, settings.ae) for name in ("ae", "ae_p")}
    for name in ("lfr", "nrl"):
        entrants[name] = Entrant(
            name, getattr(settings, name).model_copy(update={"access": "aware"})
        )
    return {name: entrant for name, entrant in entrants.items() if entrant.settings.enabled}


def run_protocol(
    entrants: Mapping[str, Entrant],
    rows: Rows,
    groups: list[str],
    *,
    repeats: int,
    c: float,
    seed: int,
    workers: Workers,
) -> pd.DataFrame:
    """Score every method on repeated splits, which are the same for all within a repeat.

    Unlike in the paper, a method that learns from labels must not see the test rows' labels. It is
    fitted on the first split's training rows, and scored on that split alone.
    """
    runs = [(name, entrants[name], seed + repeat) for name in entrants for repeat in range(repeats)]
    neighbours = nearest_neighbours(rows.features, seed=seed)
    found = workers.map(_run, runs, rows, neighbours, groups, c, workers.device)
    return summarise_runs(record for records in found for record in records)


def summarise_runs(records: Iterable[Row]) -> pd.DataFrame:
    """The mean and standard deviation of `value` for each method, metric and group."""
    runs = pd.DataFrame([{"group": "", "flaw": ""} | record for record in records])
    grouped = runs.groupby(["method", "metric", "group"], sort=False)
    summary = grouped.agg(
        mean=("value", "mean"),
        spread=("value", "std"),
        runs=("value", "count"),
        note=("flaw", "max"),
    )
    unexplained = summary["spread"].isna() & (summary["note"] == "")
    summary.loc[unexplained, "note"] = "defined in fewer than two runs"
    return published.PAPER_PROTOCOL.of(summary.reset_index())


def _run(
    run: tuple[str, Entrant, int],
    rows: Rows,
    neighbours: np.ndarray,
    groups: list[str],
    c: float,
    device: str,
) -> list[Row]:
    name, entrant, seed = run
    rng, cut = np.random.default_rng(seed), int(TRAINING_SHARE * len(rows))
    splits, seen = [np.split(rng.permutation(len(rows)), [cut]) for _ in range(SPLITS)], rows
    if registry.REPRESENTATIONS[entrant.method].needs_labels:
        splits, seen = splits[:1], rows.take(splits[0][0])
    fitted = entrant.fit(seen, seed, device)
    latent = registry.represent(fitted, rows)
    figures = [
        ("mse", "", reconstruction_error(fitted, rows, rows)),
        ("critic_value", "", critic_value(latent, rows)),
    ]
    points = latent / transport.radius(latent, rows.weight)
    for code in compared_groups(rows.group, rows.weight):
        sides = transport.draw_sides(rows.group, rows.weight, code, limit=_TRANSPORT_ROWS, rng=rng)
        group = groups[code] if len(groups) > 2 else ""
        figures.append(("w1", group, transport.w1(points, sides)))
        figures.append(("w1_floor", group, transport.w1_floor(points, sides, rng)))
    for train, test in splits:
        score = scores_of(fitted, rows.take(train), rows, c=c)
        figures += [(k, "", v) for k, v in classifier_figures(score[test], rows.take(test)).items()]
        figures.append(("score_parity_all_rows", "", score_parity(score, rows.group, rows.weight)))
        figures.append(("consistency", "", consistency(score, neighbours, rows.weight)))
        for code, group in enumerate(groups):
            if (weight := rows.weight * (rows.group == code)).any():
                figures.append(("mean_score", group, np.average(score, weights=weight)))
    return [
        {"method": name, "metric": metric, "group": group, "value": value, "flaw": fitted.flaw}
        for metric, group, value in figures
    ]
