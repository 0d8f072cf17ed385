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
    """Gaps to close, one curve each: demographic_parity, equal_opportunity, equalised_odds."""
    hidden: list[Annotated[int, Field(ge=0, le=1024)]] = Field([0, 16], min_length=1)
    """ReLU units in the hidden layer, one network each. 0 is a linear model."""
    steps: PositiveInt = 500
    """Steps of Adam."""
    batch: int = Field(1024, ge=16)
    """Rows in each step."""
    learning_rate: PositiveFloat = 0.03
    """Adam's first step size. It falls to 0 along a cosine."""


class Kde(Penalised):
    bandwidth: Literal["auto"] | PositiveFloat = "auto"
    """Width of the kernel on the score, or auto for the width of least squared error."""
    delta: PositiveFloat = 1.0
    """The Huber penalty is quadratic in gaps up to this size, and linear beyond."""


class MutualInformation(Penalised):
    enabled: bool = False
    """Switched off, the method writes an empty result."""
    lambdas: list[Lambda] = Field([0.3, 0.5, 0.7, 0.8, 0.9], min_length=1, max_length=64)
    """Weights of the fairness penalty, from 0 (none) to 1. Each gives one model."""
    learning_rate: PositiveFloat = 0.01
    """Adam's first step size. Larger steps outrun the discriminator."""
    hidden: list[Annotated[int, Field(ge=0, le=1024)]] = Field([16], min_length=1)
    """ReLU units in the hidden layer, one network each. 0 is a linear model."""


class KdeTrees(Method):
    criteria: list[Criterion] = []
    """Gaps to close, one curve each. Default: measure.criterion."""
    others: Literal["hold", "close"] = "hold"
    """The other protected columns' gaps: hold them where they are, or close them too."""
    points: int = Field(16, ge=1, le=100)
    """Models on each curve, from nearly unconstrained to the fairest."""
    rounds: int = Field(160, ge=10, le=2000)
    """Rounds of boosting under the penalty, after those of the plain trees."""
    bandwidth: PositiveFloat = 0.75
    """Width of the kernel, in log-odds. Only people about this near the cut are moved."""


class Boosted(Method):
    trees: int = Field(100, ge=1, le=2000)
    """Rounds of boosting."""
    kde_trees: KdeTrees = KdeTrees()
    """Blind trees, boosted further under the KDE penalty."""
    points: int = Field(10, ge=1, le=100)
    """Points on each curve of the plug-in rule. Group thresholds get half as many."""
    drop_proxies: NonNegativeInt = 2
    """Also refit without the strongest proxy, the two strongest, and so on up to this many."""
    folds: int = Field(3, ge=0, le=10)
    """Folds that let training rows help to set the rules. With 0, validation rows alone do."""
    kde_head: bool = True
    """Also train KDE classifiers on the trees' out-of-fold scores. Needs folds."""

    @field_validator("folds")
    @classmethod
    def _leaves_rows_to_train_on(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("give 0, or at least 2")
        return folds


class TrainFair(Section):
    kde: Kde = Kde()
    """The KDE classifier of Cho, Hwang and Suh (2020)."""
    mutual_information: MutualInformation = MutualInformation()
    """Its baseline: a classifier trained against a discriminator of the group."""
    boosted: Boosted = Boosted()
    """Boosted trees, and the fair rules built on them."""


class MeasureSettings(Section):
    criterion: Criterion = "demographic_parity"
    """The gap to close: demographic_parity, equal_opportunity or equalised_odds."""
    max_gap: PositiveFloat | None = None
    """The goal: that gap (DDP, its like among favourable labels, or DEO) is at most this."""
    min_impact_ratio: Share | None = None
    """The goal: lowest group rate over highest is at least this. With no goal, policy.floor."""
    accuracy_to_spare: float = Field(0.03, ge=0, le=1)
    """How much accuracy a fairer model may give up against the baseline."""
    auc_to_spare: float | None = Field(None, ge=0, le=0.5)
    """How much AUC it may give up, where the baseline has a score. Default: no limit."""
    monotone: dict[Name, Literal["higher", "lower"]] = {}
    """Features that may count one way only, with the good way, as in {debt: lower}."""
    access: list[Access] = Field(["blind", "inferred"], min_length=1)
    """Kinds of model that may be recommended: blind, inferred, aware. `init` writes [blind]."""
    approval_rate: Share | None = None
    """The share that every model favours. Default: the deployed decision's, else a cut at 0.5."""
    champion: str | None = None
    """The folder of an exported model, inside the project, to score on each snapshot."""

    @model_validator(mode="after")
    def _has_a_cap_for_error_rates(self) -> Self:
        if self.criterion != "demographic_parity" and self.max_gap is None:
            raise ValueError(f"criterion {self.criterion} needs max_gap, such as 0.05")
        return self
