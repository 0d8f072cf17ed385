"""How often the range for the bad rate holds the truth, where only approved people have outcomes.

Each made-up book has its own size, risk and score. In half of them the lender saw a column that the
file lacks. The truth is each model's expected bad rate on new applicants.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks import model_data
from reaudit.alternatives.comparison import Alternatives, compare_models
from reaudit.alternatives.goal import Goal
from reaudit.learning.classifiers import adjusted_score
from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.limited_trees import fit_limited_trees
from reaudit.learning.classifiers.on_representations import fit_on_representation
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.dataset import Dataset
from reaudit.learning.fitted import Fitted
from reaudit.learning.in_memory import dataset_of
from reaudit.learning.representations.registry import ORIGINAL_P
from reaudit.settings.params import Params

PARAMS = Params.model_validate(
    {
        "columns": {
            "decision": {"name": "score", "at_least": 0, "words": "approved"},
            "label": {"name": "repaid", "favourable": [1]},
            "protected": {"race": {"reference": "White"}},
        },
        "train_fair": {"boosted": {"kde_trees": {"limited_points": 6}}},
    }
)


@dataclass(frozen=True)
class Book:
    rows: int = 12_000
    tenure: float = 0.4
    """The weight in the score of time at one address, which says nothing about repayment."""
    hidden: float = 0.0
    """The weight, in both the score and the risk, of a column that the file lacks."""
    curve: float = 0.0
    """How much faster risk rises at high debt than the score assumes."""
    approved: float = 0.62
    safety: float = 2.4
    """The log-odds that an average applicant repays."""
    has_score: bool = True
    """Whether the file has the score, or only the decision."""
    knock_out: float = 0.0
    """The log-odds that a bankruptcy costs. If it is not 0, everyone with one is refused."""

    @classmethod
    def drawn(cls, seed: int, *, knock_out: float = 0.0) -> Self:
        rng = np.random.default_rng([seed, 1])
        return cls(
            rows=int(rng.choice([8_000, 16_000, 32_000, 64_000])),
            tenure=rng.choice([0, 0.2, 0.4, 0.8, 1.5, 3]),
            hidden=rng.uniform(0.3, 0.8) * (seed % 2),
            curve=rng.choice([0, 0.2]),
            approved=rng.uniform(0.5, 0.8),
            safety=rng.uniform(1.8, 2.8),
            has_score=bool(seed % 4 < 2),
            knock_out=knock_out,
        )

    def applicants(self, seed: int, rows: int = 0) -> pd.DataFrame:
        """Ingested rows, with everyone's label and their true `risk`."""
        rng = np.random.default_rng([seed, 2])
        is_black = rng.random(rows := rows or self.rows) < 0.25
        credit, debt, value, tenure, hidden = rng.normal(size=(5, rows)) + np.outer(
            [-0.5, 0.1, 0.1, -0.6, -0.2], is_black
        )
        is_bankrupt = rng.random(rows) < 0.04
        merit = credit - 0.35 * debt - 0.4 * value + self.hidden * hidden
        score = merit + self.tenure * tenure
        score -= np.quantile(score[:8000], 1 - self.approved)
        odds = self.safety + merit - self.curve * np.maximum(debt, 0) ** 2
        risk = expit(self.knock_out * is_bankrupt - odds)
        race = pd.Categorical(np.where(is_black, "Black", "White"))
        features = {"credit": credit, "debt": debt, "value": value, "tenure": tenure}
        features |= {"bankrupt": is_bankrupt * 1.0} if self.knock_out else {}
        return pd.DataFrame(
            {
                "label": (rng.random(rows) > risk) * 1.0,
                "decision": ((score >= 0) & ~(is_bankrupt & bool(self.knock_out))) * 1.0,
                **({"score": score} if self.has_score and not self.knock_out else {}),
                "group:race": race,
                "protected:race": race,
                **{f"feature:{name}": values for name, values in features.items()},
                "risk": risk,
            }
        )


def approved_only(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(label=frame["label"].where(frame["decision"] == 1))


def searched(
    frame: pd.DataFrame, seed: int = 0, params: Params = PARAMS, *, trees: bool = True
) -> tuple[Alternatives, list[Fitted], Dataset]:
    """The search among adjusted scores, a regression, and trees that reverse no feature."""
    dataset = dataset_of(frame, params, seed)
    job, settings = model_data.job_of(dataset, params, seed), params.train_fair
    fits = [fit_on_representation(ORIGINAL_P, dataset.train, 1.0)] if dataset.has_labels else []
    if trees:
        plain = fit_label_trees(job.train, job.grower(settings.boosted.trees))
        fits += [plain, *fit_limited_trees(job, plain, settings.boosted)]
    if "score" in frame:
        fits += adjusted_score.train(job, settings.adjusted_score)
    goal = Goal.of(params.measure, params.policy)
    return compare_models(fits, dataset, goal, params.columns, params.policy, seed), fits, dataset


def outcomes(book: Book, seed: int, *, trees: bool = True) -> Iterator[dict[str, Any]]:
    """Each candidate's row of models.csv, with its true bad rate and the deployed decision's."""
    everyone = book.applicants(seed, book.rows + 50_000)
    own, new = everyone[: book.rows], everyone[book.rows :]
    found, fits, dataset = searched(approved_only(own), seed, trees=trees)
    scorer, named = (
        Scorer(dataset.preparation.encode(new)),
        {(f.method, f.setting): f for f in fits},
    )
    today = new["risk"][new["decision"] == 1].mean()
    for row in found.models[~found.models["baseline"]].to_dict("records"):
        decision = scorer.score(named[row["model"], row["setting"]]) >= row["threshold"]
        row["chosen"] &= found.proposed is not None
        yield row | {"book": seed, "truth": new["risk"][decision].mean(), "today": today}


def summary(table: pd.DataFrame) -> dict[str, Any]:
    priced = table.dropna(subset="bad_rate_high")
    holds = priced["truth"].between(priced["bad_rate_low"], priced["bad_rate_high"])
    chosen, safe = priced[priced["chosen"]], priced["break_even_low"] > 2.5
    is_usable = (priced["flaw"] + priced["widens"] + priced["reversed_features"]) == ""
    could = priced.loc[safe & is_usable & (priced["ratio_change_low"] > 0), "book"].unique()
    return {
        "books": table["book"].nunique(),
        "candidates": len(priced),
        "range holds": holds.mean(),
        "proposed": len(chosen),
        "range holds, proposed": holds[priced["chosen"]].mean(),
        "median width, proposed": (chosen["bad_rate_high"] - chosen["bad_rate_low"]).median(),
        "median bad rate": chosen["today"].median(),
        "proposed and truly worse": (chosen["truth"] > chosen["today"]).sum(),
        "without a trial": chosen["recommended"].sum(),
        "without a trial, truly worse": (
            chosen["recommended"] & (chosen["truth"] > chosen["today"])
        ).sum(),
        "proposed, break-even over 2.5": safe[priced["chosen"]].sum(),
        "books with a fairer model over 2.5": len(could),
        "of those, without a trial": chosen.loc[chosen["book"].isin(could), "recommended"].sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=int, default=200)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.books)
    table = pd.DataFrame(row for seed in seeds for row in outcomes(Book.drawn(seed), seed))
    ruled = (Book.drawn(seed, knock_out=2.0) for seed in seeds)
    pairs = zip(ruled, seeds[: len(seeds) // 5], strict=False)
    parts = {
        "nothing hidden": table[table["book"] % 2 == 0],
        "hidden column": table[table["book"] % 2 == 1],
        "all": table,
        "knock-out rule": pd.DataFrame(row for pair in pairs for row in outcomes(*pair)),
    }
    figures = pd.DataFrame({name: summary(part) for name, part in parts.items()})
    print(figures.round(3).to_string())
    whole = figures["all"]
    if min(whole["range holds"], whole["range holds, proposed"]) < 0.9 or (
        whole["without a trial, truly worse"] > 0.05 * whole["books"]
    ):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
