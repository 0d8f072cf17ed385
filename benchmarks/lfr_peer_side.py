"""AIF360's half of `benchmarks.lfr_peer`. It runs in the peers' environment, without reaudit."""

import logging
import sys
import time

import numpy as np
import pandas as pd


def main(given: str, fairness_weight: str, result: str) -> None:
    logging.disable(logging.WARNING)  # On import, AIF360 lists each optional package that it lacks.
    from aif360.algorithms.preprocessing import LFR
    from aif360.datasets import BinaryLabelDataset

    def dataset(table: np.ndarray) -> BinaryLabelDataset:
        frame = pd.DataFrame(table, columns=[*map(str, range(table.shape[1] - 2)), "group", "y"])
        rows = BinaryLabelDataset(df=frame, label_names=["y"], protected_attribute_names=["group"])
        rows.features = rows.features[:, :-1]  # Blind, as ours is.
        return rows

    train, test = map(dataset, np.load(given).values())
    model = LFR([{"group": 0}], [{"group": 1}], k=10, Ax=0.01, Az=float(fairness_weight), seed=0)
    start = time.process_time()
    score = model.fit(train).transform(test).scores.ravel()
    np.savez(result, score=score, seconds=time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
