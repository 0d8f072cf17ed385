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


def _shared(people, random):
    """White people have names that are over 5% Black 2.5 times as often as they do nationally."""
    return {"White": np.where(people["Black"] > 0.05 * people.sum(axis=1), 2.5, 1)}


def _local(people, random):
    """Each name has its own popularity here, and both races favour the names that they share."""
    black, white = ((people[race] / people.sum(axis=1)).to_numpy() for race in ("Black", "White"))
    popularity = random.lognormal(0, 0.5, (3, len(people)))
    return {
        "White": popularity[0] * (0.4 + 4 * np.minimum(black, 0.3)),
        "Black": popularity[0] ** 0.5 * popularity[1] ** 0.5 * (1 + 0.5 * white),
        "Hispanic": popularity[2],
    }


DISTORTIONS = {"national": lambda people, random: {}, "shared": _shared, "local": _local}


@cache
def _cumulative(clue, region, names, unlisted):
    people = table(clue)
    if clue == "zip":
        people = people[people.index.str.startswith(region)]
        return people.index, people.to_numpy(float).cumsum(axis=0)
    factors = DISTORTIONS[names](people, np.random.default_rng(0))
    weights = people.assign(**{race: people[race] * by for race, by in factors.items()})
    weights = weights.to_numpy(float, copy=True)
    weights[-1] *= unlisted
    return people.index, weights.cumsum(axis=0)


def mix_of(region, black=None):
    """The races' shares of a region's adults, with the Black share set to `black` if given."""
    mix = _cumulative("zip", region, "", 0)[1][-1].copy()
    mix[1] = mix[1] if black is None else (mix.sum() - mix[1]) * black / (1 - black)
    return mix / mix.sum()


def residents(
    rows, random, *, mix=NATIONAL, region="", names="national", unlisted=1.0, typos=0.0, moved=0.0
):
    """People with their true `race`, and the `black_share` of the area where they live.

    `region` is the ZIP codes' first digits, `names` is one of DISTORTIONS, and `unlisted` scales
    the share of rare names. The share `moved` live anywhere in the region, whatever their race.
    """
    race = random.choice(len(RACES), rows, p=mix)
    frame = pd.DataFrame({"race": np.array(list(RACES))[race]})
    for clue in FILES:
        is_zip = clue == "zip"
        keys, cumulative = _cumulative(
            clue, *((region, "", 0) if is_zip else ("", names, unlisted))
        )
        drawn = np.zeros(rows, int)
        for index, column in enumerate(cumulative.T):
            own = race == index
            drawn[own] = np.searchsorted(column, random.random(own.sum()) * column[-1], "right")
        if not is_zip:
            drawn[random.random(rows) < typos] = -1
        elif moved:
            drawn = np.where(random.random(rows) < moved, random.permutation(drawn), drawn)
        frame[clue] = keys[drawn]
    adults = np.diff(cumulative, axis=0, prepend=0)[drawn]
    return frame.assign(black_share=adults[:, 1] / adults.sum(axis=1))


def applicants(rows, ratio, seed, *, rate=0.75, place=0.0, redlined=0.0, **people):
    """Black people are approved at `ratio` times everyone else's `rate`.

    `place` is taken off the chance of anyone in a wholly Black ZIP area, and in proportion
    elsewhere. `redlined` is taken off in every area that is over 40% Black.
    """
    random = np.random.default_rng(seed)
    frame = residents(rows, random, **people)
    black_share = frame.pop("black_share")
    frame["chance"] = rate * np.where(frame["race"] == "Black", ratio, 1)
    frame["chance"] -= place * black_share + redlined * (black_share > 0.4)
    return frame.assign(approved=(random.random(rows) < frame["chance"]).astype(int))


def inferring(*clues, **more):
    infer = {clue: clue for clue in clues or FILES}
    race = {"reference": "White", "infer": infer}
    return {"decision": DECISION, "protected": {"race": race}} | more


def loans(rows, seed, *, surcharge=0.0, place=0.2, **people):
    """A lender with hard, race-blind approval rules, whose rates follow tiers of credit score.

    Black people and people in Black areas have lower scores. Rates are `place` points higher in a
    wholly Black area, and Black people pay `surcharge` more.
    """
    random = np.random.default_rng(seed)
    frame = residents(rows, random, **people)
    is_black, black_share = frame["race"] == "Black", frame.pop("black_share")
    score = random.normal(705 - 35 * is_black - 25 * black_share, 55).round()
    debt = random.normal(33 + 2 * is_black, 8).round()
    is_approved = (score >= 620) & ((debt <= 43) | (score >= 760))
    rate = 9 - np.digitize(score, [660, 700, 760]) + surcharge * is_black + place * black_share
    rate = (rate + random.normal(0, 0.5, rows)).round(2).where(is_approved)
    return frame.assign(score=score, debt=debt, approved=is_approved.astype(int), rate=rate)


PRICED = {
    "amounts": {"rate": {"better": "lower", "tolerance": 0.05}},
    "controls": ["score", "debt"],
}
