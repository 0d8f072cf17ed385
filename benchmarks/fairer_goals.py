"""What the search delivers on all of Adult by sex, with no protected column when deciding."""

import argparse

import numpy as np

from benchmarks import model_data
from reaudit.alternatives.goal import Goal
from reaudit.alternatives.search import search
from reaudit.base.workers import Workers
from reaudit.learning.classifiers.registry import Job, train_fair
from reaudit.learning.classifiers.scoring import decide
from reaudit.settings.classify import Measure
from reaudit.stats import gaps

GOALS = {
    "DDP ≤ 0.02": Measure(max_gap=0.02),
    "DEO ≤ 0.06, 1 point to spare": Measure(
        criterion="equalised_odds", max_gap=0.06, accuracy_to_spare=0.01
    ),
    "impact ratio ≥ 0.8": Measure(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    frame, params = model_data.read("adult", None)
    results: dict[str, list[list[float]]] = {name: [] for name in ("none: the baseline", *GOALS)}
    for seed, dataset in model_data.splits(frame, params, arguments.splits):
        test = dataset.test
        fits = train_fair(
            "boosted", Job.of(dataset, seed, None, Workers()), params.train_fair.boosted
        )
        picked = {}
        for name, measure in GOALS.items():
            goal = Goal.of(measure, params.policy)
            choice = search(fits, dataset.validation, None, goal, test_size=len(test), seed=seed)
            picked["none: the baseline"] = (choice.baseline, None)
            picked[name] = (choice.chosen or choice.baseline, goal)
        for name, (trial, goal) in picked.items():
            decision = decide(trial.fit, test)
            rates = gaps.group_means(decision, test.group, test.weight)
            figures = {
                "accuracy": (decision == test.label).mean(),
                "ddp": gaps.ddp(decision, test.group, test.weight),
                "deo": gaps.deo(decision, test.label, test.group, test.weight),
                "ratio": rates.min() / rates.max(),
            }
            met = goal is not None and goal.is_met(figures[goal.gap], figures["ratio"])
            results[name].append([*figures.values(), met])
    print("| goal | accuracy | DDP | DEO | impact ratio | splits that met it on test rows |")
    print("|---" * 6 + "|")
    for name, rows in results.items():
        *columns, met = np.array(rows).T
        cells = [f"{column.mean():.4f} ± {column.std():.4f}" for column in columns]
        count = f"{met.sum():.0f} of {len(met)}" if name in GOALS else ""
        print(f"| {name} | {' | '.join(cells)} | {count} |")


if __name__ == "__main__":
    main()
