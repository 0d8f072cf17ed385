"""The PyTorch learners on a GPU against one CPU thread: speed, and agreement on Adult's test rows.

Both devices start from the same weights and see the same batches, so they differ only in rounding.
The difference between two seeds on the CPU, on the same split, shows whether that matters.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

from benchmarks import model_data
from reaudit.learning.classifiers.kde import fit_kde
from reaudit.learning.classifiers.mutual_information import fit_mutual_information
from reaudit.learning.classifiers.on_representations import fit_on_representation
from reaudit.learning.classifiers.scoring import score
from reaudit.learning.dataset import Dataset, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations import registry
from reaudit.learning.training import device_name
from reaudit.settings.classify import Classify, Kde, MutualInformation, Penalised
from reaudit.settings.represent import Autoencoder, Lfr, Nrl, Sealed
from reaudit.settings.section import Method
from reaudit.stats import gaps, quality

LEARNERS: dict[str, tuple[str, Method]] = {
    "AE, two layers": ("ae_p", Autoencoder(layers=2)),
    "LFR": ("lfr", Lfr()),
    "NRL, adversarial": ("nrl", Nrl(solver="adversarial")),
    "sealed": ("sealed", Sealed()),
    "KDE": ("kde", Kde()),
    "KDE, 256 hidden units": ("kde", Kde(hidden=[256])),
    "mutual information": ("mutual_information", MutualInformation()),
}
CLASSIFIERS: dict[str, Callable[..., list[Fitted]]] = {
    "kde": fit_kde,
    "mutual_information": fit_mutual_information,
}
FIGURES = ("accuracy", "F1", "AUC", "score parity", "DDP", "DEO")
WARM_UP_STEPS = 10


@dataclass(frozen=True)
class Run:
    seconds: float
    scores: np.ndarray
    """(models, test rows)."""
    decisions: np.ndarray
    flaws: list[str]


def run(method: str, settings: Method, dataset: Dataset, device: str, seed: int = 0) -> Run:
    """Time one fit, which ends with its weights in main memory, and score the test rows."""
    start = time.perf_counter()
    if isinstance(settings, Penalised):
        fits = CLASSIFIERS[method](dataset.train, settings, seed=seed, device=device)
    else:
        fits = [registry.fit(method, dataset.train, settings, seed, device)]
    seconds = time.perf_counter() - start
    if not isinstance(settings, Penalised):
        fits = [fit_on_representation(fits[0], dataset.train, Classify().c)]
    scores = np.array([score(fit, dataset.test) for fit in fits])
    thresholds = np.array([[fit.threshold] for fit in fits])
    return Run(seconds, scores, scores >= thresholds, [fit.flaw for fit in fits])


def figures(result: Run, test: Rows) -> np.ndarray:
    """(models, FIGURES)."""
    label, group, weight = test.label, test.group, test.weight
    return np.array(
        [
            (
                np.average(decision == label, weights=weight),
                f1_score(label, decision, sample_weight=weight),
                quality.auc(scores, label, weight),
                gaps.score_parity(scores, group, weight),
                gaps.ddp(decision, group, weight),
                gaps.deo(decision, label, group, weight),
            )
            for scores, decision in zip(result.scores, result.decisions, strict=True)
        ]
    )


def differences(first: Run, second: Run, test: Rows) -> list[str]:
    """The largest difference among the learner's models, in decisions and in each figure."""
    changed = (first.decisions != second.decisions).sum(axis=1).max()
    largest = np.abs(figures(first, test) - figures(second, test)).max(axis=0)
    flaws = sum(a != b for a, b in zip(first.flaws, second.flaws, strict=True))
    return [f"{changed:,}", *(f"{value:.4f}" for value in largest), str(flaws)]


def compare(method: str, settings: Method, dataset: Dataset, repeats: int) -> list[str]:
    """One row of the table. The devices take turns, after a short fit that loads their kernels."""
    for device in ("cpu", "cuda"):
        run(method, settings.model_copy(update={"steps": WARM_UP_STEPS}), dataset, device)
    on = partial(run, method, settings, dataset)
    cpu, gpu = zip(*((on("cpu"), on("cuda")) for _ in range(repeats)), strict=True)
    seconds = np.array([[result.seconds for result in side] for side in (cpu, gpu)])
    ratios = seconds[1] / seconds[0]
    by_device = differences(cpu[0], gpu[0], dataset.test)
    by_seed = differences(cpu[0], on("cpu", seed=1), dataset.test)
    repeats_itself = all(np.array_equal(result.scores, gpu[0].scores) for result in gpu)
    return [
        str(len(cpu[0].scores)),
        *(f"{median:.2f}" for median in np.median(seconds, axis=1)),
        f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})",
        "yes" if repeats_itself else "no",
        *(f"{device} / {seed}" for device, seed in zip(by_device, by_seed, strict=True)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, choices=range(2, 11))
    parser.add_argument("--learners", nargs="+", default=list(LEARNERS), choices=LEARNERS)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        print("PyTorch finds no CUDA GPU on this machine, so there is nothing to compare.")
        return
    torch.set_num_threads(1)
    threadpool_limits(1)
    ((_, dataset),) = model_data.splits(*model_data.read("adult", None), 1)
    start = time.perf_counter()
    (torch.ones(2, 2, device="cuda") @ torch.ones(2, 2, device="cuda")).cpu()
    print(
        f"{device_name('cuda')}, PyTorch {torch.__version__}. Starting CUDA took "
        f"{time.perf_counter() - start:.1f} s. {len(dataset.train):,} training rows and "
        f"{len(dataset.test):,} test rows.\nDifferences are given as GPU / second seed.\n"
    )
    header = ["learner", "models", "CPU, wall s", "GPU", "GPU ÷ CPU", "GPU repeats exactly"]
    header += ["decisions", *FIGURES, "flaws"]
    print(f"| {' | '.join(header)} |\n" + "|---" * len(header) + "|")
    for name in arguments.learners:
        cells = compare(*LEARNERS[name], dataset, arguments.repeats)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
