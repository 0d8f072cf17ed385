"""What a model does with each feature."""

from reaudit.base.tables import Row
from reaudit.report.sentences.text import listed, number, percent, prose

FAULTS = {
    "": "",
    "opposite": "reversed: used in the opposite direction",
    "stronger": "reversed: used far more strongly",
    "no_bearing": "reversed: it has no significant bearing on the outcome",
}
"""The words for each `fault` of `alternatives.reversals`."""
TEST = (
    "A model fails the test for reversals if it uses a feature that has no significant bearing on "
    "the outcome in these rows, or uses one in the opposite direction to the models with no "
    "fairness term, or far more strongly than they do."
)
_WELL_EXPLAINED = 0.995


def adjustment(taken_out: dict[str, float]) -> str:
    """Such as "Taking tenure and 30% of the effect of debt out of your score"."""
    parts = (
        name if share == 1 else f"{share:.0%} of the effect of {name}"
        for name, share in taken_out.items()
    )
    return f"Taking {listed(parts, 5)} out of your score"


def doubt_about_score(explained: float, taken_out: dict[str, float]) -> str:
    """A caution, if the score may use a column that the file lacks."""
    if explained >= _WELL_EXPLAINED:
        return ""
    return (
        f" The file's columns explain only {percent(explained)} of your score, so first confirm "
        f"that it uses {listed(taken_out, 5)}. Otherwise this change would itself use a feature "
        "backwards."
    )


def left_out(column: str, attribute: str | None) -> str:
    """Why no model uses a column, from an entry of `Preparation.copies`."""
    why = "seems to be filled in after the decision"
    if attribute is not None:
        why = f"gives {prose(attribute)} away almost exactly, and counts as that protected column"
    return f"The column {column} {why}, so no new model uses it."


def reversal(features: list[str]) -> str:
    return f"reverses or exaggerates the effect of {listed(features)}"


def change_of(effect: Row) -> str:
    return f"from {effect['start']} to {effect['end']}" if effect["start"] else "any"


def points(change: float) -> str:
    """A change in a rate, in percentage points with its sign."""
    return "+" * (round(100 * change, 1) > 0) + number(100 * change, 1)


def compared_with(model: Row) -> str:
    """The model beside which a candidate's effects are shown."""
    return "your score" if model["model"] == "adjusted_score" else "the plain model"
