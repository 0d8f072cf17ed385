"""Reads the stages of a funnel, and how each person fared from end to end."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.matching import counted
from reaudit.reading.account import Account
from reaudit.reading.categories import with_nulls
from reaudit.reading.groups import CellsByName
from reaudit.reading.outcomes import OutcomeReader
from reaudit.settings.columns import Columns


class FunnelReader:
    def __init__(self, columns: Columns) -> None:
        self._stages = [OutcomeReader(f"stages.{at}", s) for at, s in enumerate(columns.stages)]
        self._is_the_decision = bool(columns.stages) and not columns.decision
        self._skipped = dict.fromkeys((stage.name for stage in columns.stages), 0)

    def read(self, batch: CellsByName) -> Iterator[tuple[str, pa.Array]]:
        results = [reader.read(batch(reader.outcome.name))[0] for reader in self._stages]
        for at, (name, result) in enumerate(zip(self._skipped, results, strict=True)):
            yield schema.STAGE + name, with_nulls(result)
            is_early = (result == 1) & ~has_reached(results[:at], len(result))
            self._skipped[name] += batch(name).count(is_early)
        if self._is_the_decision:
            yield schema.DECISION, with_nulls(end_to_end(results))

    def finish(self, account: Account) -> None:
        for reader in self._stages:
            reader.finish(account)
        for name, rows in self._skipped.items():
            if rows:
                account.warn(
                    f"In {counted(rows, 'row')}, {name!r} is passed although an earlier stage is "
                    "not. Such people are not judged at that stage, but count from end to end."
                )


def has_reached(earlier: list[np.ndarray], rows: int) -> np.ndarray:
    """Each of `earlier` is 1 for passed, 0 for failed and −1 for not known."""
    return np.all([np.ones(rows, bool), *(result == 1 for result in earlier)], axis=0)


def end_to_end(results: list[np.ndarray]) -> np.ndarray:
    """Passing the last stage counts, by whatever path. Otherwise the first that was not passed."""
    cases = [results[-1] == 1, *(result != 1 for result in results)]
    return np.select(cases, [1, *results]).astype(np.int8)
