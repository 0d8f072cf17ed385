"""The representations at their defaults on Adult, on test rows: mean ± standard deviation."""

import argparse

import pandas as pd

from benchmarks import model_data
from reaudit.learning.representations import registry
from reaudit.papers.protocol import Entrant
from reaudit.papers.scores import classifier_figures, scores_of
from reaudit.proxies.representations import probe_representation
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.protected import Protected

BY_SEX = ["accuracy", "f1", "ddp", "score_parity", "linear_probe_auc", "boosted_probe_auc"]
BY_SEX += ["certified_bound"]
BY_AGE = ["accuracy", "f1", "linear_probe_r2", "boosted_probe_r2"]
AGE = {"age": Protected(bins=[25, 46], continuous=True)}


def report(attribute: str, methods: list[str], metrics: list[str], splits: int) -> None:
    _, params = model_data.read("adult", None)
    if attribute == "age":
        columns = params.columns.model_copy(update={"protected": AGE | params.columns.protected})
        params = params.model_copy(update={"columns": columns})
    files = sorted((model_data.REPOSITORY / "data/snapshots").glob("adult-*"))
    frame = pd.concat(SnapshotReader(f, params.columns, params.ingest).frame() for f in files)
    records = []
    for seed, dataset in model_data.splits(frame, params, splits):
        train, test, c = dataset.train, dataset.test, params.classify.c
        for method in methods:
            stage = registry.REPRESENTATIONS[method].stage
            entrant = (
                Entrant(method, getattr(params.represent, stage)) if stage else Entrant(method)
            )
            fitted = entrant.fit(train, seed, "cpu")
            figures = classifier_figures(scores_of(fitted, train, test, c=c), test)
            records.append(
                probe_representation(fitted, dataset, params.probe, c, seed).overall | figures
            )
    print(f"\n| by {attribute} | {' | '.join(metrics)} |\n" + "|---" * (len(metrics) + 1) + "|")
    for method, runs in pd.DataFrame(records).groupby("method", sort=False):
        cells = (runs[metric].agg(["mean", "std"]) for metric in metrics)
        texts = ("" if pd.isna(mean) else f"{mean:.3f} ± {spread:.3f}" for mean, spread in cells)
        print(f"| {method} | {' | '.join(texts)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=3)
    splits = parser.parse_args().splits
    report("sex", ["original_p", "lfr", "nrl", "leace", "sealed"], BY_SEX, splits)
    report("age", ["original_p", "nrl", "leace"], BY_AGE, splits)


if __name__ == "__main__":
    main()
