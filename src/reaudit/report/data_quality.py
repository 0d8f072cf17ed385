"""The report's section on the data: what became of each row, and what the checks found."""

from markupsafe import Markup

from reaudit.report.context import Context
from reaudit.report.page import render
from reaudit.results import Results

MAX_GAPS = 12
CONSEQUENCES = {
    "label": "Left out of error rates and of models",
    "decision": "Left out of figures on the decision",
    "protected": "Counted as unknown, in no group",
    "stratum": "In no stratum",
    "feature": "Marked as missing for models",
}


def section(validate: Results, normalize: Results, context: Context) -> Markup:
    data, checks = validate.summary, validate.tables["checks"]
    gaps = sorted(data["gaps"], key=lambda gap: (gap["role"] == "feature", -gap["rows"]))
    too_small = normalize.summary.get("groups_left_out", {})
    named = [group for group, rows in too_small.items() if context.shows(rows)]
    return render(
        "data_quality",
        data=data,
        checks=len(checks),
        passed=int((checks["status"] == "passed").sum()),
        gaps=gaps[:MAX_GAPS],
        more_gaps=max(0, len(gaps) - MAX_GAPS),
        consequences=CONSEQUENCES,
        models=normalize.summary,
        no_models=normalize.skipped,
        small_groups=named,
        unnamed_small_groups=len(too_small) - len(named),
    )
