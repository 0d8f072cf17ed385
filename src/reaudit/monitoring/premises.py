"""The rows of premises.csv for a whole month: its labels, its ids, and what it is pooled with."""

from collections.abc import Iterator

from reaudit.base.premises import LABELS, NEW_PEOPLE, ONE_ROW_EACH, OWN_AMOUNTS, SAME_RULE, Premise
from reaudit.base.tables import Row
from reaudit.disparity.counts import Counts
from reaudit.disparity.labelling import looks_filled_in
from reaudit.disparity.measures import AVERAGES, measures_of
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.timeline import Timeline
from reaudit.settings.params import Params

FILLED_IN = "every refused person has the same label, which looks filled in"


def month_premises(measured: Measured, timeline: Timeline, params: Params) -> Iterator[Row]:
    columns, policy = params.columns, params.policy
    month, left_out, people = timeline.months[-1], timeline.left_out, measured.people

    def failed(premise: Premise, note: str, n: int = 0, out_of: int = 0, **more: object) -> Row:
        about = {"premise": premise.name, "withholds": premise.withholds, "period": month.name}
        return about | {"n": n, "out_of": out_of, "note": note, **more}

    if month.counts.labelled != "all":
        rows = Counts.from_table(measured.counts).rows
        unseen = rows[:, int(month.counts.labelled == "refused")]
        note = f"labels are mostly those of {month.counts.labelled} people"
        is_filled = looks_filled_in(rows) and unseen[:2].sum() > unseen[2]
        yield failed(LABELS, FILLED_IN if is_filled else note, unseen[:2].sum(), unseen.sum())
    elif selective := [other for other in timeline.months if other.counts.labelled != "all"]:
        note = "its labels followed the decision, so no window or trend has its error rates"
        yield failed(LABELS, note, against=selective[-1].name)
    if any(measure.obstacle == AVERAGES for measure in measures_of(columns, policy)):
        yield failed(OWN_AMOUNTS, AVERAGES)
    widened = measured.counts.loc[measured.counts["note"] != "", "n"] >= policy.min_group_size
    if people and (people.has_repeats or widened.any()) and policy.tests(ONE_ROW_EACH):
        note = "ids repeat, so limits are widened to count each person once"
        yield failed(ONE_ROW_EACH, note, people.distinct, people.rows)
    for earlier, later in (left_out.repeated_files | left_out.replaced).items():
        yield failed(NEW_PEOPLE, f"{later} takes its place", against=earlier)
    for earlier in left_out.recurring:
        yield failed(NEW_PEOPLE, "many of its ids come again in a later snapshot", against=earlier)
    if change := left_out.rule_change:
        yield failed(SAME_RULE, f"{' and '.join(change.causes)} changed", against=change.after)
