"""What all sections of params.yaml share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(gt=0, lt=1)]
Access = Literal["blind", "inferred", "aware"]


class Section(BaseModel):
    """A checked block of params. The docstring under a field is its comment in params.yaml."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


class Method(Section):
    enabled: bool = True
    """Switched off, the method writes an empty result."""
