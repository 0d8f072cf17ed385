"""Applicants whose groups differ on the controls, decided by rules that never see the group."""

import numpy as np
import pandas as pd
from scipy.special import expit

COLUMNS = {
    "decision": {"name": "approved", "favourable": [1], "words": "approved"},
    "amounts": {"rate": {"better": "lower", "tolerance": 0}},
    "protected": {"group": {"reference": "A"}},
    "controls": ["debt", "score", "ltv"],
    "id": "id",
}


def _standard(rows):
    return (rows["debt"] - 35) / 7, (rows["score"] - 713) / 47, (rows["ltv"] - 79) / 10


def hard_limits(rows):
    """The chance of approval, and the expected rate."""
    limits = [rows["debt"] < 45, rows["score"] > 640, rows["ltv"] < 97]
    return np.where(np.all(limits, axis=0), 0.95, 0.03), 7 - 0.5 * np.sum(limits, axis=0)


def interactions(rows):
    debt, score, ltv = _standard(rows)
    risk = np.maximum(debt, 0) * np.maximum(-score, 0) + np.maximum(debt, 0) * np.maximum(ltv, 0)
    return expit(2.5 - 2 * risk), 5 + 0.3 * risk


def smooth(rows):
    debt, score, ltv = _standard(rows)
    risk = 0.4 * debt**2 - np.tanh(score) + 0.3 * np.exp(ltv / 2)
    return expit(2.5 - risk), 5 + 0.3 * risk


def linear(rows):
    debt, score, ltv = _standard(rows)
    risk = 0.8 * debt - score + 0.5 * ltv
    return expit(2 - risk), 5 + 0.3 * risk


RULES = [hard_limits, interactions, smooth, linear]


def applicants(rows, seed, rule=hard_limits, *, gap=0.0, surcharge=0.0):
    """A fifth are in B. `gap` is taken off their approval rate, by refusing some at random."""
    random = np.random.default_rng(seed)
    is_b = random.random(rows) < 0.2
    frame = pd.DataFrame(
        {
            "id": [f"file-{seed}-{row}" for row in range(rows)],
            "group": np.where(is_b, "B", "A"),
            "debt": random.normal(np.where(is_b, 39, 34), np.where(is_b, 11, 6)).round(1),
            "score": random.normal(np.where(is_b, 685, 720), 45).round(),
            "ltv": random.normal(np.where(is_b, 83, 78), 10).round(1),
        }
    )
    chance, rate = map(np.asarray, rule(frame))
    is_wronged = is_b & (random.random(rows) < gap / chance[is_b].mean())
    return frame.assign(
        chance=chance,
        approved=((random.random(rows) < chance) & ~is_wronged).astype(int),
        rate=(rate + surcharge * is_b + random.normal(0, 0.3, rows)).round(3),
    )
