"""A classifier that sees the rows only through a representation."""

from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import ridge_on

UNCONSTRAINED = ("original", "original_p", "ae", "ae_p")
"""The representations with no fairness term. The others aim at demographic parity."""


def fit_on_representation(representation: Fitted, rows: Rows, c: float) -> Fitted:
    """Ridge logistic regression. It takes the representation's name, access and flaw."""
    return Fitted(
        representation.method,
        representation.setting,
        representation.access,
        ridge_on(representation, rows, c),
        flaw=representation.flaw,
        form="ridge",
        base=representation,
        criterion="" if representation.method in UNCONSTRAINED else "demographic_parity",
    )
