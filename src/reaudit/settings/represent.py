"""The representations, and the papers' experiments on them."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from reaudit.settings.section import Method, Section


class Autoencoder(Method):
    dimensions: PositiveInt = 20
    """The representation has at most this many columns."""
    layers: int = Field(1, ge=1, le=5)
    """Layers of the encoder. One is linear; more have ReLU between them."""
    steps: PositiveInt = 2000
    """Training steps, where there is no closed form."""


class Nrl(Autoencoder):
    alpha: float = Field(10.0, ge=0)
    """Weight of the critic's value against the reconstruction error."""
    solver: Literal["closed_form", "adversarial"] = "closed_form"
    """closed_form (fast, one layer only) or adversarial (the paper's Algorithm 1)."""
    access: Literal["blind", "aware"] = "blind"
    """blind, or aware to give the encoder the protected columns as the paper does."""

    @model_validator(mode="after")
    def _has_a_solver(self) -> Self:
        if self.layers > 1 and self.solver == "closed_form":
            raise ValueError("more than one layer needs solver: adversarial")
        return self


class Lfr(Method):
    prototypes: int = Field(10, ge=2, le=200)
    """How many prototypes each person is described by."""
    reconstruction_weight: float = Field(0.01, ge=0)
    """Ax: weight of the mean squared error, where the labels' cross-entropy weighs 1."""
    fairness_weight: float = Field(0.5, ge=0)
    """Az: weight of the gap between the groups' mean memberships."""
    steps: int = Field(250, ge=10)
    """Training steps."""
    access: Literal["blind", "aware"] = "blind"
    """blind, or aware to give it the protected columns."""


class Leace(Method):
    access: Literal["blind", "aware"] = "blind"
    """blind, or aware to give it the protected columns."""


class Sealed(Method):
    cells: int = Field(4, ge=2, le=64)
    """How many cells people are sorted into. More keep more detail, and loosen the certificate."""
    fairness_weight: float = Field(0.6, ge=0)
    """Weight of the distance between the groups, where accuracy weighs 1."""
    steps: int = Field(600, ge=10)
    """Training steps."""


class Represent(Section):
    ae: Autoencoder = Autoencoder()
    """Plain autoencoders, with the protected columns (ae) and without (ae_p)."""
    lfr: Lfr = Lfr()
    """Learning fair representations (Zemel et al., 2013). Needs labels."""
    nrl: Nrl = Nrl()
    """An autoencoder trained against a linear critic (Feng et al., 2019)."""
    leace: Leace = Leace()
    """The least change that defeats every linear probe (Belrose et al., 2023)."""
    sealed: Sealed = Sealed()
    """A few cells, with a certified bound on the gap of any model that uses them."""


class Probe(Section):
    max_rows: int = Field(8000, ge=100)
    """A probe learns from a seeded sample of at most this many rows."""
    transport_rows: int = Field(500, ge=20, le=5000)
    """W1 compares seeded samples of at most this many rows a side."""
    enough_parity: float = Field(1.1, ge=1)
    """Dropping the protected columns counts as enough up to this score parity."""


class Study(Section):
    review_rows: int = Field(200, ge=0)
    """Length of the list of people to review, in data/work/study/review.csv. 0 writes none."""
    flipping: bool = False
    """Turn some favourable labels unfavourable, and see which scores find them."""
    sweeps: bool = False
    """Vary NRL's dimensions and alpha, and the classifier's c."""
    paper_protocol: bool = False
    """Also compare methods as Feng et al. do: aware, fitted on all rows, over repeated splits."""
    repeats: int = Field(3, ge=1)
    """Fits of each method under that protocol. Each is scored on five splits."""
