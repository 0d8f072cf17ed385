"""The rows of groups.csv that only estimated groups have."""

from collections.abc import Iterator

from reaudit.base.outcomes import Outcome
from reaudit.base.tables import Row
from reaudit.disparity.attributes import reference_of
from reaudit.disparity.counts import Counts
from reaudit.disparity.counts_table import counts_table
from reaudit.disparity.figures import against_reference, figures
from reaudit.disparity.tally import Tally
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Estimate, ratio_interval
from reaudit.stats.unmixing import weighted_by_probability

EFFECTIVE_PEOPLE, WEIGHTED_RATIO = "effective_people", "weighted_impact_ratio"
_UNDERSTATES = "weighted by probability, which understates a gap; no status rests on it"


def estimate_figures(
    tally: Tally, counts: Counts, columns: Columns, policy: Policy
) -> Iterator[Row]:
    """Yield each estimated group's effective size, and its probability-weighted impact ratio."""
    outcome = Outcome(columns.subject)
    if not tally.mixtures or counts.can_never_show(outcome):
        return
    overall = columns.model_copy(update={"strata": [], "intersections": []})
    weighted = Counts.from_table(counts_table(tally, overall, weighted_by_probability)).overall
    for attribute in tally.mixtures:
        cells = counts.overall[attribute]
        share, every = cells.share(outcome), weighted[attribute]
        places = [every.groups.index(group) for group in cells.groups]
        mild, size = every.share(outcome)[places], Estimate(*[share.support.round()] * 3)
        for row in figures(cells, EFFECTIVE_PEOPLE, size, share.rows, ""):
            yield row | {"subject": columns.subject}
        for row in against_reference(
            cells,
            WEIGHTED_RATIO,
            lambda index, mild=mild: ratio_interval(mild, mild[index], policy.level),  # type: ignore[misc]
            reference_of(cells, share, columns, policy.min_group_size),
            share.rows,
            "the reference group's rate is 0",
        ):
            yield row | {"subject": columns.subject, "note": row["note"] or _UNDERSTATES}
