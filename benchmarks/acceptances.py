"""How often an acceptance ends within a year because its finding is called significantly worse."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from reaudit.settings.responses import Response
from tests.months import Months, people

ROWS, ACCEPTED, RATE = 1000, 0.6, 0.6
RESPONSE = Response(
    attribute="group", group="B", response="accepted", reason="A need", owner="Risk", until="m99"
)


def has_ended(later_ratio: float, seed: int) -> bool:
    """The ratio is accepted in the first month, and is `later_ratio` in the next eleven."""
    months, random = Months(monitor={"simulations": 100}), np.random.default_rng(seed)
    months.responses = [RESPONSE]
    for ratio in [ACCEPTED, *[later_ratio] * 11]:
        favoured = random.binomial(ROWS, [RATE, RATE * ratio])
        rows = people(A=(favoured[0], ROWS), B=(favoured[1], ROWS))
        review, _ = months.audit(rows, features=False, words=False)
        if not review.open_findings[0].is_accepted:
            return True
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=100)
    years = parser.parse_args().years
    with ProcessPoolExecutor() as pool:
        ended = {
            ratio: np.mean(list(pool.map(partial(has_ended, ratio), range(years))))
            for ratio in (ACCEPTED, 0.5, 0.4)
        }
    for ratio, share in ended.items():
        print(f"accepted at {ACCEPTED}, then {ratio}: ended in {share:.0%} of {years} years")
    return int(ended[ACCEPTED] > 0.05)


if __name__ == "__main__":
    sys.exit(main())
