"""Where independent pieces of work run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """Runs work in this process. `reaudit.tasks.cluster` has the same interface on Dask."""

    device: str = "cpu"
    """The params' device: auto, cpu or cuda."""

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        """Yield function(item, *shared) for each item, in order, drawing items lazily.

        The function must be importable, touch no file, and take its seed from its arguments.
        """
        return (function(item, *shared) for item in items)

    def close(self) -> None:
        """Close any connection."""
