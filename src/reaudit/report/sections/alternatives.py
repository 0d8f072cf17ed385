"""The report's section on fairer models."""

from math import isnan

from markupsafe import Markup

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.effects import UNCLEAR
from reaudit.alternatives.goal import GAP_NAMES
from reaudit.report.charts.frontier import MEANINGS, frontier_chart, ranking_chart, title_of
from reaudit.report.context import Context
from reaudit.report.pages.rendering import render
from reaudit.report.sentences import alternatives as words
from reaudit.report.sentences import features
from reaudit.stats.swap_sets import MULTIPLES


def section(found: Alternatives, context: Context, *, is_cleared: bool = False) -> Markup:
    has_models = found.baseline or found.champion or len(found.challengers)
    if not (context.params.columns.label or has_models):
        return Markup()
    goal, models = found.goal, found.shown_models
    if goal.min_impact_ratio is None:
        chart = frontier_chart(models, goal.criterion, goal.max_gap)
    else:
        chart = ranking_chart(models, goal)
    effects = found.model_effects.to_dict("records")
    return render(
        "alternatives",
        found=found,
        words=words,
        features=features,
        multiples=MULTIPLES,
        headline=words.search_result(found, context, is_cleared=is_cleared),
        challengers=found.challengers.to_dict("records"),
        context=context,
        title_of=title_of,
        gap_name=GAP_NAMES[goal.gap],
        meanings=MEANINGS,
        chart=chart or "",
        groups=[
            row
            for row in effects
            if context.shows(row["n"])
            and (
                row["attribute"] in context.params.columns.protected
                or row["effect"] != UNCLEAR
                or row["widened"]
            )
        ],
        methods=found.one_per_method,
    )


def every_model(found: Alternatives, context: Context) -> Markup:
    """Every candidate, by the papers' measures."""
    goal, models = found.goal, found.shown_models
    if found.baseline is None or isnan(found.baseline["accuracy"]):
        return Markup()
    charts = [
        frontier_chart(models, criterion, goal.max_gap if criterion == goal.criterion else None)
        for criterion in dict.fromkeys([goal.criterion, "demographic_parity", "equalised_odds"])
        if criterion != goal.criterion or goal.min_impact_ratio is not None
    ]
    return render(
        "every_model",
        found=found,
        feature_test=features.TEST,
        charts=list(filter(None, charts)),
        title_of=title_of,
        meanings=MEANINGS,
        methods=found.one_per_method,
    )
