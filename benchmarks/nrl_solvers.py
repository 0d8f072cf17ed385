"""NRL's closed form beside Algorithm 1, on the training rows of all of Adult, by sex.

The objective is MSE + alpha × the critic's value, with the best decoder for either encoder.
"""

import os
import time

from threadpoolctl import threadpool_limits

from benchmarks import model_data
from reaudit.base.environment import ONE_THREAD
from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.representations import registry
from reaudit.learning.representations.nrl import critic_value
from reaudit.learning.representations.reconstruction import reconstruction_error
from reaudit.settings.normalize import Normalize
from reaudit.settings.represent import Nrl

CASES = {
    "default: blind, one-hot": (Normalize(), Nrl()),
    "alpha = 0.1": (Normalize(), Nrl(alpha=0.1)),
    "the paper's: aware, integer codes": (
        Normalize(categories="integer"),
        Nrl(dimensions=12, access="aware"),
    ),
}


def main() -> None:
    os.environ.update(ONE_THREAD)  # For torch, which is not yet imported.
    threadpool_limits(1)
    frame, params = model_data.read("adult", None)
    print(
        "| setting | solver | MSE | objective | CPU seconds | × closed form |\n" + "|---" * 6 + "|"
    )
    for name, (coding, settings) in CASES.items():
        rows = Dataset.encode(*prepare(frame, params.columns, coding, seed=0)).train
        registry.fit("nrl", rows, Nrl(solver="adversarial", steps=1), 0)  # Pays for the imports.
        seconds = {}
        for solver in ("closed_form", "adversarial"):
            start = time.process_time()
            fitted = registry.fit("nrl", rows, settings.model_copy(update={"solver": solver}), 0)
            seconds[solver] = time.process_time() - start
            error = reconstruction_error(fitted, rows, rows)
            critic = critic_value(registry.represent(fitted, rows), rows)
            print(
                f"| {name} | {solver} | {error:.4f} | {error + settings.alpha * critic:.4f} "
                f"| {seconds[solver]:.3f} | {seconds[solver] / seconds['closed_form']:.0f} |"
            )


if __name__ == "__main__":
    main()
