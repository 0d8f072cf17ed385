"""Each chart's title says what the published tables say."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from months import Months, people

from reaudit.report.charts import experiments
from reaudit.report.charts.gaps import trend_chart
from reaudit.report.pages.reproduction import _curve_chart

pytestmark = pytest.mark.xdist_group("reports")
N = r"([+−]?[\d.,]+(?:%| points)?)"


def titles(page):
    return [html.unescape(t) for t in re.findall(r'class="figure-title">(.*?)</p>', page)]


def shows(text, values):
    """Whether each value rounds to the text."""
    digits = re.search(r"[\d.,]+", text)[0].replace(",", "")
    scale = 100 if re.search("%|points", text) else 1
    shown = float(digits) * (-1 if "−" in text else 1)
    return abs(scale * values - shown) <= 0.501 * 10.0 ** -len(digits.partition(".")[2])


def moved(table, before, then, after, now, verdict):
    rows = table("changes").query("then == @then and now == @now")
    rows = rows[shows(before, rows["before"]) & shows(after, rows["after"])]
    return ("more than noise" in verdict) in set(rows["changed"])


def trended(table, how, then):
    rows = table("changes").query("against == 'trend' and then == @then and changed")
    return (how == "risen") in set(rows["after"] > rows["before"])


def explained(table, raw, unexplained):
    parts = table("drivers").pivot_table("value", ["subject", "attribute", "group"], "part")
    if "%" in raw:
        parts = np.expm1(parts)
    return (shows(raw, parts["raw"]) & shows(unexplained, parts["unexplained"])).any()


def furthest_apart(table, attribute, stage):
    rates = table("groups").query("metric == 'favourable_rate' and attribute == @attribute")
    rates = rates[rates["window"].isna() & rates["stratum"].isna()]
    rates = rates[rates["subject"].isin(table("stage_counts")["subject"])].groupby("subject")[
        "value"
    ]
    return (rates.min() / rates.max()).drop("end_to_end", errors="ignore").idxmin() == stage


def calibrated(table, apart, bands):
    rows = table("calibration").query("n >= 10")
    rows = rows[rows["attribute"] == rows["attribute"].iloc[0]]
    rows = rows[rows["group"].isin(rows.groupby("group")["n"].sum().nlargest(3).index)]
    shared = rows.groupby("score_from").filter(lambda band: len(band) > 1).groupby("score_from")
    clear = (shared["low"].max() > shared["high"].min()).sum()
    return (apart, int(bands)) == (str(clear or "none"), shared.ngroups)


def ranked(table, *figures):
    models = table("models")
    return all(
        (
            shows(value, rows["auc" if "AUC" in kind else "bad_rate"])
            & shows(ratio, rows["goal_ratio"])
        ).all()
        for (kind, value, ratio), rows in (
            (figures[:3], models.query("baseline")),
            (figures[3:], models.query("chosen")),
        )
        if kind
    )


def halved(table, accuracy, name, gap, ending):
    models, column = table("models"), name.lower()
    (baseline,) = models.query("baseline").to_dict("records")
    half = models[models["flaw"].isna() & (models[column] < baseline[column] / 2)]
    unaware = half.query("access != 'aware'")
    if ending.startswith("a model"):
        agrees = shows(ending.split()[-1], unaware["accuracy"]).any()
    else:
        agrees = unaware.empty and half.empty == ending.startswith("no usable")
    return agrees and shows(accuracy, baseline["accuracy"]) and shows(gap, baseline[column])


def proxies_of(table, attribute):
    rows = table("proxies").query("attribute == @attribute").dropna(subset="auc")
    assert (rows["is_proxy"].astype(bool) == (rows["auc"] >= rows["limit"])).all()
    return rows[rows["is_proxy"].astype(bool)]


def says_most(table, feature, attribute):
    alone = proxies_of(table, attribute).query("kind == 'alone'")
    return feature in set(alone.loc[alone.groupby("group")["auc"].idxmax(), "features"])


def least_read(table, auc):
    methods = table("representations")
    return shows(auc, methods.loc[methods["flaw"].isna(), "boosted_probe_auc"].min())


def overlapping(table, *shares):
    bins = table("projection").pivot_table("share", ["method", "x", "y"], "side", fill_value=0)
    overlap = bins.min(axis=1).groupby("method").sum()
    return all(
        shows(s, overlap[m]) for s, m in zip(shares, ("original_p", "nrl"), strict=True) if s
    )


def weighted(table, lean):
    ranks = table("encoder_weights")[["distance", "encoder_weight"]].rank().corr().iloc[0, 1]
    return {"less": ranks < -0.3, "more": ranks > 0.3, "no less": abs(ranks) <= 0.3}[lean]


POINT = rf"(AUC|a bad rate of) {N} at an impact ratio of {N}"
CHECKS = {
    rf"The .* (?:moved|went) from {N} \((.*)\) to {N} \((.*)\)[,;] (.*)": moved,
    r"On the whole, .* has (risen|fallen) since (.*), by more than noise": trended,
    rf".*: of a raw gap of {N}, {N} is unexplained in .*": explained,
    r"By (.*), the groups' pass rates are furthest apart at (.*)": furthest_apart,
    r"At the same score, .* clearly apart in (\w+) of (\d+) bands": calibrated,
    rf"The baseline has {POINT}(?:; the chosen model, {POINT})?": ranked,
    rf"The baseline's accuracy is {N} at (\w+) {N}; (.*)": halved,
    r"Of single features, (.*) says most about (.*)": says_most,
    r"No feature passes the limit for a proxy of (.*)": lambda t, a: proxies_of(t, a).empty,
    r"No single feature passes the limit for (.*), but together they do": lambda t, a: (
        "all" in (kinds := set(proxies_of(t, a)["kind"])) and "alone" not in kinds
    ),
    rf".* gives away least about .*: AUC {N}": least_read,
    rf"With protected .* overlap by {N}(?:; after NRL, by {N})?": overlapping,
    r"NRL gives (.*) weight to features that set the group apart": weighted,
}


@pytest.mark.slow
def test_every_title_in_a_report(folder):
    def table(name):
        return pd.read_csv(folder / f"{name}.csv", dtype={"then": str, "now": str, "window": str})

    found = titles((folder / "report.html").read_text())
    assert found
    for title in found:
        ((check, match),) = [(c, m) for p, c in CHECKS.items() if (m := re.fullmatch(p, title))]
        assert check(table, *match.groups()), title


def test_a_trends_figures_and_verdict_come_from_one_test():
    months = Months(policy={"windows": [3]})
    for ratio in (0.69, 0.72, 0.72, 1.0, 0.4):
        months.audit(people(A=(500, 1000), B=(round(500 * ratio), 1000)))
    (title,) = titles(trend_chart(months.facts.problems[0].lead, months.facts))
    assert title.endswith("has worsened significantly: the ratio went from 1.00 (m4) to 0.40 (m5)")


def test_the_titles_of_the_papers_experiments():
    protocol = pd.DataFrame(
        {"method": method, "metric": metric, "group": "", "mean": mean, "spread": 0.1}
        for method, mean in (("ae", 1.9), ("nrl", 1.02), ("lfr", 1.3))
        for metric in ("score_parity", "critic_value", "consistency", "f1")
    )
    figures = dict.fromkeys(("mse", "critic_value", "f1", "score_parity"), [0.4, 0.01] * 2)
    sweeps = pd.DataFrame({"swept": ["c", "c", "alpha", "alpha"], "value": [1, 10] * 2, **figures})
    areas = {"fair_score": 0.7, "original_score": 0.9, "score_gain": 0.6, "s_d": 0.1}
    curves = pd.DataFrame({"ranking": list(areas), "share_reviewed": 1, "share_found": 1})
    points = {"lambda": [0.9, 0], "ddp": [0.03, 0.25], "accuracy": [0.66, 0.68]}
    points |= {"method": "kde", "access": "aware", "criterion": ["demographic_parity", ""]}
    page = (
        experiments.metric_bars(protocol)
        + experiments.sweep_chart(sweeps)
        + experiments.flipping_chart(curves, areas)
        + _curve_chart(pd.DataFrame(points), "demographic_parity")
    )
    assert titles(page) == [
        "Under the paper's protocol, NRL evens scores best: 1.02",
        "As alpha rises, NRL's critic's value goes from 0.400 to 0.010",
        "Ordering people by the original score finds the flips soonest",
        "Aware KDE takes DDP from 0.25 to 0.03, and accuracy from 0.680 to 0.660",
    ]
