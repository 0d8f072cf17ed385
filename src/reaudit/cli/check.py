"""The quick look at one file, with no DVC and no training."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from reaudit.base.errors import InputError
from reaudit.base.matching import listing
from reaudit.base.metrics import IMPACT_RATIO, METRICS
from reaudit.cli.pipeline import OPEN_BREACH, Gate
from reaudit.cli.trial import File, ParamsFile, Trial

if TYPE_CHECKING:
    from reaudit.quick_audit import Audit
    from reaudit.settings.params import Params

app = typer.Typer()
_MIN_SCORED = 0.95


class Format(StrEnum):
    text = "text"
    csv = "csv"


@app.command()
def check(
    file: File,
    format: Annotated[
        Format, typer.Option(help="text gives the findings; csv gives groups.csv.")
    ] = Format.text,
    fail_on: Annotated[
        Gate | None,
        typer.Option(
            help="Exit with status 3 on a breach that is not accepted, or a challenger's."
        ),
    ] = None,
    params: ParamsFile = None,
) -> None:
    """Measure one file's outcomes by group, without history. Writes nothing."""
    from reaudit.base.tables import to_csv
    from reaudit.disparity.snapshot import measure_snapshot
    from reaudit.quick_audit import account_sentences, audit_alone

    trial = Trial.of(file, params)
    reader, audit = trial.reader(), None
    if format is Format.csv and not fail_on:
        groups = measure_snapshot(reader, trial.params).groups
    else:
        audit = audit_alone(trial.name, reader, trial.params, trial.answered if fail_on else None)
        groups = audit.groups
    sentences = account_sentences(reader.account)
    if fail_on and trial.params.validation.checks:
        sentences += trial.run_own_checks(reader.account.rows_audited)
    for sentence in sentences:
        print(sentence, file=sys.stderr)
    if format is Format.csv:
        print(to_csv(groups), end="")
    elif audit:
        _print(audit, trial.params)
    if audit and fail_on:
        _gate(audit)


def _gate(audit: "Audit") -> None:
    """What could not be tested must not pass for that reason."""
    table = audit.challengers
    reasons = ["a problem is confirmed"] * (audit.verdict == "action")
    reasons += [
        f"{name} is below the floor" for name in table.loc[table["fails"], "challenger"].unique()
    ]
    if reasons:
        print(f"The check fails: {', and '.join(reasons)}.", file=sys.stderr)
        raise typer.Exit(OPEN_BREACH)
    is_compared = table["goal_ratio"].notna() & (table["scored_share"] >= _MIN_SCORED)
    compared = set(table.loc[is_compared, "challenger"])
    if missed := [name for name in table["challenger"].unique() if name not in compared]:
        raise InputError(
            f"{listing(missed)} could not be compared on at least {_MIN_SCORED:.0%} of the "
            "decisions, so the check cannot pass. Give every row a score."
        )
    if audit.verdict == "not_assessable":
        raise InputError("no group could be assessed, so the check cannot pass.")


def _print(audit: "Audit", settings: "Params") -> None:
    usual = {"subject": settings.columns.subject, "metric": IMPACT_RATIO.name, "stratum": ""}
    varying = [column for column, value in usual.items() if (audit.findings[column] != value).any()]
    figures = ["n", "rate", "value", "low", "high", "status", "reference"]
    findings = audit.findings[["attribute", "group", *varying, *figures]]
    are_ratios = audit.findings["metric"].isin(METRICS).all()
    print(
        findings.rename(columns={"value": "ratio"} if are_ratios else {"rate": "level"}).to_string(
            index=False, na_rep="", float_format="{:.3f}".format
        )
    )
    print("", *audit.headline, sep="\n")
    if audit.details:
        print("", "In detail:", *(f"- {sentence}" for sentence in audit.details), sep="\n")
