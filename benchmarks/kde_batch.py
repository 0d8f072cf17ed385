"""KDE on Adult: 16 λ × 5 seeds in one batched pass, against the same models one at a time."""

import argparse
import time

import numpy as np
import torch

from benchmarks import model_data
from reaudit.learning.classifiers.kde import fit_kde
from reaudit.learning.classifiers.scoring import decide
from reaudit.settings.classify import Kde
from reaudit.stats import gaps

LAMBDAS = np.linspace(0.2, 0.95, 16).round(2).tolist()
SEEDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[Kde().batch])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    ((_, dataset),) = model_data.splits(*model_data.read("adult", None), 1)
    test = dataset.test
    print("| batch | together, CPU s | one at a time | ratio | mean accuracy | mean DDP |")
    print("|---" * 6 + "|")
    for batch in arguments.batches:
        settings = Kde(lambdas=LAMBDAS, criteria=["demographic_parity"], hidden=[16], batch=batch)
        start = time.process_time()
        together = fit_kde(dataset.train, settings, seed=0, repeats=SEEDS)
        between = time.process_time()
        alone = [
            fit
            for fairness in LAMBDAS
            for seed in range(SEEDS)
            for fit in fit_kde(
                dataset.train, settings.model_copy(update={"lambdas": [fairness]}), seed=seed
            )
        ]
        batched, single = between - start, time.process_time() - between
        decisions = [[decide(fit, test) for fit in fits] for fits in (together, alone)]
        accuracy = [f"{np.mean(np.array(side) == test.label):.4f}" for side in decisions]
        ddp = [
            f"{np.mean([gaps.ddp(d, test.group, test.weight) for d in s]):.4f}" for s in decisions
        ]
        print(
            f"| {batch} | {batched:.1f} | {single:.1f} | {single / batched:.1f} × | "
            f"{' and '.join(accuracy)} | {' and '.join(ddp)} |"
        )


if __name__ == "__main__":
    main()
