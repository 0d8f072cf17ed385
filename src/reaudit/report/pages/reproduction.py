"""The page of `reaudit reproduce`, and its table in Markdown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from reaudit.base.matching import counted
from reaudit.papers.claims import JudgedClaim, Tested
from reaudit.papers.plan import Experiment
from reaudit.papers.reproduction import ExperimentResult
from reaudit.report.charts import experiments
from reaudit.report.charts.drawing import COLOURS, MARKERS, chart
from reaudit.report.charts.experiments import words
from reaudit.report.pages.rendering import document, render
from reaudit.report.sentences.text import is_defined, listed, number

_OWN_FIGURES = ["mse", "critic_value", "accuracy", "f1", "score_parity", "score_parity_all_rows"]
_OWN_FIGURES += ["ddp", "deo"]
_GAPS = {"demographic_parity": "ddp", "equalised_odds": "deo"}
_MIN_IN_A_BIN = 3
_ANSWERS = {"holds": "Yes", "fails": "No", "unclear": "Too close to tell"}
_RESULTS = {
    "holds": ("holds", "hold"),
    "holds in part": ("holds in part", "hold in part"),
    "unclear": ("is unclear", "are unclear"),
    "fails": ("fails", "fail"),
}


@dataclass(frozen=True)
class Finished:
    experiment: Experiment
    outcome: ExperimentResult
    comparison: pd.DataFrame


def page(
    runs: list[Finished], claims: list[JudgedClaim], tolerances: dict[str, float], seed: int
) -> str:
    parts = [
        {
            "experiment": run.experiment,
            "compared": _compared(run.comparison),
            "ours": _ours(run.outcome.figures),
            "charts": list(_charts(run.outcome)),
        }
        for run in runs
    ]
    body = render(
        "reproduction",
        headline=claims_headline(claims),
        claims=_claims(claims),
        figures_headline=reproduction_headline(runs),
        parts=parts,
        tolerances=tolerances,
        seed=seed,
    )
    return document("The papers, reproduced", body)


def reproduction_headline(runs: list[Finished]) -> str:
    counts = pd.concat([run.comparison for run in runs])["status"].value_counts()
    return (
        f"Of {counts.sum()} published figures, {counts.get('reproduced', 0)} are reproduced, "
        f"{counts.get('missed', 0)} missed and {counts.get('not comparable', 0)} not comparable."
    )


def claims_headline(claims: list[JudgedClaim]) -> str:
    if not claims:
        return "No claim rests on these experiments alone."
    counts = Counter(judged.result for judged in claims)
    parts = [counted(counts[key], *words) for key, words in _RESULTS.items() if counts[key]]
    return f"Of {counted(len(claims), 'claim')} tested, {listed(parts)}."


def _claims(claims: list[JudgedClaim]) -> dict[str, Any]:
    rows = [
        [c.claim.claim, c.claim.source, c.result, " ".join(map(_test, c.tests))] for c in claims
    ]
    return {"headings": ["Claim", "Source", "Result", "Test"], "rows": rows}


def _test(tested: Tested) -> str:
    """Such as: In statlog, is NRL MSE 0.087 under LFR MSE 0.801? Yes."""
    test, shown = tested.test, []
    for side, value in ((test.lower, tested.lower), (test.higher, tested.higher)):
        if isinstance(side, str):
            experiment, method, metric = side.split(".")
            where = f" in {experiment}" if experiment != test.experiments[0] else ""
            shown.append(f"{words(method)} {words(metric)} {number(value, 3)}{where}")
        else:
            shown.append(f"{value:g}".replace("-", "−"))
    lower, higher = shown[0], shown[1] + (f" + {test.allowance:g}" if test.allowance else "")
    asked = f"{lower} under {higher}" if isinstance(test.lower, str) else f"{higher} over {lower}"
    return f"In {test.experiments[0]}, is {asked}? {_ANSWERS[tested.result]}."


def markdown(runs: list[Finished], claims: list[JudgedClaim]) -> str:
    lines = [claims_headline(claims), "", *_markdown_table(**_claims(claims)), ""]
    lines.append(reproduction_headline(runs))
    for run in runs:
        compared = _compared(run.comparison)
        lines += ["", f"### {run.experiment.title}", "", run.experiment.about, ""]
        lines += [*_markdown_table(compared["headings"], compared["rows"]), ""]
        lines += [f"{n}. {reason}" for n, reason in enumerate(compared["reasons"], 1)]
        lines += ["", *_markdown_table(**_ours(run.outcome.figures))]
    return "\n".join(lines) + "\n"


def _markdown_table(headings: list[str], rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]


def _with_spread(mean: float, spread: float) -> str:
    text = number(mean, 0 if mean >= 50 else 3)
    return f"{text} ± {number(spread, 3)}" if is_defined(spread) and spread >= 0.0005 else text


def _compared(comparison: pd.DataFrame) -> dict[str, Any]:
    reasons = [note for note in comparison["note"].unique() if note]
    rows = [
        [
            ", ".join(filter(None, (words(row.method), words(row.metric), row.group))),
            row.source,
            row.status + (f" ({reasons.index(row.note) + 1})" if row.note else ""),
            f"{row.published:,g}",
            _with_spread(row.ours, row.spread),
            f"{row.lowest_coding:.3f} to {row.highest_coding:.3f}" * is_defined(row.lowest_coding),
        ]
        for row in comparison.itertuples()
    ]
    headings = ["Figure", "Source", "Result", "Published", "Ours", "Over codings"]
    return {"headings": headings, "rows": rows, "reasons": reasons}


def _ours(figures: pd.DataFrame) -> dict[str, Any]:
    own = figures[figures["metric"].isin(_OWN_FIGURES)]
    metrics = [metric for metric in _OWN_FIGURES if metric in set(own["metric"])]
    rows = []
    for method, found in own.groupby("method", sort=False):
        found = found.set_index("metric").loc[metrics]
        flaws = [
            note for note in found["note"].unique() if note.startswith(("collapsed", "did not"))
        ]
        name = words(str(method)) + "".join(f" (in some run, {flaw})" for flaw in flaws)
        rows.append([name, *map(_with_spread, found["mean"], found["spread"])])
    return {"headings": ["Ours", *map(words, metrics)], "rows": rows}


def _charts(outcome: ExperimentResult) -> Iterator[Markup]:
    tables, facts = outcome.tables, outcome.facts
    if "curves" in tables:
        yield from (_curve_chart(tables["curves"], criterion) for criterion in _GAPS)
    else:
        yield experiments.metric_bars(
            outcome.figures[~outcome.figures["method"].isin(["data", "flipping"])]
        )
    if "projection" in tables:
        bins = tables["projection"][tables["projection"]["n"] >= _MIN_IN_A_BIN]
        yield experiments.projection_chart(bins, facts["panels"], facts["group"])
        yield experiments.weight_chart(tables["encoder_weights"], facts["group"])
        yield experiments.sweep_chart(tables["sweeps"])
    if "flipping" in tables:
        yield experiments.flipping_chart(tables["flipping"], facts["auc"])


def _curve_chart(curves: pd.DataFrame, criterion: str) -> Markup:
    gap = _GAPS[criterion]
    curves = curves[curves["criterion"].isin(["", criterion])].sort_values("lambda")

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        lines = curves.groupby(["method", "access"])
        for ((method, access), rows), marker, colour in zip(lines, MARKERS, COLOURS, strict=False):
            label = f"{words(method)}, {access}"
            axes.plot(rows[gap], rows["accuracy"], marker=marker, color=colour, label=label)
        axes.set(xlabel=gap.upper(), ylabel="Accuracy", xlim=0)
        axes.legend()

    first, last = (
        curves[(curves["method"] == "kde") & (curves["access"] == "aware")]
        .iloc[[0, -1]]
        .to_dict("records")
    )
    title = (
        f"Aware KDE takes {gap.upper()} from {first[gap]:.2f} to {last[gap]:.2f}, "
        f"and accuracy from {first['accuracy']:.3f} to {last['accuracy']:.3f}"
    )
    caption = (
        "One point for each λ, on test rows, averaged over the splits. DDP sums each group's gap "
        "from the overall rate; DEO does so within each true label."
    )
    return chart(draw, title=title, caption=caption)
