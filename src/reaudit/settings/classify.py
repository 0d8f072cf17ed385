"""The classifiers, and the search among them."""

from pydantic import Field

from reaudit.settings.section import Method, Section


class Classify(Section):
    c: float = Field(1.0, gt=0)
    """Inverse strength of the ridge penalty."""


class TrainFair(Section):
    kde: Method = Method()
    mutual_information: Method = Method(enabled=False)
    boosted: Method = Method()


class Measure(Section):
    champion: str | None = None
    """The folder of an exported model, inside the project, to score on each snapshot."""
