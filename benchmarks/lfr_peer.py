"""Our LFR beside AIF360's, on all of Adult by sex: the same rows, inputs and prototypes.

Categories are integer codes, since AIF360 differentiates numerically and one-hot inputs would
spend its whole allowance of evaluations on five gradients. It averages the gap over prototypes
where we sum, so its Az of 5 is our 0.5; a lighter Az is run too.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import model_data
from reaudit.base.environment import ONE_THREAD
from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.representations import registry
from reaudit.papers.scores import classifier_figures, scores_of
from reaudit.settings.normalize import Normalize
from reaudit.settings.represent import Lfr

PEER_WEIGHTS = (1, 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="The peers' Python.")
    peers = parser.parse_args().peers
    os.environ.update(ONE_THREAD)  # For the peer, and for torch, which is not yet imported.
    threadpool_limits(1)
    frame, params = model_data.read("adult", None)
    coding = Normalize(categories="integer")
    dataset = Dataset.encode(*prepare(frame, params.columns, coding, seed=0))
    train, test = dataset.train, dataset.test

    scores_of(registry.fit("lfr", test, Lfr(steps=10), 0), test, test, c=1)  # Pays for the imports.
    start = time.process_time()
    score = scores_of(registry.fit("lfr", train, Lfr(), 0), train, test, c=1)
    results = {"reaudit, with its ridge classifier": (score, ours := time.process_time() - start)}
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        tables = (np.column_stack([r.features, r.group, r.label]) for r in (train, test))
        np.savez(given, *tables)
        for weight in PEER_WEIGHTS:
            script = Path(__file__).with_name("lfr_peer_side.py")
            subprocess.run([peers, script, given, str(weight), found], check=True)
            with np.load(found) as peer:
                results[f"AIF360, Az = {weight}"] = peer["score"], peer["seconds"].item()

    print("| LFR | accuracy | DDP | score parity | CPU seconds | × ours |\n" + "|---" * 6 + "|")
    for name, (score, seconds) in results.items():
        figures = classifier_figures(score, test)
        cells = " | ".join(f"{figures[key]:.3f}" for key in ("accuracy", "ddp", "score_parity"))
        print(f"| {name} | {cells} | {seconds:.1f} | {seconds / ours:.0f} |")


if __name__ == "__main__":
    main()
