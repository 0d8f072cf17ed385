"""The command that reruns the papers."""

import os
from pathlib import Path
from typing import Annotated

import typer

from reaudit.base.environment import ONE_THREAD

app = typer.Typer()


@app.command()
def reproduce(
    folder: Annotated[Path, typer.Argument(metavar="DATA_DIR", help="The public data sets.")],
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("reproduction"),
    only: Annotated[list[str] | None, typer.Option(help="Run only this experiment.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**30, help="Seeds every split and fit.")] = 0,
) -> None:
    """Rerun both papers' experiments, and compare the results."""
    os.environ.update(ONE_THREAD)
    import pandas as pd

    from reaudit.base.tables import to_csv
    from reaudit.base.workers import Workers
    from reaudit.papers.claims import judge_claims
    from reaudit.papers.plan import ReproductionPlan
    from reaudit.papers.reproduction import beside_published, run
    from reaudit.report.pages import reproduction as report

    plan = ReproductionPlan.packaged()
    chosen = plan.choose(only or [])
    for experiment in chosen.values():
        plan.data[experiment.data].require(folder)
    out.mkdir(parents=True, exist_ok=True)
    runs: list[report.Finished] = []
    for name, experiment in chosen.items():
        print(f"[{len(runs) + 1}/{len(chosen)}] {experiment.title}", flush=True)
        frame, columns = plan.data[experiment.data].read(folder, protected=experiment.protected)
        outcome = run(experiment, frame, columns, seed=seed, workers=Workers())
        comparison = beside_published(name, experiment, outcome.figures, plan.tolerances)
        runs.append(report.Finished(experiment, outcome, comparison))
    figures = {name: done.outcome.figures for name, done in zip(chosen, runs, strict=True)}
    claims = list(judge_claims(plan.claims, figures))
    texts = {
        "csv": to_csv(pd.concat([finished.comparison for finished in runs])),
        "md": report.markdown(runs, claims),
        "html": report.page(runs, claims, plan.tolerances, seed),
    }
    for suffix, text in texts.items():
        (out / f"reproduction.{suffix}").write_bytes(text.encode())
    print(report.claims_headline(claims), report.reproduction_headline(runs))
    print((out / "reproduction.html").resolve())
