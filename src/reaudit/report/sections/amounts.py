"""The section on amounts: each group's mean, median and quartiles."""

from markupsafe import Markup

from reaudit.report.facts import Facts
from reaudit.report.pages.rendering import MAX_ROWS, render
from reaudit.report.sections.outcomes import blocks_of


def section(facts: Facts) -> Markup:
    context, groups, amounts = facts.context, facts.measured.groups, {}
    groups = groups[groups["attribute"].isin(context.params.columns.protected)]
    for subject in context.params.columns.measured_amounts:
        own = groups[
            (groups["subject"] == subject) & ~groups["metric"].str.contains("like|regr|place")
        ]
        whole, within = (own[(own["stratum"] == "") == is_whole] for is_whole in (True, False))
        within = within.assign(attribute=within["attribute"] + ", " + within["stratum"])
        amounts[subject] = {
            "whole": blocks_of(whole, context),
            "ranked": blocks_of(whole[~whole["attribute"].isin(facts.estimated)], context),
            "within": dict(list(blocks_of(within, context).items())[:MAX_ROWS]),
            "absent": whole[whole["metric"].str.endswith("_rows")][:MAX_ROWS].to_dict("records"),
        }
    return render("amounts", context=context, amounts=amounts)
