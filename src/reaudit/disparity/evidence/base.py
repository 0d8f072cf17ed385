"""The questions that every kind of evidence answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from reaudit.disparity.attributes import Sizes
from reaudit.disparity.measures import Measure
from reaudit.stats.contrasts import Contrast
from reaudit.stats.proportions import Estimate


class UntestableError(Exception):
    """The evidence cannot answer a premise's question. Its text is the reason."""


class Missing(NamedTuple):
    """The people whom a blank keeps out of a comparison."""

    in_groups: np.ndarray
    """Each group's people with no known outcome."""
    ungrouped: int
    lacking: list[str]
    """The outcomes that are blank."""


@dataclass(frozen=True)
class Evidence(ABC):
    """On one measure, for one attribute's groups, over all rows or within one stratum.

    Groups and rivals are positions in `groups`: numbers, or arrays that broadcast together. A kind
    that leaves a premise's question unanswered gets "not tested" for it, and so no pass.
    """

    measure: Measure
    attribute: str
    stratum: str
    groups: list[str]

    @property
    def is_estimated(self) -> bool:
        return False

    @property
    def obstacle(self) -> str:
        """Why no group can be judged on it, or empty."""
        return ""

    @property
    def can_be_pooled(self) -> bool:
        """Whether the tests that run over all months may count this month."""
        return not self.obstacle

    @property
    @abstractmethod
    def sizes(self) -> Sizes: ...

    @abstractmethod
    def contrast(self, group: Any, rival: Any) -> Contrast: ...

    @abstractmethod
    def why_untestable(self, group: int, rival: int) -> str:
        """Of two groups that are large enough."""

    @abstractmethod
    def over(self, groups: list[str]) -> Self:
        """Laid out for another list that holds all its groups."""

    @abstractmethod
    def emptied(self) -> Self:
        """With the same groups, and nobody in them."""

    @abstractmethod
    def pooled(self, later: Sequence[Self]) -> Self:
        """Together with later months that are laid out for the same groups."""

    def missing(self) -> Missing:
        raise UntestableError("the people who are left out are not counted")

    def at_worst(self, group: Any, rival: Any, *, rival_at_best: bool = True) -> Contrast:
        """The contrast if the people who are left out all told against the group."""
        raise UntestableError("the effect of the people who are left out has no bound")

    def tipping_point(self, group: int, rival: int) -> tuple[float, int] | None:
        """How many left-out people it would take to move the group's figure past the limit.

        Returns the share of them that it would take, and the number who could count against the
        group. It is None where no such share exists, or this kind of evidence cannot tell.
        """
        return None

    def together(self, members: np.ndarray, rival: int) -> Contrast:
        """Several groups, as if they were one, against the rival."""
        raise UntestableError("its groups cannot be taken together")

    def across(
        self, strata: Sequence[Self], rival: int, level: float
    ) -> tuple[Estimate, np.ndarray]:
        """Each group against the rival within the same stratum, and how many rows had a match."""
        raise UntestableError("it is not measured within strata")

    def is_covered_by(self, strata: Sequence[Self]) -> bool:
        """False if some pooled months were measured before the strata's column was named."""
        return False

    def unmatched_share(self, group: int, rivals: list[int]) -> np.ndarray:
        """For each rival, the share of the group that has no comparable people in it."""
        raise UntestableError("the people with nobody comparable are not counted")
