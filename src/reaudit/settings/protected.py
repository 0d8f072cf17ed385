"""How a protected attribute's groups are made."""

from itertools import pairwise
from typing import Self

from pydantic import Field, model_validator

from reaudit.base.answers import SEVERAL, is_non_answer
from reaudit.base.matching import listing, match_key
from reaudit.settings.section import Section
from reaudit.settings.values import Name, Names, Numbers, Value, Values

INFERRED_GROUPS = [
    *("White", "Black", "Hispanic", "Asian or Pacific Islander"),
    *("American Indian or Alaska Native", SEVERAL),
]


class Infer(Section):
    surname: Name | None = None
    """The column of surnames."""
    first_name: Name | None = None
    """The column of first names."""
    zip: Name | None = None
    """The column of US ZIP codes."""

    @model_validator(mode="after")
    def _names_a_column(self) -> Self:
        if not self.clues:
            raise ValueError("give at least one of surname, first_name and zip")
        return self

    @property
    def clues(self) -> dict[str, str]:
        """The column of each that is given."""
        return self.model_dump(exclude_none=True)


class Recorded(Section):
    name: Name
    """A column that holds the true group in some rows, against which the estimate is checked."""
    groups: dict[Name, Values] = {}
    """Each group's values in that column, as in {Black: [B]}. The usual names are recognised."""

    @model_validator(mode="before")
    @classmethod
    def _allows_a_bare_name(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given


class Protected(Section):
    reference: Value | None = None
    """The group others are compared with. Default: the assessable group with the highest rate."""
    words: dict[Value, Name] = {}
    """What the report calls each group's people, as in {F: women, M: men}."""
    bins: Numbers | None = Field(None, min_length=1)
    """Edges that divide a number into groups, in ascending order. Each edge starts a group."""
    continuous: bool = False
    """Whether representations should hide the number itself, rather than only its bin."""
    merge: dict[Value, Values] = {}
    """Values to count as one group, as in {F: [female]}. This applies to earlier months too."""
    split_at: str = ""
    """The characters between several answers in one cell, such as ";"."""
    several: Name = SEVERAL
    """The group of people who give several answers, or have a 1 in several columns."""
    non_answers: Values = []
    """Values that mean "no answer", such as [8888]. Common ones, like Unknown, are recognised."""
    answers: Values = []
    """Values to test as groups, although they look like non-answers."""
    columns: dict[Name, Names] = {}
    """Each group's indicator or probability column, as in {White: p_white, Black: p_black}."""
    rest: Name | None = None
    """The group for people who are in none of those columns. By default they have no group."""
    infer: Infer | None = None
    """The columns from which to estimate race with US Census tables, if it was not recorded."""
    recorded: Recorded | None = None
    """With `infer` or probabilities, a column in which some rows have their true group."""

    @model_validator(mode="after")
    def _is_made_in_one_way(self) -> Self:
        ways = [
            key for key in ("merge", "split_at", "bins", "columns", "infer") if getattr(self, key)
        ]
        if len(ways) > 1 and ways != ["merge", "split_at"]:
            raise ValueError(f"give {ways[0]} or {ways[-1]}, not both")
        if self.rest and not self.columns:
            raise ValueError("rest goes with columns")
        if len(self.columns) == 1 and not self.rest:
            raise ValueError("one column needs rest, the name of everyone else's group")
        if not all(self.columns.values()):
            raise ValueError("each group under columns needs a column")
        names = self.built_names
        if len(set(map(match_key, names))) < len(names):
            raise ValueError("two groups under columns and rest have one name")
        if names and self.reference and match_key(self.reference) not in map(match_key, names):
            raise ValueError(f"reference {self.reference!r} is not one of {listing(names)}")
        if self.recorded and not names:
            raise ValueError("recorded goes with infer, or with columns of probabilities")
        for group in self.recorded.groups if self.recorded else ():
            if match_key(group) not in map(match_key, names):
                raise ValueError(f"recorded.groups names {group!r}, not one of {listing(names)}")
        return self

    @model_validator(mode="after")
    def _gives_each_value_one_meaning(self) -> Self:
        answers = set(map(match_key, [*self.answers, *filter(None, [self.reference])]))
        for value in self.non_answers:
            into = self.merged.get(key := match_key(value), value)
            if key in answers or match_key(into) != key:
                raise ValueError(f"{value!r} is under non_answers, and is also made a group")
        return self

    def is_answer(self, group: str) -> bool:
        """Only such groups are judged. Naming one as the reference makes it so."""
        key = match_key(group)
        if key in map(match_key, [*self.answers, self.reference or ""]):
            return True
        return key not in map(match_key, self.non_answers) and not is_non_answer(group)

    @property
    def built_names(self) -> list[str]:
        """The groups that `columns` or `infer` make."""
        return INFERRED_GROUPS if self.infer else [*self.columns, *filter(None, [self.rest])]

    @property
    def has_places(self) -> bool:
        """Whether race is inferred with a ZIP code, so that the effect of place can be measured."""
        return bool(self.infer and self.infer.zip)

    @property
    def is_area_only(self) -> bool:
        """Whether race is inferred from a ZIP code with no name, which shows only place."""
        return bool(self.infer and list(self.infer.clues) == ["zip"])

    @property
    def sources(self) -> list[str]:
        """The columns that the groups are built from, unless it is the one of their own name."""
        if self.infer:
            return list(dict.fromkeys(self.infer.clues.values()))
        return [name for names in self.columns.values() for name in names]

    @model_validator(mode="after")
    def _merges_each_value_once(self) -> Self:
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
                raise ValueError("continuous needs bins for the tables, such as [25, 46, 62]")
            return self
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("bins must rise, as in [25, 46, 62]")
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
