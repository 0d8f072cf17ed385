"""The classifiers, and the search among them."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from reaudit.settings.section import Access, Method, Section, Share
from reaudit.settings.values import Name

Criterion = Annotated[
    Literal["demographic_parity", "equal_opportunity", "equalised_odds"],
    BeforeValidator(lambda name: "equalised_odds" if name == "equalized_odds" else name),
]
Lambda = Annotated[float, Field(ge=0, le=1)]


class Classify(Section):
    c: float = Field(1.0, gt=0)
    """Inverse strength of the ridge penalty."""


class Penalised(Method):
    """Networks that minimise (1 − λ) × cross-entropy + λ × a fairness penalty."""

    lambdas: list[Lambda] = Field([0, 0.5, 0.8, 0.9, 0.95, 0.98], min_length=1, max_length=64)
    """Weights of the fairness penalty, from 0 (none) to 1. Each gives one model."""
    criteria: list[Criterion] = Field(["demographic_parity", "equalised_odds"], min_length=1)
    """The criteria to train for: demographic_parity, equal_opportunity or equalised_odds."""
    hidden: list[Annotated[int, Field(ge=0, le=1024)]] = Field([0, 16], min_length=1)
    """The sizes of hidden layer to try. 0 gives a linear model."""
    steps: PositiveInt = 500
    """The number of training steps."""
    batch: int = Field(1024, ge=16)
    """The number of rows in each training batch."""
    learning_rate: PositiveFloat = 0.03
    """Adam's initial learning rate, which decays to 0 on a cosine schedule."""


class Kde(Penalised):
    bandwidth: Literal["auto"] | PositiveFloat = "auto"
    """The kernel's bandwidth on the score, or auto for Silverman's rule."""
    delta: PositiveFloat = 1.0
    """The Huber penalty is quadratic in gaps up to this size, and linear beyond."""


class MutualInformation(Penalised):
    enabled: bool = False
    """Whether to run this method."""
    lambdas: list[Lambda] = Field([0.3, 0.5, 0.7, 0.8, 0.9], min_length=1, max_length=64)
    """Weights of the fairness penalty, from 0 (none) to 1. Each gives one model."""
    learning_rate: PositiveFloat = 0.01
    """Adam's initial learning rate. If it is too high, the discriminator cannot keep up."""
    hidden: list[Annotated[int, Field(ge=0, le=1024)]] = Field([16], min_length=1)
    """The sizes of hidden layer to try. 0 gives a linear model."""


class KdeTrees(Method):
    criteria: list[Criterion] = []
    """The criteria to train for. Default: measure.criterion."""
    others: Literal["hold", "close"] = "hold"
    """Whether to hold the other protected columns' gaps constant or close them: hold or close."""
    points: int = Field(16, ge=1, le=100)
    """The number of candidates for each criterion, from nearly unconstrained to the fairest."""
    limited_points: int = Field(24, ge=0, le=100)
    """The same for kde_trees_limited, the variant that reverses no feature. 0 switches it off."""
    rounds: int = Field(160, ge=10, le=2000)
    """The number of additional boosting rounds with the fairness penalty."""
    bandwidth: PositiveFloat = 0.75
    """The kernel's bandwidth, in log-odds. Only scores about this close to the cut-off move."""


class Boosted(Method):
    trees: int = Field(100, ge=1, le=2000)
    """The number of boosting rounds."""
    kde_trees: KdeTrees = KdeTrees()
    """Trees that do not use the protected column, trained further with the KDE penalty."""
    points: int = Field(10, ge=1, le=100)
    """The number of plug_in candidates for each criterion. group_thresholds gets half as many."""
    drop_proxies: NonNegativeInt = 2
    """Also refit without the strongest proxy, the two strongest, and so on up to this many."""
    folds: int = Field(3, ge=0, le=10)
    """Cross-validation folds for tuning the fair rules. With 0, only validation rows are used."""
    kde_head: bool = True
    """Also train KDE classifiers on the trees' out-of-fold scores. Needs folds."""

    @field_validator("folds")
    @classmethod
    def _leaves_rows_to_train_on(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("give 0, or at least 2")
        return folds


class AdjustedScore(Method):
    features: list[Name] | None = None
    """The features whose effect may be taken out. Default: any that the score seems to use."""
    points: int = Field(16, ge=1, le=100)
    """The number of steps from the deployed score to its fairest adjustment."""


class TrainFair(Section):
    kde: Kde = Kde()
    """The KDE classifier of Cho, Hwang and Suh (2020)."""
    mutual_information: MutualInformation = MutualInformation()
    """A classifier trained against a discriminator that predicts the group."""
    boosted: Boosted = Boosted()
    """Gradient-boosted trees, and the fairer models derived from them."""
    adjusted_score: AdjustedScore = AdjustedScore()
    """Your deployed score, with part of some features' effect taken out."""


class MeasureSettings(Section):
    criterion: Criterion = "demographic_parity"
    """The gap to close: demographic_parity, equal_opportunity or equalised_odds."""
    max_gap: PositiveFloat | None = None
    """The largest gap on that criterion that a fairer model should have."""
    min_impact_ratio: Share | None = None
    """The goal for the lowest rate divided by the highest. With no goal, policy.floor applies."""
    accuracy_to_spare: float = Field(0.03, ge=0, le=1)
    """How much accuracy a fairer model may give up against the baseline."""
    auc_to_spare: float | None = Field(None, ge=0, le=0.5)
    """How much AUC a fairer model may give up, if the baseline has a score. Default: no limit."""
    monotone: dict[Name, Literal["higher", "lower"]] = {}
    """Monotonic constraints, each giving a feature's favourable direction, as in {debt: lower}."""
    access: list[Access] = Field(["blind"], min_length=1)
    """Kinds of model that may be recommended: blind, inferred or aware."""
    allow_reversed_features: bool = False
    """Whether a model that reverses or exaggerates a feature's effect may be recommended."""
    approval_rate: Share | None = None
    """The share that each model approves. Default: the decision's share, or a cut-off of 0.5."""
    champion: str | None = None
    """The folder of an exported model, inside the project, to score on each snapshot."""

    @model_validator(mode="after")
    def _has_a_cap_for_error_rates(self) -> Self:
        if self.criterion != "demographic_parity" and self.max_gap is None:
            raise ValueError(f"criterion {self.criterion} needs max_gap, such as 0.05")
        return self
