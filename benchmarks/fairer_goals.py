"""What the search delivers with blind trees: on Adult by sex, and on mortgage prices by race."""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks import model_data
from reaudit.alternatives.comparison import Alternatives, compare_models
from reaudit.alternatives.goal import Goal
from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.kde_trees import fit_kde_trees
from reaudit.learning.classifiers.limited_trees import fit_limited_trees
from reaudit.learning.dataset import Dataset
from reaudit.settings.classify import MeasureSettings
from reaudit.settings.params import Params

GOALS = {
    "DDP ≤ 0.02": MeasureSettings(max_gap=0.02),
    "DEO ≤ 0.06, 1 point to spare": MeasureSettings(
        criterion="equalised_odds", max_gap=0.06, accuracy_to_spare=0.01
    ),
    "impact ratio ≥ 0.8": MeasureSettings(),
}
Searches = dict[str, Alternatives]
FIGURES = ["auc", "accuracy", "ddp", "deo", "impact_ratio"]


def searched(dataset: Dataset, params: Params, measure: MeasureSettings, seed: int) -> Searches:
    """The search among boosted trees, by whether reversed features are allowed."""
    job = model_data.job_of(dataset, params.model_copy(update={"measure": measure}), seed)
    job = replace(job, train=job.train.for_trees, validation=job.validation.for_trees)
    settings, goal = params.train_fair.boosted, Goal.of(measure, params.policy)
    plain = fit_label_trees(job.train, job.grower(settings.trees))
    fits = [plain, *fit_kde_trees(job, plain, settings.kde_trees)]
    fits += fit_limited_trees(job, plain, settings)
    given = params.columns, params.policy, seed
    return {
        name: compare_models(
            fits, dataset, goal.model_copy(update={"allow_reversed_features": allow}), *given
        )
        for name, allow in (("no reversal", False), ("reversals allowed", True))
    }


def adult(splits: int) -> None:
    frame, params = model_data.read("adult", None)
    results = defaultdict(list)
    for seed, dataset in model_data.splits(frame, params, splits):
        for name, measure in GOALS.items():
            for rule, found in searched(dataset, params, measure, seed).items():
                row = (found.chosen or found.baseline) | {"verdict": found.verdict}
                results[f"{name}, {rule}"].append(row)
        results["none: the baseline"].append(found.baseline | {"verdict": ""})
    print(f"| goal | {' | '.join(FIGURES)} | verdicts |\n" + "|---" * 7 + "|")
    for name, rows in results.items():
        table = pd.DataFrame(rows)
        cells = [f"{table[f].mean():.4f} ± {table[f].std():.4f}" for f in FIGURES]
        print(f"| {name} | {' | '.join(cells)} | {', '.join(table['verdict'])} |", flush=True)


def mortgages(data: Path, splits: int) -> None:
    frame, params = model_data.read("hmda-pricing", data)
    everything = [
        searched(dataset, params, params.measure, seed)
        for seed, dataset in model_data.splits(frame, params, splits)
    ]
    for rule in everything[0]:
        searches = [each[rule] for each in everything]
        print(rule, [(found.verdict, found.chosen and found.chosen["model"]) for found in searches])
        for side in ("baseline", "chosen"):
            means = pd.DataFrame([getattr(found, side) for found in searches])
            print(side, means[["auc", "ks", "bad_rate", "approval_rate"]].mean().round(4).to_dict())
        print("AUC changes", [round(found.chosen["auc_change"], 4) for found in searches])
        effects = pd.concat(found.model_effects for found in searches)
        print("gains", effects.query("group == 'Black'").eval("ratio - baseline_ratio").to_numpy())
        means = effects.groupby(["attribute", "group"])[["n", "baseline_ratio", "ratio", "widened"]]
        print(means.mean().round(3).to_string(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the public data sets; without it, Adult alone")
    options = parser.parse_args()
    if options.data:
        mortgages(options.data, splits=5)
    adult(splits=5)


if __name__ == "__main__":
    main()
