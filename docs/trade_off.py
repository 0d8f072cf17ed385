"""Draws the README's trade-off chart and prints its table, from the example's audit.

python docs/trade_off.py reports/adult-2/models.csv
"""

import sys
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

REPRESENTATIONS = {"original_p": "No mitigation", "ae_p": "AE", "lfr": "LFR", "nrl": "NRL"}


def rows_of(models: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each method, and the KDE network's curve. Validation rows choose KDE's λ."""
    is_network = (models["model"] == "kde") & ~models["setting"].str.contains("hidden=0", na=True)
    curve = models[is_network & (models["criterion"] != "equalised_odds")]
    others = models.set_index("model").loc[list(REPRESENTATIONS)].rename(REPRESENTATIONS)
    return pd.concat([others, curve.nsmallest(1, "validation_gap").set_axis(["KDE"])]), curve


def draw(methods: pd.DataFrame, curve: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(curve["ddp"], curve["accuracy"], ".-", color="grey", label="KDE, as λ rises")
    for (name, row), marker in zip(methods.iterrows(), "Xs^D*", strict=True):
        axes.plot(row["ddp"], row["accuracy"], marker, markersize=9, label=name)
    axes.set(xlabel="Gap between men's and women's favourable rates (DDP)", ylabel="Accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "reaudit"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    methods, curve = rows_of(pd.read_csv(sys.argv[1]))
    draw(methods, curve, Path(__file__).with_name("trade-off.svg"))
    for name, row in methods.iterrows():
        print(f"| {name} | {row['accuracy']:.1%} | {row['f1']:.2f} | {row['ddp']:.3f} |")
