"""Our curves beside Fairlearn, OxonFair and error-parity, with the same splits and base learner.

Each peer gives one point. Ours is read off our curve at the peer's test gap, or at the curve's
fairest point where it does not reach that gap. Both are means over the splits.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import lightgbm  # noqa: F401  Its import is not timed, on either side.
import numpy as np

from benchmarks import model_data
from reaudit.learning.classifiers import joint
from reaudit.learning.classifiers.boosted import fit_rule_curves
from reaudit.learning.classifiers.crossfit import held_out_cells
from reaudit.learning.classifiers.kde_trees import fit_kde_trees
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.dataset import Dataset, Rows
from reaudit.settings.classify import Boosted, KdeTrees
from reaudit.stats import gaps

SPLITS = {"adult": 3, "compas": 5, "credit": 3, "census": 3}
CRITERIA = {"demographic_parity": "DDP", "equalised_odds": "DEO"}
REDUCTION = "ExponentiatedGradient"
SAME_GAP = 0.005
BLIND_PEERS = (REDUCTION, "OxonFair")


@dataclass(frozen=True)
class Outcome:
    right: np.ndarray
    """(points, test rows)."""
    gaps: np.ndarray
    seconds: float

    @classmethod
    def of(
        cls, decisions: list[np.ndarray], test: Rows, criterion: str, seconds: float
    ) -> "Outcome":
        sizes = [
            gaps.ddp(d, test.group, test.weight)
            if criterion == "demographic_parity"
            else gaps.deo(d, test.label, test.group, test.weight)
            for d in decisions
        ]
        return cls(np.array(decisions) == test.label, np.array(sizes), seconds)


def ours(dataset: Dataset, job: Job) -> dict[tuple[str, str], Outcome]:
    """By (access, criterion). The seconds are those of the plain trees and one blind curve."""
    scorer, settings, found = Scorer(dataset.test), Boosted(), {}
    start = time.process_time()
    trees = joint.fit_label_trees(job.train, job.grower(settings.trees))
    plain_seconds = time.process_time() - start
    inferred = joint.fit_inferred_cells(
        job.train, trees, job.grower(settings.trees), groups=job.groups
    )
    held_out = held_out_cells(job, inferred, settings)
    known = joint.fit_known_cells(job.train, trees, groups=job.groups)
    for criterion in CRITERIA:
        start = time.process_time()
        blind = fit_kde_trees(job, trees, KdeTrees(criteria=[criterion]))
        seconds = plain_seconds + time.process_time() - start
        aware = fit_rule_curves(job, known, held_out, settings, [criterion])
        for access, fits in {"blind": blind, "aware": aware}.items():
            decisions = [scorer.score(fit) >= fit.threshold for fit in (trees, *fits)]
            found[access, criterion] = Outcome.of(decisions, dataset.test, criterion, seconds)
    return found


def theirs(dataset: Dataset, job: Job, python: str) -> dict[tuple[str, str], Outcome]:
    """By (peer, criterion)."""
    settings = job.grower(Boosted().trees).settings(len(job.train))
    learner = {
        "settings": settings | {"n_estimators": Boosted().trees},
        "categories": job.categories,
        "seed": job.seed,
    }
    arrays = {
        f"{part}_{name}": getattr(getattr(dataset, part), name)
        for part in ("train", "validation", "test")
        for name in ("columns", "label", "group")
    }
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "given.npz"), Path(folder, "result.npz")
        np.savez(given, **arrays)
        script = Path(__file__).with_name("fairer_peers_side.py")
        subprocess.run(
            [python, "-W", "ignore", script, given, json.dumps(learner), result], check=True
        )
        found = dict(np.load(result))
    names = [key.split("|")[1:] for key in found if key.startswith("decisions")]
    return {
        (peer, criterion): Outcome.of(
            [found[f"decisions|{peer}|{criterion}"]],
            dataset.test,
            criterion,
            float(found[f"seconds|{peer}|{criterion}"]),
        )
        for peer, criterion in names
    }


def compared(curves: list[Outcome], points: list[Outcome]) -> str:
    """The peer's accuracy and gap, ours, and our lead with its paired noise, as table cells."""
    right, peer_right = (np.hstack([o.right for o in side]) for side in (curves, points))
    sizes, peer_gap = np.mean([o.gaps for o in curves], 0), np.mean([o.gaps for o in points])
    after = int(np.argmax(sizes <= max(peer_gap, sizes.min())))
    before = max(after - 1, 0)
    share = np.clip((peer_gap - sizes[after]) / (sizes[before] - sizes[after] or 1), 0, 1)
    mixed = (1 - share) * right[after] + share * right[before]
    lead = mixed - peer_right[0]
    noise = 1.96 * lead.std() / np.sqrt(len(lead))
    result = "ahead" if lead.mean() > noise else "behind" if lead.mean() < -noise else "level"
    if sizes[after] > peer_gap:
        result = "gap not reached" if sizes[after] > peer_gap + SAME_GAP else result
    gap = (1 - share) * sizes[after] + share * sizes[before]
    return (
        f"{peer_right.mean():.4f} at {peer_gap:.3f} | {mixed.mean():.4f} at {gap:.3f} | "
        f"{100 * lead.mean():+.2f} ± {100 * noise:.2f} | {result}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peers", default=".venv-peers/bin/python")
    parser.add_argument("--sets", nargs="+", default=list(SPLITS), choices=list(SPLITS))
    arguments = parser.parse_args()
    print(
        "| data (splits) | gap | peer | our access | peer | ours | lead, points | result | "
        "our curve / peer's point, CPU s |"
    )
    print("|---" * 9 + "|")
    for name in arguments.sets:
        runs: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        frame, params = model_data.read(name, arguments.data)
        # The peers treat one column, so ours is not made to hold the others.
        frame = model_data.with_first_attribute(frame, params)
        for seed, dataset in model_data.splits(frame, params, SPLITS[name]):
            print(f"{name}, split {seed}", file=sys.stderr)
            job = model_data.job_of(dataset, params, seed)
            peers = theirs(dataset, job, arguments.peers)
            for key, outcome in (ours(dataset, job) | peers).items():
                runs[key].append(outcome)
        for peer, criterion in peers:
            access = "blind" if peer in BLIND_PEERS else "aware"
            curves, points = runs[access, criterion], runs[peer, criterion]
            our, their = (np.mean([o.seconds for o in side]) for side in (curves, points))
            times = f"{our:.1f} / {their:.1f} = {our / their:.2f}" if peer == REDUCTION else ""
            print(
                f"| {name} ({SPLITS[name]}) | {CRITERIA[criterion]} | {peer} | {access} | "
                f"{compared(curves, points)} | {times} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
