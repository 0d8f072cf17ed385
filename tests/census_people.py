"""Made-up applicants whose names and ZIP codes are drawn, given their race, from Census tables."""

from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

RACES = {
    "White": ("pctwhite", "NH_White_alone"),
    "Black": ("pctblack", "NH_Black_alone"),
    "Hispanic": ("pcthispanic", "Hispanic_Total"),
    "Asian or Pacific Islander": ("pctapi", "NH_API_alone"),
    "American Indian or Alaska Native": ("pctaian", "NH_AIAN_alone"),
    "Two or more": ("pct2prace", "NH_Mult_Total"),
}
NATIONAL = np.array([0.62, 0.12, 0.16, 0.06, 0.01, 0.03])
FILES = {"surname": "surnames_2010", "first_name": "first_names_2020", "zip": "zcta_adults_2020"}
UNLISTED = "QZXQZX"
DECISION = {"name": "approved", "favourable": ["1"], "words": "approved"}


@cache
def table(clue):
    """People by race, read apart from the product's own reader."""
    path = files("reaudit.reading") / "census" / f"{FILES[clue]}.csv.gz"
    rows = pd.read_csv(path, dtype={"name": str, "ZCTA5": str}, keep_default_na=False, index_col=0)
    if clue == "zip":
        return rows[[adults for _, adults in RACES.values()]].set_axis(list(RACES), axis=1)
    people = rows[[share for share, _ in RACES.values()]].mul(rows["count"] / 100, axis=0)
    return people.set_axis(list(RACES), axis=1).rename(index={"ALL OTHER NAMES": UNLISTED})


def applicants(
    rows, ratio, seed, *, rate=0.75, mix=NATIONAL, region="", unlisted=1.0, typos=0.0, place=0.0
):
    """Black people are approved at `ratio` times everyone else's `rate`.

    `region` is the ZIP codes' first digits, and `unlisted` scales the share of rare names. `place`
    is taken off the chance of anyone in a wholly Black ZIP area, and in proportion elsewhere.
    """
    random = np.random.default_rng(seed)
    race = random.choice(len(RACES), rows, p=mix)
    frame = pd.DataFrame({"race": np.array(list(RACES))[race]})
    for clue in FILES:
        people = table(clue)
        if clue == "zip":
            people = people[people.index.str.startswith(region)]
        weights = people.to_numpy(float, copy=True)
        weights[-1] *= 1 if clue == "zip" else unlisted
        cumulative, drawn = weights.cumsum(axis=0), np.zeros(rows, int)
        for index, column in enumerate(cumulative.T):
            own = race == index
            drawn[own] = np.searchsorted(column, random.random(own.sum()) * column[-1], "right")
        if clue != "zip":
            drawn[random.random(rows) < typos] = -1
        frame[clue] = people.index[drawn]
    black_share = weights[drawn, 1] / weights[drawn].sum(axis=1)
    frame["chance"] = rate * np.where(race == 1, ratio, 1) - place * black_share
    return frame.assign(approved=(random.random(rows) < frame["chance"]).astype(int))


def inferring(*clues, **more):
    infer = {clue: clue for clue in clues or FILES}
    race = {"reference": "White", "infer": infer}
    return {"decision": DECISION, "protected": {"race": race}} | more
