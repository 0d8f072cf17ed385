"""The section on estimated groups: how well they are estimated, and the effect of place."""

from markupsafe import Markup

from reaudit.base.metrics import LIKE_FOR_LIKE_GAP
from reaudit.disparity import estimate_figures as estimate
from reaudit.disparity import recorded_check as check
from reaudit.disparity.estimated_gaps import ALIKE_PLACE_GAP
from reaudit.report.facts import Facts
from reaudit.report.pages.rendering import render
from reaudit.report.sections.outcomes import blocks_of
from reaudit.report.sentences import names
from reaudit.report.sentences.estimates import as_gap

_SIZES = [
    *(estimate.ESTIMATED_SHARE, estimate.RESIDENT_SHARE, estimate.CALIBRATION_ERROR),
    *(estimate.EFFECTIVE_PEOPLE, estimate.WEIGHTED_RATIO),
]
_CHECKS = [
    check.RECORDED_SHARE,
    check.SHARE_WHERE_RECORDED,
    check.RECORDED_AUC,
    check.GAP_RECOVERED,
]
_PLACES = [estimate.WITHIN_PLACE_GAP, estimate.PLACE_GAP, LIKE_FOR_LIKE_GAP, ALIKE_PLACE_GAP]


def section(facts: Facts) -> Markup:
    if not facts.estimated:
        return Markup()
    context, groups, places = facts.context, facts.measured.groups, {}
    groups = groups[groups["attribute"].isin(facts.estimated) & (groups["stratum"] == "")]
    gaps = groups[groups["metric"].isin(_PLACES) & groups["value"].notna()]
    for subject, own in gaps.groupby("subject", sort=False):
        with_place = own.loc[own["metric"] == estimate.PLACE_GAP, "group"]
        blocks = blocks_of(own[own["group"].isin(with_place)], context)
        for figures in (figures for block in blocks.values() for figures in block.values()):
            figures.update({m: as_gap(r) for m, r in figures.items() if m != LIKE_FOR_LIKE_GAP})
        if blocks:
            places[names.measure_name({"subject": subject, "metric": ""}, context)] = blocks
    sizes, checks = (
        blocks_of(groups[groups["metric"].isin(metrics)], context) for metrics in (_SIZES, _CHECKS)
    )
    return render("estimates", context=context, sizes=sizes, checks=checks, places=places)
