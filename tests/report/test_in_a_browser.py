import json
import re

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reports")]

SECTIONS = [
    *("In detail", "Findings", "History", "Alternatives", "Proxies"),
    *("Data quality", "Method", "Record"),
]
WHERE_THEY_APPLY = {"History", "Alternatives", "Proxies"}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
A4_TEXT_WIDTH = 688


def serious_violations(page):
    found = Axe().run(page).response["violations"]
    return {v["id"]: v["nodes"][0]["html"] for v in found if v["impact"] in ("serious", "critical")}


def test_the_report_is_whole_accessible_and_fits_a_phone_and_paper(folder, visit):
    report = folder / "report.html"
    assert report.stat().st_size <= 2_000_000
    page = visit(report)
    headings = page.locator("h2").all_inner_texts()
    assert headings == [
        name for name in SECTIONS if name in headings or name not in WHERE_THEY_APPLY
    ]
    assert page.locator("script, img, iframe, b:empty").count() == 0
    assert not re.search(r"\b(?i:compliant|nan|inf)\b|\bNone\b(?! of)", page.inner_text("main"))
    assert page.evaluate(OVERFLOW) == 0
    assert visit(report, width=360).evaluate(OVERFLOW) == 0
    assert serious_violations(page) == {}
    page.emulate_media(media="print")
    assert visit(report, width=A4_TEXT_WIDTH).evaluate(OVERFLOW) == 0


def test_the_headlines_figures_are_the_tables(of_ratios, visit):
    folder = of_ratios
    page = visit(folder / "report.html")
    said = [page.inner_text(".verdict"), *page.locator("#answers dd").all_inner_texts()]
    assert said == json.loads((folder / "summary.json").read_bytes())["headline"]
    assert page.locator("#answers").bounding_box()["height"] < 750

    findings, groups = (
        pd.read_csv(folder / f"{name}.csv", dtype={"window": str}).fillna({"window": ""})
        for name in ("findings", "groups")
    )
    groups_open = {
        frozenset(zip(row.attribute.split(" × "), row.group.split(" × "), strict=True))
        for row in findings.dropna(subset="open_since").itertuples()
    }
    opened = sum(not any(other < group for other in groups_open) for group in groups_open)
    assert said[0].startswith(f"Action needed: {opened} finding")
    group, attribute, rate, reference_rate, reference, ratio, period = re.match(
        r"(.+) \((.+?)\): (\d+)% .+, against (\d+)% for (.+), a ratio of ([\d.]+) in (.+?)\.",
        said[1],
    ).groups()
    finding = findings.set_index(["attribute", "group", "window"]).loc[
        attribute, group, window := "3" if " to " in period else ""
    ]
    plain = groups[(groups["subject"] == finding["subject"]) & groups["stratum"].isna()]
    value = plain.set_index(["attribute", "window", "group", "metric"])["value"].sort_index()
    value = value[attribute, window]
    assert float(ratio) == pytest.approx(value[group, "impact_ratio"], abs=0.005)
    for printed, name in ((rate, group), (reference_rate, reference)):
        assert int(printed) == round(100 * value[name, "favourable_rate"])
    assert f"bout {finding['people_short']:,.0f} more" in said[2]
    limits = re.search(r"limits are ([\d.]+) to ([\d.]+),", said[3]).groups()
    assert list(map(float, limits)) == pytest.approx([finding["low"], finding["high"]], abs=0.005)


def test_the_page_hides_a_small_group_that_the_tables_keep(long_names, visit):
    rows = visit(long_names / "report.html").locator("tr", has_text="Seven").all_inner_texts()
    assert rows
    assert not [row for row in rows if re.search(r"%|\d\.\d|\b[1-9]\b", row.replace("#2", ""))]
    assert pd.read_csv(long_names / "groups.csv").query("group == 'Seven'")["n"].max() == 7


@pytest.mark.parametrize("name", ["compas", "long_names"])
def test_the_index_lists_open_findings_and_links_every_month(name, visit, request):
    folder = request.getfixturevalue(name)
    page = visit(folder.parent / "index.html", width=360)
    assert (page.evaluate(OVERFLOW), serious_violations(page)) == (0, {})
    for finding in json.loads((folder / "summary.json").read_bytes())["open_findings"]:
        assert finding["group"] in page.inner_text("table")
    links = set(
        page.eval_on_selector_all("a", "links => links.map(a => decodeURIComponent(a.pathname))")
    )
    assert links == {str(path) for path in folder.parent.glob("*/report.html")}
