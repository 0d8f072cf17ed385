"""People who gave no group, such as "Decline to state": counted and shown, and never judged."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reaudit.base.matching import JOINT, name_key
from reaudit.base.outcomes import Outcome
from reaudit.base.tables import Row
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.disparity.figures import figures
from reaudit.settings.columns import Columns
from reaudit.stats.proportions import rate_interval

NOT_JUDGED = "a non-answer: not judged as a group"


def is_group(attribute: str, group: str, columns: Columns) -> bool:
    """Whether this is a real group, meaning that no part of its name is a non-answer."""
    protected = {name_key(name): given for name, given in columns.protected.items()}
    names = attribute.split(JOINT)
    values = group.split(JOINT) if len(names) > 1 else [group]
    pairs = zip(map(name_key, names), values, strict=False)
    return all(name not in protected or protected[name].is_answer(value) for name, value in pairs)


def without_non_answers(counts: Counts, columns: Columns) -> Counts:
    """Count non-answers as people of unknown group, whose worst case a pass must survive."""
    return replace(counts, parts=[cells.only(_answers(cells, columns)) for cells in counts])


def non_answer_figures(counts: Counts, columns: Columns, level: float) -> Iterator[Row]:
    """Rows of groups.csv: each non-answer's rate of the audited outcome."""
    outcome = Outcome(columns.subject)
    for attribute in [] if counts.can_never_show(outcome) else columns.protected:
        cells = counts.overall[attribute].only(~_answers(counts.overall[attribute], columns))
        share = cells.share(outcome)
        for row in figures(cells, "favourable_rate", rate_interval(share, level), share.rows, ""):
            yield row | {"subject": columns.subject, "note": NOT_JUDGED}


def _answers(cells: GroupCounts, columns: Columns) -> np.ndarray:
    return np.array([is_group(cells.attribute, group, columns) for group in cells.groups], bool)
