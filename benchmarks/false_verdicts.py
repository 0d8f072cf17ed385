"""How often the verdict is false, for each kind of finding under each mess.

The books are audited by the pipeline's own calls, with its history. No model is trained.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import pandas as pd

from benchmarks.books import KINDS, MESSES, Book
from benchmarks.first_screen import outside_limits
from tests.months import Months

MAX_FALSE_PASS, MAX_ACCUSED, MIN_CLEARED = 0.01, 0.05, 0.9
TITLES = {
    (True, "cleared"): "Unfair books that are cleared",
    (False, "action"): "Fair books that are accused",
    (False, "cleared"): "Fair books that are cleared",
}


def trial(kind: str, mess: str, is_unfair: bool, seed: int) -> list[dict[str, Any]]:
    book = Book(KINDS[kind], MESSES[mess], is_unfair, seed)
    months, audits = Months(**book.params()), []
    for month in range(book.mess.months):
        review, tables = months.audit(book.snapshot(month), features=False, words=False)
        assert not outside_limits(tables), (kind, mess, is_unfair, seed)
        audits.append(
            {"kind": kind, "mess": mess, "is_unfair": is_unfair, "verdict": review.verdict}
        )
    return audits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unfair", type=int, default=100, help="books in each cell")
    parser.add_argument("--fair", type=int, default=40, help="likewise; five times that for none")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    jobs = [
        (kind, mess, is_unfair)
        for kind in options.kinds
        for mess in MESSES
        for is_unfair in (True, False)
        for _ in range(options.unfair if is_unfair else options.fair * (5 if mess == "none" else 1))
    ]
    with ProcessPoolExecutor() as pool:
        trials = pool.map(trial, *zip(*jobs, strict=True), range(len(jobs)), chunksize=10)
        found = pd.DataFrame(audit for audits in trials for audit in audits)
    tables = []
    for (is_unfair, verdict), title in TITLES.items():
        own = found[found["is_unfair"] == is_unfair]
        shares = (own["verdict"] == verdict).groupby([own["mess"], own["kind"]]).mean().unstack()
        tables.append(shares := shares.loc[list(MESSES), options.kinds])
        print(f"\n{title}:\n\n| mess | {' | '.join(shares)} |\n{'|---' * (shares.shape[1] + 1)}|")
        for mess, row in shares.iterrows():
            print(f"| {mess} | {' | '.join(map('{:.1%}'.format, row))} |")
    print(f"\n{len(jobs):,} books, {len(found):,} audits.")
    passed, accused, cleared = tables
    is_met = passed.max(axis=None) <= MAX_FALSE_PASS and accused.max(axis=None) <= MAX_ACCUSED
    sys.exit(not (is_met and cleared.loc["none"].min() >= MIN_CLEARED))


if __name__ == "__main__":
    main()
