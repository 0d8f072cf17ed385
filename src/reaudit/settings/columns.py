"""The role of each column."""

from itertools import pairwise
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from reaudit.base.matching import listing, match_key, name_key, suggestion
from reaudit.settings.dated import Changes, Dated
from reaudit.settings.section import Section
from reaudit.settings.values import Name, Names, Numbers, Value, Values

UNCONFIRMED = "CONFIRM"
"""What a draft holds where only the user can say."""
_COMPATIBLE_ROLES = [{"strata", "features"}, {"id", "ignore"}, {"weight", "ignore"}]


class OutcomeRule(Dated):
    ONE_OF: ClassVar[set[str]] = {"favourable", "unfavourable", "at_least", "below"}

    name: Name
    """The column."""
    favourable: Values | None = Field(None, min_length=1)
    """The values that are good for the person. Give this, at_least or below."""
    at_least: float | None = None
    """Numbers from this one up are favourable."""
    below: float | None = None
    """Numbers under this one are favourable."""
    unfavourable: Values | None = None
    """The other values. Needed only where there is more than one."""
    unknown: Values = []
    """Values that mean "not known yet", such as pending. Blank always does."""
    words: str | None = None
    """Your words for the favourable outcome, to follow "people were", such as approved."""
    changes: Changes = {}
    """The rule from a snapshot on, as in {2026-03: {at_least: 0.87}}."""

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if UNCONFIRMED in (self.name, *(self.favourable or [])):
            raise ValueError(
                f"this is still a draft. Replace {UNCONFIRMED} with the column of outcomes and "
                "the value that is good for the person, as in {name: hired, favourable: [yes]}"
            )
        if sum(rule is not None for rule in (self.favourable, self.at_least, self.below)) != 1:
            raise ValueError("give exactly one of favourable, at_least and below")
        if self.is_score and self.unfavourable is not None:
            raise ValueError("unfavourable goes with favourable, not with at_least or below")
        meanings: dict[str, str] = {}
        for meaning in ("favourable", "unfavourable", "unknown"):
            for value in getattr(self, meaning) or []:
                if (first := meanings.setdefault(match_key(value), meaning)) != meaning:
                    raise ValueError(f"{value!r} is listed as both {first} and {meaning}")
        return self

    @property
    def is_score(self) -> bool:
        return self.favourable is None

    @property
    def rule(self) -> str:
        """What counts as favourable, in words."""
        if self.favourable is not None:
            return f"{self.name} is {' or '.join(self.favourable)}"
        if self.at_least is not None:
            return f"{self.name} is at least {self.at_least:.15g}"
        return f"{self.name} is below {self.below:.15g}"

    @property
    def meaning(self) -> dict[str, Any]:
        """What tells this rule from another, as memory.json holds it."""
        if self.favourable is not None:
            return {"name": self.name, "favourable": sorted(map(match_key, self.favourable))}
        return self.model_dump(include={"name", "at_least", "below"}, exclude_none=True)


def is_same_rule(one: dict[str, Any] | None, other: dict[str, Any] | None) -> bool:
    """Of two `OutcomeRule.meaning`s. The case of a column's name does not count."""
    first, second = (rule and {**rule, "name": name_key(rule["name"])} for rule in (one, other))
    return first == second


class Protected(Section):
    reference: Value | None = None
    """The group others are compared with. Default: the assessable group with the highest rate."""
    bins: Numbers | None = Field(None, min_length=1)
    """Rising edges that cut a number into groups. Each edge starts a group."""
    continuous: bool = False
    """Hide the number itself from representations. The bins then serve the tables only."""
    merge: dict[Value, Values] = {}
    """Values to count as one group, as in {F: [female]}. Earlier months' names follow."""

    @model_validator(mode="after")
    def _merges_each_value_once(self) -> Self:
        if self.merge and self.bins:
            raise ValueError("give merge or bins, not both")
        for group, values in self.merge.items():
            for value in (group, *values):
                if (other := self.merged[match_key(value)]) != group:
                    raise ValueError(f"merge puts {value!r} in both {group!r} and {other!r}")
        key = match_key(self.reference or "")
        if match_key(into := self.merged.get(key, key)) != key:
            raise ValueError(f"reference {self.reference!r} is merged into {into!r}; name that")
        return self

    @property
    def merged(self) -> dict[str, str]:
        """The group of each value that `merge` names, by its `match_key`."""
        return {
            match_key(value): group
            for group, values in self.merge.items()
            for value in (group, *values)
        }

    @model_validator(mode="after")
    def _has_usable_bins(self) -> Self:
        if self.bins is None:
            if self.continuous:
                raise ValueError("continuous needs bins for the tables, such as bins: [25, 46]")
            return self
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("bins must rise, as in [25, 46]")
        names = self.bin_names
        if self.reference and match_key(self.reference) not in map(match_key, names):
            raise ValueError(f"reference {self.reference!r} is not one of {listing(names)}")
        return self

    @property
    def bin_names(self) -> list[str]:
        """The groups that the bins make, in rising order."""
        if not self.bins:
            return []
        between = [_span(low, high) for low, high in pairwise(self.bins)]
        return [f"under {self.bins[0]:.15g}", *between, f"{self.bins[-1]:.15g} and over"]


def _span(low: float, high: float) -> str:
    if low.is_integer() and high.is_integer() and high - low > 1:
        return f"{low:.15g} to {high - 1:.15g}"
    return f"{low:.15g} to under {high:.15g}"


class Columns(Section):
    label: OutcomeRule | None = None
    """The true outcome."""
    decision: OutcomeRule | None = None
    """The deployed decision or score."""
    protected: dict[Name, Protected] = Field(min_length=1)
    """The protected columns. All are measured; the first is mitigated."""
    intersections: list[list[str]] = []
    """Protected columns to measure jointly, such as [[race, sex]]."""
    strata: Names = []
    """Columns, such as job or product, within whose values ratios are also given."""
    weight: Name | None = None
    """A column of sample weights."""
    id: Name | None = None
    """A column that identifies the row. Needed to join late labels or decisions."""
    features: Names | None = None
    """What models may use. Default: every column with no other role."""
    ignore: Names = []
    """Columns to leave unread."""

    @field_validator("protected", mode="before")
    @classmethod
    def _allows_bare_names(cls, protected: object) -> object:
        if isinstance(protected, str):
            protected = [protected]
        if isinstance(protected, list) and all(isinstance(name, str) for name in protected):
            protected = dict.fromkeys(protected)
        if not isinstance(protected, dict):
            return protected
        if UNCONFIRMED in protected:
            raise ValueError(
                f"this is still a draft. Replace {UNCONFIRMED} with a column, like sex"
            )
        return {name: {} if given is None else given for name, given in protected.items()}

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if self.label is None and self.decision is None:
            raise ValueError("give a label, a decision or both")
        return self

    @model_validator(mode="after")
    def _gives_each_column_one_role(self) -> Self:
        seen: dict[str, str] = {}
        for role, name in self.roles:
            first = seen.get(name_key(name))
            if first == role != "ignore":
                raise ValueError(f"{name!r} is listed twice under {role}")
            if first not in (None, role) and {first, role} not in _COMPATIBLE_ROLES:
                raise ValueError(f"{name!r} is under both {first} and {role}; keep one of them")
            seen[name_key(name)] = role
        return self

    @model_validator(mode="after")
    def _intersects_protected_columns(self) -> Self:
        for names in self.intersections:
            if len(set(names)) < max(2, len(names)):
                raise ValueError("each of intersections needs two or more different columns")
            for name in names:
                self.require_protected(name, "intersections")
        return self

    def require_protected(self, name: str, key: str) -> None:
        if name not in self.protected:
            raise ValueError(
                f"{key} names {name!r}, but the protected columns are {listing(self.protected)}."
                + suggestion(name, self.protected)
            )

    @property
    def subject(self) -> str:
        """What findings are about: the deployed decision, or the label where there is none."""
        return "decision" if self.decision else "label"

    @property
    def outcomes(self) -> dict[str, OutcomeRule]:
        """The label and the decision, where given."""
        both = {"label": self.label, "decision": self.decision}
        return {role: outcome for role, outcome in both.items() if outcome}

    @property
    def roles(self) -> list[tuple[str, str]]:
        """(key, column) for every column named here."""
        named = {
            **{role: [outcome.name] for role, outcome in self.outcomes.items()},
            "protected": list(self.protected),
            "strata": self.strata,
            "weight": [self.weight] if self.weight else [],
            "id": [self.id] if self.id else [],
            "features": self.features or [],
            "ignore": self.ignore,
        }
        return [(role, name) for role, names in named.items() for name in names]
