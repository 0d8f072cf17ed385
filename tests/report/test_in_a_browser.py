import io
import json
import re

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from firefox import UNFOLD
from pypdf import PdfReader

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reports")]

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
HEADINGS = """[...document.querySelectorAll('h2, h3, summary, .table-title, thead')]
    .map(heading => heading.textContent)"""
A4_TEXT_WIDTH = 688


def serious_violations(page):
    found = Axe().run(page).response["violations"]
    return {v["id"]: v["nodes"][0]["html"] for v in found if v["impact"] in ("serious", "critical")}


def test_the_report_is_whole_accessible_and_fits_a_phone_and_paper(folder, visit):
    report = folder / "report.html"
    assert report.stat().st_size <= 2_000_000
    page = visit(report)
    assert page.locator("h2").all_inner_texts()[-3:] == ["Method", "Record", "More tables"]
    assert page.locator("script, img, iframe, b:empty").count() == 0
    assert not re.search(r"\b(?i:compliant|nan|inf)\b|\bNone\b(?! of)", page.inner_text("main"))
    assert page.evaluate(OVERFLOW) == 0
    assert visit(report, width=360).evaluate(OVERFLOW) == 0
    assert serious_violations(page) == {}
    page.emulate_media(media="print")
    assert visit(report, width=A4_TEXT_WIDTH).evaluate(OVERFLOW) == 0


def test_the_report_fits_a_laptop_and_a_phone_in_firefox(folder, firefox):
    for width in (1200, 360):
        firefox.open(folder / "report.html", width)
        firefox.evaluate(UNFOLD)
        assert firefox.evaluate(f"[innerWidth, {OVERFLOW}]") == [width, 0]


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
@pytest.mark.parametrize("name", ["lending", "hiring", "pay", "adult", "compas"])
def test_no_heading_or_signature_prints_alone(name, engine, request):
    report = request.getfixturevalue(name) / "report.html"
    if engine == "firefox":
        (page := request.getfixturevalue("firefox")).open(report, 1200)
    else:
        page = request.getfixturevalue("visit")(report)
    page.evaluate(UNFOLD)
    headings = {"".join(text.split()) for text in page.evaluate(HEADINGS)}
    pdf = page.pdf() if engine == "firefox" else page.pdf(prefer_css_page_size=True)
    sheets = [printed_text(sheet) for sheet in PdfReader(io.BytesIO(pdf)).pages]
    signed = next(at for at, text in enumerate(sheets) if "SignedDate" in text)
    assert (
        signed < 2 and sheets[signed].endswith("SignedDate") and "Whatwasaudited" in sheets[signed]
    )
    assert sum(any(heading in text for text in sheets) for heading in headings) > 0.8 * len(
        headings
    )
    assert [text[-60:] for text in sheets if text.endswith(tuple(headings))] == []


def printed_text(sheet):
    """From top to bottom, with no spaces, and without the footer."""
    text = sheet.extract_text(extraction_mode="layout")
    return "".join(re.sub(r".*revision \d+ +\d+ / \d+\s*$", "", text).split())


def test_the_first_problems_figures_are_those_of_the_tables(of_ratios):
    problem = json.loads((of_ratios / "summary.json").read_bytes())["problems"][0]
    findings = pd.read_csv(of_ratios / "findings.csv", dtype=str, keep_default_na=False)
    key = ["subject", "attribute", "group", "metric", "stratum", "period"]
    row = findings[(findings[key] == [problem[name] for name in key]).all(axis=1)].iloc[0]
    rates = re.search(r": ([\d.]+)% against ([\d.]+)%", problem["sentence"]).groups()
    for shown, column in zip(rates, ("rate", "reference_rate"), strict=True):
        assert float(shown) == pytest.approx(100 * float(row[column]), abs=0.5)
    assert f"about {float(row['people_short']):,.0f} more" in problem["sentence"]
    assert f"the {int(row['n']):,} " in problem["sentence"]
    assert float(problem["figure"]) == pytest.approx(float(row["value"]), abs=0.005)


def test_the_page_hides_a_small_group_that_the_tables_keep(long_names, visit):
    rows = visit(long_names / "report.html").locator("tr", has_text="Seven").all_inner_texts()
    assert rows
    assert not [row for row in rows if re.search(r"%|\d\.\d|\b[1-9]\b", row.replace("#2", ""))]
    assert pd.read_csv(long_names / "groups.csv").query("group == 'Seven'")["n"].max() == 7


@pytest.mark.parametrize("name", ["compas", "long_names"])
def test_the_index_lists_open_problems_and_links_every_month(name, visit, request):
    folder = request.getfixturevalue(name)
    page = visit(folder.parent / "index.html", width=360)
    assert (page.evaluate(OVERFLOW), serious_violations(page)) == (0, {})
    for problem in json.loads((folder / "summary.json").read_bytes())["problems"]:
        assert problem["title"] in page.inner_text("main")
    links = set(
        page.eval_on_selector_all("a", "links => links.map(a => decodeURIComponent(a.pathname))")
    )
    assert links == {str(path) for path in folder.parent.glob("*/report.html")}


def test_the_index_shows_owners_on_a_phone_in_both_browsers(lending, visit, firefox):
    owners = """[...document.querySelectorAll('.facts span:first-child')]
        .map(owner => [owner.innerText.slice(0, 26), owner.getBoundingClientRect().right <= 360])"""
    firefox.open(index := lending.parent / "index.html", 360)
    for page in (firefox, visit(index, width=360)):
        assert page.evaluate(owners) == [["Owner: Head of credit risk", True]] * 2
