"""A made-up lender whose truth is known. No real person or firm is in it.

    python examples/lender.py DIR --ratio 0.7 --approved-only --late-labels 2 --new-cutoff 4

Women and men repay equally well. The lender's score marks women down until their chance of
approval is `ratio` times men's, so any disparity is the score's own.
"""

import argparse
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from reaudit.base.errors import InputError
from reaudit.scaffold.project import create_project, new_params

CUTOFF, NEW_CUTOFF = 0.3, 0.45
WORDS = {"female": "women", "male": "men"}
RATE = {"better": "lower", "tolerance": 0.05, "words": "interest rate", "unit": "%"}
PRODUCTS = {"card": 0.85, "mortgage": 0.25}
"""Men's chance of approval, where there are two products."""


def _option(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Lender:
    seed: int = _option(0, "gives the same files each time")
    ratio: float = _option(1.0, "women's true chance of approval over men's, up to 1")
    months: int = _option(6, "from January 2026")
    women: int = _option(1000, "applicants a month")
    men: int = _option(1000, "applicants a month")
    approved_only: bool = _option(False, "only approved people have an outcome")
    late_labels: int = _option(0, "outcomes come this many months late, in a file of their own")
    new_cutoff: int = _option(0, f"the month from which the cut-off is {NEW_CUTOFF}")
    blank_sex: float = _option(0.0, "the share of rows with no sex")
    pending: float = _option(0.0, "the share of rows with no decision yet")
    blanks_hide_gap: bool = _option(False, "those two kinds of blank fall first on refused women")
    recurring: float = _option(0.0, "the share of last month's people who come again")
    rows_each: int = _option(1, "how many times each person is in the file")
    two_products: bool = _option(False, "women mostly ask for the easier one, which masks a gap")
    examined: bool = _option(False, "add controls, a screen, a final decision and a price")
    surcharge: float = _option(0.0, "with that, the points of interest that women pay extra")
    broken_month: int = _option(0, "the month whose export lacks the score")

    def name(self, month: int) -> str:
        """Months count from 1."""
        return f"{2026 + (month - 1) // 12}-{(month - 1) % 12 + 1:02}"

    def cutoff(self, month: int) -> float:
        return NEW_CUTOFF if 0 < self.new_cutoff <= month else CUTOFF

    def true_ratio(self, month: int) -> float:
        """Between women and men who ask for the same product. With two, the higher ratio."""
        chances = np.array(list(PRODUCTS.values()) if self.two_products else [1 - CUTOFF])
        stricter = ndtri(self.cutoff(month)) - ndtri(CUTOFF)
        women, men = (ndtr(ndtri(chances * ratio) - stricter) for ratio in (self.ratio, 1))
        return float((women / men).max())

    def params(self) -> dict[str, Any]:
        decision: dict[str, Any] = {"name": "score", "at_least": CUTOFF, "words": "approved"}
        if self.new_cutoff:
            decision["changes"] = {self.name(self.new_cutoff): {"at_least": NEW_CUTOFF}}
        columns = {
            "label": {"name": "repaid", "favourable": ["yes"], "words": "able to repay"},
            "decision": decision | {"unknown": ["pending"]},
            "protected": {"sex": {"reference": "male", "words": WORDS}},
            "strata": ["product"] if self.two_products else [],
            "id": "id",
        }
        if self.examined:
            columns |= {
                "stages": [
                    {"name": "screened", "favourable": ["yes"], "words": "let through the screen"},
                    {"name": "offered", "favourable": ["yes"], "words": "offered a loan"},
                ],
                "amounts": {"rate": RATE},
                "controls": ["income", "debt_ratio"],
            }
        return {"columns": columns, "report": {"title": "A made-up lender"}}

    def snapshot(self, month: int, *, with_labels: bool = False) -> pd.DataFrame:
        """The month's export. Late outcomes are in it only `with_labels`."""
        rows = _applicants(self, month).copy()
        random = np.random.default_rng([self.seed, month, 1])
        is_refused = rows["score"] < self.cutoff(month)
        if self.examined:
            rows = rows.assign(**self._examined(rows, is_refused, month))
        is_first = is_refused & (rows["sex"] == "female") & self.blanks_hide_gap
        order = np.argsort(random.random(len(rows)) - is_first.to_numpy())
        blank, pending = (round(share * len(rows)) for share in (self.blank_sex, self.pending))
        if pending:
            rows["score"] = rows["score"].astype(str)
            rows.loc[order[:pending], ["score", "repaid"]] = ["pending", None]
        rows.loc[order[pending : pending + blank], "sex"] = None
        if self.approved_only:
            rows.loc[is_refused, "repaid"] = None
        if self.late_labels and not with_labels:
            rows["repaid"] = None
        rows = rows.loc[rows.index.repeat(self.rows_each)].reset_index(drop=True)
        return rows.drop(columns="score") if month == self.broken_month else rows

    def _examined(self, rows: pd.DataFrame, is_refused: pd.Series, month: int) -> dict[str, Any]:
        """The screen is blind, and so are the one in twenty overrides of the score."""
        random = np.random.default_rng([self.seed, month, 2])
        is_screened = rows["debt_ratio"] < 45
        is_offered = is_screened & (is_refused == (random.random(len(rows)) < 0.05))
        rate = 3 + 0.08 * rows["debt_ratio"] + random.normal(0, 0.3, len(rows))
        return {
            "screened": np.where(is_screened, "yes", "no"),
            "offered": np.where(is_offered, "yes", np.where(is_screened, "no", "")),
            "rate": (rate + self.surcharge * (rows["sex"] == "female")).round(2).where(is_offered),
        }

    def write(self, folder: Path) -> None:
        """A project as it stands after the last month's delivery."""
        project = create_project(folder, new_params(self.params()))
        for month in range(1, self.months + 1):
            file = f"{self.name(month)}.csv"
            self.snapshot(month).to_csv(project.snapshots / file, index=False)
            if self.late_labels and month + self.late_labels <= self.months:
                labels = self.snapshot(month, with_labels=True)[["id", "repaid"]]
                labels.dropna().drop_duplicates().to_csv(project.labels / file, index=False)


@lru_cache(maxsize=64)
def _applicants(lender: Lender, month: int) -> pd.DataFrame:
    """Everyone with their true outcome, before any mess but recurrence."""
    random, size = np.random.default_rng([lender.seed, month]), lender.women + lender.men
    is_woman = np.arange(size) < lender.women
    wants_card = random.random(size) < np.where(is_woman, 0.85, 0.15)
    chance = np.where(wants_card, *PRODUCTS.values()) if lender.two_products else 1 - CUTOFF
    chance = chance * np.where(is_woman, lender.ratio, 1)
    merit, *noise = random.standard_normal((5, size))
    # With standard normal merit and noise, the score passes CUTOFF with exactly that chance.
    score = ndtr(0.8 * merit + 0.6 * noise[0] + ndtri(chance) + ndtri(CUTOFF))
    rows = pd.DataFrame(
        {
            "id": [f"made-up-{month}-{row}" for row in random.permutation(size)],
            "sex": np.where(is_woman, "female", "male"),
            "product": np.where(wants_card & lender.two_products, "card", "mortgage"),
            "income": np.exp(10.8 + 0.25 * merit + 0.25 * noise[1]).round(-2),
            "debt_ratio": (34 - 4 * merit + 5 * noise[2]).round(1),
            "weekly_hours": (39 - 5 * is_woman + 5 * noise[3]).round(),
            "score": np.floor(score * 1000) / 1000,
            "repaid": np.where(random.random(size) < expit(1.8 + 1.5 * merit), "yes", "no"),
        }
    )
    if month > 1 and lender.recurring:
        again = random.random(size) < lender.recurring
        rows[again] = _applicants(lender, month - 1)[again]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, metavar="DIR")
    for option in fields(Lender):
        kind = {"action": "store_true"} if option.type is bool else {"type": option.type}
        flag, meaning = f"--{option.name.replace('_', '-')}", option.metadata["help"]
        parser.add_argument(flag, default=option.default, help=meaning, **kind)
    options = vars(parser.parse_args())
    folder, lender = options.pop("folder"), Lender(**options)
    if not 0 < lender.ratio <= 1 or min(lender.women, lender.men, lender.months) < 1:
        parser.error("give a ratio above 0 and up to 1, and at least one woman, man and month")
    if lender.late_labels and lender.rows_each > 1:
        parser.error("late labels are joined on the id, so they need one row for each person")
    try:
        lender.write(folder)
    except InputError as error:
        parser.error(str(error))
    for month in range(1, lender.months + 1):
        print(f"{lender.name(month)}  true ratio {lender.true_ratio(month):.3f}")
    print(f"In {folder}, run: reaudit run")


if __name__ == "__main__":
    main()
