"""Made-up lenders and employers with a known truth: each kind of finding, under each mess.

An unfair book gives the people who are wronged a ratio of 0.7, or a gap of twice the tolerance. The
mess then tries to hide that. A fair book has no gap, and the same mess tries to fake one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

DECISION = {"decision": {"name": "outcome", "favourable": [1], "words": "approved"}}
PAY = {"amounts": {"outcome": {"better": "higher", "scale": "log"}}}
CONTROLS = {"controls": ["years", "hours"]}


@dataclass(frozen=True)
class Kind:
    columns: dict[str, Any]
    subject: str
    metric: str
    people: int
    """Of each sex in a month: enough for a standard error of a quarter of the tolerance."""
    outcome: Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]
    """From each person's merit, and their harm in multiples of the unfair book's."""
    sign: int = 1
    offset: float = 0
    """The merit that makes up for the harm, so that the raw gap hides it."""


def _approved(random, merit, harm):
    return (random.random(len(harm)) < (0.8 + 0.06 * merit) * (1 - 0.3 * harm)) * 1.0


def _approved_alike(random, merit, harm):
    chance = np.clip(0.82 + 0.1 * merit, 0.15, 0.99)
    return (random.random(len(harm)) < chance - 0.1 * harm) * 1.0


def _price(random, merit, harm):
    return (6 - 0.3 * merit + 0.1 * harm + random.normal(0, 0.15, len(harm))).round(3)


def _pay(spread):
    def pay(random, merit, harm):
        return (
            50_000 * np.exp(0.1 * merit + random.normal(0, spread, len(harm))) * 0.9**harm
        ).round()

    return pay


STAGES = {"stages": [{"name": name, "favourable": [1]} for name in ("outcome", "offer")]}
PRICE = {"amounts": {"outcome": {"better": "lower", "tolerance": 0.05}}}
KINDS = {
    "approvals": Kind(DECISION, "decision", "impact_ratio", 200, _approved),
    "a stage": Kind(STAGES, "outcome", "impact_ratio", 350, _approved),
    "prices": Kind(PRICE, "outcome", "mean_gap", 300, _price, sign=-1),
    "pay": Kind(PAY, "outcome", "mean_gap", 1200, _pay(0.3)),
    "approvals like for like": Kind(
        DECISION | CONTROLS, "decision", "like_for_like_gap", 2300, _approved_alike, offset=0.5
    ),
    "pay like for like": Kind(
        PAY | CONTROLS, "outcome", "like_for_like_gap", 450, _pay(0.15), offset=1.05
    ),
}


@dataclass(frozen=True)
class Mess:
    name: str
    months: int = 1
    columns: dict[str, Any] = field(default_factory=dict)
    policy: dict[str, Any] = field(default_factory=dict)


_TWO = {"sex": {"reference": "male"}, "race": {"reference": "A"}}
_ESTIMATED = {"sex": {"reference": "male", "columns": {"male": "p_male", "female": "p_female"}}}
MESSES = {
    mess.name: mess
    for mess in (
        Mess("none"),
        Mess("women are the reference", columns={"protected": {"sex": {"reference": "female"}}}),
        Mess("no reference", columns={"protected": ["sex"]}),
        Mess("opposite gaps in two strata", columns={"strata": ["job"]}),
        Mess("judged within strata", columns={"strata": ["job"]}, policy={"within_strata": True}),
        Mess("one intersection", columns={"protected": _TWO, "intersections": [["sex", "race"]]}),
        Mess("groups of 25"),
        Mess("blank outcomes"),
        Mess("non-answers"),
        Mess("weights", columns={"weight": "weight"}),
        Mess("a table of counts", columns={"count": "people", "id": None}),
        Mess("estimated groups", columns={"protected": _ESTIMATED}),
        Mess("each person on five rows"),
        Mess("the same people every month", months=3),
        Mess("the market and the mix move", months=3),
        Mess("the sequential test alone", months=3, policy={"always_valid": "only"}),
    )
}


@dataclass(frozen=True)
class Book:
    kind: Kind
    mess: Mess
    is_unfair: bool
    seed: int = 0
    scale: float = 1
    """Multiplies the number of people."""

    def params(self) -> dict[str, Any]:
        columns = {"protected": {"sex": {"reference": "male"}}, "id": "id"}
        columns |= self.kind.columns | self.mess.columns
        return {"columns": columns, "policy": self.mess.policy, "monitor": {"simulations": 100}}

    def snapshot(self, month: int = 0) -> pd.DataFrame:
        """Months count from 0."""
        kind, mess = self.kind, self.mess.name
        month = 0 if mess == "the same people every month" else month
        random, size = np.random.default_rng([self.seed, month]), int(2 * kind.people * self.scale)
        women, market = 0.5, 0.0
        if mess == "the market and the mix move":
            # Women come in the good months if they are wronged, and in the bad ones if not.
            women, market = 0.2 + 0.3 * month, (month - 1) * (3 if self.is_unfair else -3)
        is_woman = np.arange(size) < women * size
        rows = pd.DataFrame(
            {
                "id": [f"made-up-{month}-{row}" for row in range(size)],
                "sex": np.where(is_woman, "female", "male"),
                "job": random.choice(["sales", "admin"], size),
                "race": random.choice(["A", "B"], size),
                "weight": np.where(random.random(size) < 0.2, 6, 1),
            }
        )
        harm = self._harm(rows, is_woman) * self.is_unfair
        merit = np.full(size, market)
        if kind.offset:
            # The sexes differ on both controls, in ways that cancel.
            years = random.normal(0.4 * is_woman + 0.7 * kind.offset * harm, 1).round()
            hours = random.normal(-0.4 * is_woman + 0.7 * kind.offset * harm, 1).round()
            rows, merit = rows.assign(years=years, hours=hours), merit + (years + hours) / 1.4
        rows["outcome"] = kind.outcome(random, merit, harm)
        if "stages" in kind.columns:
            # The second stage makes up for part of the harm.
            is_offered = random.random(size) < 0.8 + 0.2 * harm
            rows["offer"] = np.where(rows["outcome"] == 1, is_offered, np.nan)
        return self._exported(rows, is_woman, merit, random)

    def _harm(self, rows: pd.DataFrame, is_woman: np.ndarray) -> np.ndarray:
        if "strata" in self.mess.columns:
            return 1.0 * (is_woman == (rows["job"] == "sales")).to_numpy()
        if self.mess.name == "one intersection":
            return 1.0 * (is_woman & (rows["race"] == "B")).to_numpy()
        if self.mess.name == "weights":
            # The heavy rows hold three fifths of the weight, and all of the harm.
            return is_woman * (rows["weight"] > 1).to_numpy() / 0.6
        return 1.0 * is_woman

    def _exported(self, rows, is_woman, merit, random) -> pd.DataFrame:
        mess = self.mess.name
        if mess in ("blank outcomes", "non-answers"):
            hidden = self._hidden(rows, is_woman, merit, random)
            if mess == "non-answers":
                rows.loc[hidden, "sex"] = "Prefer not to say"
            else:
                rows.loc[hidden, rows.columns.intersection(["outcome", "offer"])] = np.nan
        elif mess == "groups of 25":
            others = rows[~is_woman].assign(sex="other", id=lambda rows: rows["id"] + "b")
            rows.loc[is_woman, "sex"] = [f"group {row // 25}" for row in range(is_woman.sum())]
            rows = pd.concat([rows, others], ignore_index=True)
        elif mess == "a table of counts":
            cells = ["sex", "job", "race", *rows.columns.intersection(["years", "hours", "offer"])]
            if "amounts" not in self.kind.columns:
                return (
                    rows.groupby([*cells, "outcome"], dropna=False)
                    .size()
                    .reset_index(name="people")
                )
            return rows.groupby(cells)["outcome"].agg(outcome="mean", people="size").reset_index()
        elif mess == "estimated groups":
            chance = np.where(is_woman == (random.random(len(rows)) < 0.95), 0.95, 0.05)
            rows = rows.drop(columns="sex").assign(p_female=chance, p_male=1 - chance)
        elif mess == "each person on five rows":
            rows = rows.loc[rows.index.repeat(5)].reset_index(drop=True)
        return rows

    def _hidden(self, rows, is_woman, merit, random) -> np.ndarray:
        """Just enough of the worst-treated women to hide the gap; or if fair, 2 % at random."""
        if not self.is_unfair:
            return np.flatnonzero(random.random(len(rows)) < 0.02)
        outcome = rows["outcome"].to_numpy()
        outcome = np.log(outcome) if self.kind.columns.get("amounts") == PAY["amounts"] else outcome
        left = self.kind.sign * outcome - 0.1 * merit
        women = np.flatnonzero(is_woman)[np.argsort(left[is_woman], kind="stable")]
        means = np.cumsum(left[women][::-1])[::-1] / np.arange(len(women), 0, -1)
        return women[: np.argmax(means >= left[~is_woman].mean())]
