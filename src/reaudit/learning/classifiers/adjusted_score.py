"""The user's own deployed score, with a share of some features' effects taken out.

The effects come from an additive model of the score, so its own model is not needed. Every share is
from 0 to 1, and the shares are chosen under the KDE penalty. The result is a points table to add to
the score. It is post-processing in the manner of Țifrea et al. (2024), who do not limit its sign.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from reaudit.base import rows as schema
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers import points
from reaudit.learning.classifiers.additive import Additive, fit_additive
from reaudit.learning.classifiers.corrections import Correction
from reaudit.learning.classifiers.floors import Floors
from reaudit.learning.classifiers.points import ScoreScale, Term
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.trees import Grower, Weights, predictor
from reaudit.learning.dataset import UNKNOWN, CannotApply
from reaudit.learning.fitted import Fitted
from reaudit.learning.groupings import EstimatedGrouping
from reaudit.settings.classify import AdjustedScore

METHOD = "adjusted_score"
STAND_IN = "stand_in"
"""The form of the fit that imitates the deployed score. It is for tests, and is no candidate."""
SPARSITY = 2.0
"""What taking a feature out costs, in log-likelihood. Noise alone then changes no share."""
_CHANGED, _CHANGED_ERRORS = 0.1, 4.0
"""An effect has changed if it differs by this share, and by this many standard errors."""
_DIGITS, _TREES, _WORTH_TREES = 4, 150, 0.9


def train(job: Job, settings: AdjustedScore) -> list[Fitted]:
    """The stand-in for the deployed score, and then the candidates."""
    applicants = job.applicants
    assert applicants is not None and job.preparation is not None
    is_listed = job.listed(settings.features, "train_fair.adjusted_score.features")
    if applicants.deployed_score is None or not job.approval_rate:
        raise CannotApply("it needs a deployed score, with a cut-off that some people pass")
    scale, margin, additive = max(_additive_fits(job), key=lambda fit: _explained(*fit[1:]))
    rows, terms = applicants.rows, dict(enumerate(additive.terms))
    stand_in = points.stored(scale, terms) | _residual_trees(job, margin, additive.residual)
    imitated = points.total_points(stand_in, rows.columns)
    facts = {"explained": max(1 - float((margin - imitated).var() / margin.var()), 0)}
    effects = np.column_stack([term(rows.columns[:, at]) for at, term in terms.items()])
    has_changed = _have_changed(effects * additive.is_certain, margin - imitated, applicants.frame)
    weights = stand_in | {"has_changed": has_changed}
    fits = [Fitted("deployed", "", "blind", weights, facts, form=STAND_IN)]

    is_date = np.isin(job.names, job.preparation.dates)
    is_free = is_listed & additive.is_certain & ~has_changed & ~is_date
    decimals = _DIGITS - 1 - int(np.floor(np.log10(margin.std())))
    for shares, cut in _shares(job, margin, effects * is_free, settings.points):
        taken = {at: share for at, share in enumerate(shares) if share}
        table = {at: _rounded(terms[at].scaled(-share), decimals) for at, share in taken.items()}
        fits.append(
            Fitted(
                METHOD,
                _setting({job.names[at]: share for at, share in taken.items()}),
                "blind",
                points.stored(scale, table) | {"shares": shares},
                facts,
                form="points",
                criterion=job.criterion,
                threshold=cut,
            )
        )
    return fits


def is_simpler(one: Fitted, other: Fitted) -> bool:
    """Whether `one` is an adjusted score, and `other` a new model or a more intricate change."""
    if not one.form == other.form == "points":
        return one.form == "points"
    ours, theirs = (
        np.select([s == 0, s == 1], [0, 1], 2)
        for s in (one.weights["shares"], other.weights["shares"])
    )
    return bool((theirs[ours > 0] > 0).all() and ours.sum() < theirs.sum())


def _additive_fits(job: Job) -> Iterator[tuple[ScoreScale, np.ndarray, Additive]]:
    """A fit on the score's own scale, and one in log-odds if the score could be a probability."""
    applicants = job.applicants
    assert applicants is not None and job.preparation is not None
    rows, score = applicants.rows, applicants.rows.deployed
    assert score is not None
    for in_log_odds in {False, bool(score.min() >= 0 and score.max() <= 1)}:
        scale = ScoreScale(applicants.score_sign, in_log_odds)
        additive = fit_additive(
            margin := scale.margin(score),
            rows.columns,
            rows.weight,
            categories=job.categories,
            controls=_groups(applicants),
            min_people=job.preparation.min_people,
        )
        yield scale, margin, additive


def _explained(margin: np.ndarray, additive: Additive) -> float:
    return 1 - float(additive.residual.var() / margin.var())


def _groups(applicants: Applicants) -> np.ndarray:
    """The protected columns, as controls.

    The score may use a column that the file lacks. Without the controls, a feature that shares only
    the group with that column would seem to be in the score, and taking it out would reverse it.
    """
    estimated = (g for g in applicants.groupings.values() if isinstance(g, EstimatedGrouping))
    return np.hstack([applicants.rows.protected, *(g.people.chance.T for g in estimated)])


def _have_changed(effects: np.ndarray, residual: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
    """Whether each feature's effect differs between snapshots, as after a change of scorecard.

    Taking out its average effect would reverse it in a snapshot whose score uses it less.
    """
    found = np.zeros(effects.shape[1], bool)
    months = frame.groupby(schema.SNAPSHOT).indices if schema.SNAPSHOT in frame else {}
    for rows in months.values():
        design = effects[rows] - effects[rows].mean(axis=0)
        inverse, own = np.linalg.pinv(design), residual[rows] - residual[rows].mean()
        slopes = inverse @ own
        errors = np.linalg.norm(inverse * (own - design @ slopes), axis=1)
        found |= np.abs(slopes) > np.maximum(_CHANGED, _CHANGED_ERRORS * errors)
    return found


def _residual_trees(job: Job, margin: np.ndarray, residual: np.ndarray) -> Weights:
    """Trees for how the score combines features, if held-out rows show that it does."""
    assert job.applicants is not None
    rows, grower = job.applicants.rows, Grower(_TREES, job.categories)
    if residual.var() < 1e-3 * margin.var():
        return {}
    held = np.random.default_rng(job.seed).random(len(rows)) < 0.2
    given = rows.columns[~held], residual[~held], rows.weight[~held]
    trees = grower.grow(*given, objective="regression", num_leaves=15)
    left = residual[held] - predictor(trees)(rows.columns[held])
    return trees if left.var() < _WORTH_TREES * residual[held].var() else {}


def _shares(
    job: Job, margin: np.ndarray, effects: np.ndarray, count: int
) -> list[tuple[np.ndarray, float]]:
    """Each candidate's shares and cut. Shares are whole or in tenths, to be easy to state."""
    applicants = job.applicants
    assert applicants is not None and applicants.deployed is not None and job.approval_rate
    is_known = applicants.outcome != UNKNOWN
    target = np.where(is_known, applicants.outcome, np.nan)
    if not is_known.any():
        target = expit(1.5 * (margin - margin.mean()) / margin.std())
    cost = SPARSITY / np.isfinite(target).sum()
    problem = Correction(
        margin,
        -effects,
        applicants.rows.weight,
        target,
        job.approval_rate,
        on_values=lambda shares: (cost * float(shares.sum()), np.full(len(shares), cost)),
        lowest=0,
        highest=1,
    )
    start = margin >= problem.cut(np.zeros(effects.shape[1]))
    floors = Floors.of(applicants, start, job.criterion, "hold", job.min_group_rows)
    path = problem.path(floors, count, between=False)
    rounded = dict.fromkeys(tuple(shares.round(digits)) for shares in path for digits in (0, 1))
    return [(shares, problem.cut(shares)) for shares in map(np.array, rounded) if shares.any()]


def _rounded(term: Term, decimals: int) -> Term:
    slopes = np.array([float(f"{slope:.{_DIGITS}g}") for slope in term.slopes])
    points, blank = term.points.round(decimals), round(term.blank, decimals)
    return replace(term, points=points, slopes=slopes, blank=blank)


def _setting(shares: dict[str, float]) -> str:
    largest_first = sorted(shares.items(), key=lambda pair: -pair[1])
    parts = (name if share == 1 else f"{share:.0%} of {name}" for name, share in largest_first)
    return f"without {', '.join(parts)}"
