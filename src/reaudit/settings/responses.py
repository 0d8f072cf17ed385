"""responses.yaml: what the committee decided about its findings."""

from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, FiniteFloat, StringConstraints, model_validator

from reaudit.base.errors import InputError
from reaudit.base.matching import name_key
from reaudit.base.metrics import GAPS
from reaudit.settings.loading import read_yaml, validated
from reaudit.settings.section import Section

MAX_RESPONSES = 1000
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Response(Section):
    attribute: Text
    group: Text
    response: Annotated[Literal["accepted", "remediating"], _ANY_CASE]
    reason: Text
    owner: Text
    until: Text
    """The last snapshot that it holds for."""
    subject: Text | None = None
    metric: Text | None = None
    stratum: Text | None = None
    """Each of these three narrows it to some of the group's findings."""
    down_to: FiniteFloat | None = None
    """An acceptance ends once the ratio, or the gap that `metric` names, is worse than this."""

    @model_validator(mode="after")
    def _has_a_possible_bound(self) -> Self:
        is_gap = name_key(self.metric or "").replace(" ", "_") in GAPS
        if self.down_to is not None and (self.down_to == 0 or (self.down_to < 0 and not is_gap)):
            raise ValueError(
                "down_to must be greater than 0 for a ratio. To bound a gap, give a figure other "
                f"than 0, and name its metric: {' or '.join(GAPS)}"
            )
        return self


class _File(Section):
    version: int = Field(1, ge=1, le=1)
    responses: list[Response] = Field([], max_length=MAX_RESPONSES)


def load_responses(path: Path) -> list[Response]:
    """A bare list is format 1. A later format would be a section with a `version`."""
    if not path.exists():
        if (misnamed := path.with_suffix(".yml")).exists():
            raise InputError(f"{misnamed.name} is not read. Rename it to {path.name}.")
        return []
    values = read_yaml(path) or []
    if isinstance(values, list):
        values = {"responses": values}
    elif not (isinstance(values, dict) and "responses" in values):
        raise InputError(
            f"{path.name} must be a list. Start each response with a dash, as in "
            "`- attribute: sex`, and indent its other lines."
        )
    return validated(_File, values, source=path.name).responses


def as_yaml(responses: list[Response]) -> str:
    return yaml.safe_dump([response.model_dump(exclude_none=True) for response in responses])
