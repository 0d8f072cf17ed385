"""What all sections of params.yaml share."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, AliasGenerator, BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(gt=0, lt=1)]
Access = Literal["blind", "inferred", "aware"]

FORMER_KEYS = {
    "max_categories": "most_categories",
    "max_gap": "most_gap",
    "max_rows": "most_rows",
    "min_drift": "least_drift",
    "min_group_rows": "least_group_rows",
    "min_group_size": "least_group_size",
    "min_impact_ratio": "least_impact_ratio",
    "min_rows": "least_rows",
}
"""What released versions called these keys. Both names are read for good."""


def _spellings(key: str) -> str | AliasChoices:
    return AliasChoices(key, FORMER_KEYS[key]) if key in FORMER_KEYS else key


def _builtin(value: Any) -> Any:
    """NumPy's and pandas' numbers and arrays as Python's own."""
    if isinstance(value, dict):
        return {key: _builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_builtin(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


class Section(BaseModel):
    """A checked block of params. The docstring under a field is its comment in params.yaml."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        alias_generator=AliasGenerator(validation_alias=_spellings),
    )

    @model_validator(mode="before")
    @classmethod
    def _takes_numpy_values(cls, values: object) -> object:
        return _builtin(values)

    @model_validator(mode="before")
    @classmethod
    def _has_one_value_for_both_names(cls, values: object) -> object:
        """`init` writes every default, so a key set under its other name must win over that."""
        if not isinstance(values, dict):
            return values
        kept = dict(values)
        for key, former in FORMER_KEYS.items():
            if key in cls.model_fields and key in kept and former in kept:
                default = str(cls.model_fields[key].default)
                if str(kept[former]) in (default, str(kept[key])):
                    del kept[former]
                elif str(kept[key]) == default:
                    del kept[key]
                else:
                    raise ValueError(f"{key} and {former} are one setting, with two values here")
        return kept


class Method(Section):
    enabled: bool = True
    """Whether to run this method."""
