"""The representations, and the papers' experiments on them."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from reaudit.settings.section import Method, Section


class Autoencoder(Method):
    dimensions: PositiveInt = 20
    """The representation has at most this many columns."""
    layers: int = Field(1, ge=1, le=5)
    """The number of encoder layers. A single layer is linear."""
    steps: PositiveInt = 2000
    """The number of training steps, if there is no closed-form solution."""


class Nrl(Autoencoder):
    alpha: float = Field(10.0, ge=0)
    """The weight of the fairness term, relative to the reconstruction error."""
    solver: Literal["closed_form", "adversarial"] = "closed_form"
    """closed_form (fast, one layer only) or adversarial (the paper's Algorithm 1)."""
    access: Literal["blind", "aware"] = "blind"
    """Whether the protected columns are inputs (aware) or not (blind)."""

    @model_validator(mode="after")
    def _has_a_solver(self) -> Self:
        if self.layers > 1 and self.solver == "closed_form":
            raise ValueError("more than one layer needs solver: adversarial")
        return self


class Lfr(Method):
    prototypes: int = Field(10, ge=2, le=200)
    """How many prototypes each person is described by."""
    reconstruction_weight: float = Field(0.01, ge=0)
    """The weight of the reconstruction error, relative to the prediction loss (the paper's Ax)."""
    fairness_weight: float = Field(0.5, ge=0)
    """The weight of the fairness term (the paper's Az)."""
    steps: int = Field(250, ge=10)
    """The number of training steps."""
    access: Literal["blind", "aware"] = "blind"
    """Whether the protected columns are inputs (aware) or not (blind)."""


class Leace(Method):
    access: Literal["blind", "aware"] = "blind"
    """Whether the protected columns are inputs (aware) or not (blind)."""


class Sealed(Method):
    cells: int = Field(4, ge=2, le=64)
    """The number of cells. More cells keep more detail, but loosen the certified bound."""
    fairness_weight: float = Field(0.6, ge=0)
    """The weight of the fairness term, relative to the prediction loss."""
    steps: int = Field(600, ge=10)
    """The number of training steps."""


class Represent(Section):
    ae: Autoencoder = Autoencoder()
    """Plain autoencoders, with the protected columns (ae) and without (ae_p)."""
    lfr: Lfr = Lfr()
    """Learning fair representations (Zemel et al., 2013). Needs labels."""
    nrl: Nrl = Nrl()
    """An autoencoder trained against a linear critic (Feng et al., 2019)."""
    leace: Leace = Leace()
    """Linear erasure, which gives all groups the same mean (Belrose et al., 2023)."""
    sealed: Sealed = Sealed()
    """Assigns people to a few cells, with a certified bound on the gap of any model using them."""


class Probe(Section):
    max_rows: int = Field(8000, ge=100)
    """A probe learns from a seeded sample of at most this many rows."""
    transport_rows: int = Field(500, ge=20, le=5000)
    """The Wasserstein distance uses samples of at most this many rows from each side."""
    enough_parity: float = Field(1.1, ge=1)
    """Dropping the protected columns is enough if the ratio of mean scores is at most this."""


class Study(Section):
    review_rows: int = Field(200, ge=0)
    """The number of people to list in data/work/study/review.csv. With 0, no list is written."""
    flipping: bool = False
    """Flip some favourable labels, and measure how well each score detects them."""
    sweeps: bool = False
    """Vary NRL's dimensions and alpha, and the classifier's c."""
    paper_protocol: bool = False
    """Also compare methods as the paper does, fitted on all rows with the protected columns."""
    repeats: int = Field(3, ge=1)
    """The number of fits of each method under paper_protocol. Each is scored on five splits."""
