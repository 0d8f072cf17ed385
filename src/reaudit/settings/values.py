"""Types for params that quote the user's own column names and cell values."""

from typing import Annotated

from pydantic import BeforeValidator, StringConstraints


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, bool) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Name = Annotated[str, StringConstraints(min_length=1)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
Value = Annotated[str, BeforeValidator(_as_text)]
Values = Annotated[list[Value], BeforeValidator(_as_list)]
Numbers = Annotated[list[float], BeforeValidator(_as_list)]
