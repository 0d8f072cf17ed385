"""What the labels can show, and what they cannot."""

from reaudit.base.premises import LABELS
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.premises import FILLED_IN
from reaudit.monitoring.review import Review
from reaudit.report.context import Context
from reaudit.report.page import count, percent
from reaudit.report.words import listed, named


def selective_labels(month: MonthAudit, context: Context) -> str:
    """What can be known where outcomes follow the decision, and what cannot."""
    review, policy = month.review, context.params.policy
    if review.labelled == "all":
        return ""
    seen = context.favoured if review.labelled == "favoured" else context.refused
    failures = month.premises[month.premises["premise"] == LABELS.name].to_dict("records")
    failure = next(iter(failures), None)
    text = f"Outcomes are known only for people who were {seen}"
    if failure and failure["n"]:
        text = (
            f"All {count(failure['n'])} labels of people who were {context.refused} are alike and "
            "look filled in, so they are set aside"
            if failure["note"] == FILLED_IN
            else f"Outcomes are known for people who were {seen}, but for only "
            f"{count(failure['n'])} of the {count(failure['out_of'])} others"
        )
    text += ". Error rates, such as the share wrongly refused, cannot be measured."
    if review.unknowable:
        names = listed(f"the {name.replace('_', ' ')}" for name in review.unknowable)
        text += f" Nobody can be cleared on {names}; change policy.metrics."
    minimum = max(policy.min_group_size, context.params.report.suppress_below)
    rates = month.bad_rates[
        month.bad_rates["attribute"] == next(iter(context.params.columns.protected))
    ]
    rates = rates[(rates["n"] >= minimum) & rates["value"].notna()].nlargest(3, "n")
    if shares := [
        f"{percent(r['value'], 1)} for {named(r, 'group')}" for r in rates.to_dict("records")
    ]:
        text += (
            f" Of those {seen} in {review.matured or context.snapshot}, the share who were "
            f"{context.undeserving} is {listed(shares)}."
        )
    return text


def label_cautions(review: Review) -> list[str]:
    doubts, sentences = review.label_doubts, []
    if doubts and doubts.unlabelled:
        whose = "" if review.labelled == "all" else f" {review.labelled}"
        sentences.append(
            f"{doubts.unlabelled:,} of {doubts.rows:,}{whose} people have no label yet; "
            "the rest may be unlike them."
        )
    if doubts and doubts.jump:
        then, now = doubts.jump
        sentences.append(
            f"{now:.0%} of labels are favourable, against {then:.0%} before: these rows may have "
            "been selected on the outcome, which would distort error rates."
        )
    return sentences
