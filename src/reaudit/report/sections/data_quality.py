"""The report's section on the data: what became of each row, and what the checks found."""

from markupsafe import Markup

from reaudit.learning.summary import Normalized
from reaudit.report.context import Context
from reaudit.report.inputs import Skipped
from reaudit.report.pages.rendering import render
from reaudit.validation.summary import Validated

MAX_GAPS = 12
CONSEQUENCES = {
    "label": "Left out of error rates and of models",
    "decision": "Left out of figures on the decision",
    "protected": "Counted as unknown, in no group",
    "stratum": "In no stratum",
    "feature": "Marked as missing for models",
}


def section(validated: Validated, normalized: Normalized | Skipped, context: Context) -> Markup:
    data, checks = validated.summary, validated.checks
    gaps = sorted(data.gaps, key=lambda gap: (gap.role == "feature", -gap.rows))
    too_small = {} if isinstance(normalized, Skipped) else normalized.groups_left_out
    named = [group for group, rows in too_small.items() if context.shows(rows)]
    return render(
        "data_quality",
        data=data,
        checks=len(checks),
        passed=int((checks["status"] == "passed").sum()),
        sought_leaks=bool((checks["check"] == "label_leak").any()),
        gaps=gaps[:MAX_GAPS],
        more_gaps=max(0, len(gaps) - MAX_GAPS),
        consequences=CONSEQUENCES,
        models=normalized,
        no_models=normalized.reason if isinstance(normalized, Skipped) else "",
        small_groups=named,
        unnamed_small_groups=len(too_small) - len(named),
    )
