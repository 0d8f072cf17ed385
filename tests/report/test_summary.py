"""The two pages that a committee signs."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from small_projects import computed, deliver, loans, new_project

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reports")]
RESEARCH = r"\b(DDP|DEO|AUC|KDE|NRL|LFR|LEACE|W1|Holm|Koopman|critic|boosted|ridge)\b|λ|`|policy\."


def plain(text):
    return re.sub(r"\s+", "", text)


def test_it_has_600_plain_words_on_two_pages_and_every_page_names_the_audit(folder, visit):
    page = visit(folder / "report.html", annex=False)
    text = page.inner_text("#summary")
    assert len(text.split()) <= 600 and not re.search(RESEARCH, text)
    printed = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert [round(float(side) / 72 * 25.4) for side in printed[0].mediabox[2:]] == [210, 297]
    texts = [plain(sheet.extract_text()) for sheet in printed]
    signed = next(at for at, text in enumerate(texts) if "SignedDate" in text)
    assert signed < 2 and "Indetail" in texts[signed + 1] and "Indetail" not in texts[signed]
    revision = json.loads((folder / "publication.json").read_bytes())["revision"]
    title = json.loads((folder / "summary.json").read_bytes())["title"]
    for name in (title[:30], folder.name, f"revision {revision}"):
        assert all(plain(name) in text for text in texts), name
    assert not any("critic" in text for text in texts)


def test_each_figure_in_the_picture_is_a_findings_own_and_is_drawn_on_its_side(folder, visit):
    findings = pd.read_csv(folder / "findings.csv", keep_default_na=False, na_values={"value": ""})
    rows = visit(folder / "report.html").locator(".glance tr:has(td.plot)").all()
    assert rows
    for row in rows:
        group, shown = row.locator("b").all_inner_texts()
        number = re.search(r"[\d.]+", shown)[0]
        value = float(number) * (-1 if "−" in shown else 1)
        scale = 100 if re.search("%|points", shown) else 1
        own = findings[findings["group"] == group].copy()
        if "%" in shown:
            own.loc[own["metric"] == "like_for_like_gap", "value"] = np.expm1(own["value"])
        own = own[
            (scale * own["value"] - value).abs() <= 0.51 * 10.0 ** -len(number.partition(".")[2])
        ]
        assert len(own), (group, shown)
        if row.locator(".status").inner_text() == "breach":
            line, *ends = (
                float(row.locator(mark).get_attribute(name).rstrip("%"))
                for mark, name in ((".floor", "x1"), (".limits", "x1"), (".limits", "x2"))
            )
            assert max(ends) <= line if set(own["worse"]) == {"lower"} else min(ends) >= line


def test_a_group_is_given_once_with_its_intersections_folded_under_it(adult, visit):
    page = visit(adult / "report.html")
    rows = page.locator(".glance tr:has(.status.breach) th")
    groups = rows.locator("b").all_inner_texts()
    assert groups[0] == "Female" and len(groups) == len(set(groups))
    assert not [group for group in groups if "×" in group]
    assert "White × Female" in rows.first.inner_text()
    assert page.inner_text(".verdict").startswith(f"Action needed: {len(groups)} findings")
    assert len(re.findall(r"of those [\d,]+ people", page.inner_text("#summary"))) == 1


def test_what_does_not_apply_is_left_out(lending, hiring, pay, adult, visit):
    def parts(folder):
        page = visit(folder / "report.html")
        has_law = "Local Law 144" in page.inner_text("main")
        return {*page.locator("h2, #summary dt").all_inner_texts(), *["law"] * has_law}

    optional = {"law", "History", "Alternatives", "The alternative", "Like for like", "Proxies"}
    assert parts(lending) & optional == optional - {"law"}
    assert parts(hiring) & optional == {"law"}
    assert parts(pay) & optional == {"Like for like", "Proxies"}
    assert parts(adult) & optional == {"Alternatives", "The alternative", "Proxies"} | (
        parts(adult) & {"History"}
    )
    assert "critic's value" in visit(adult / "report.html").inner_text("#annex")


def test_the_walk_throughs_find_what_they_say(lending, hiring, pay, visit):
    def found(folder):
        entries = json.loads((folder / "summary.json").read_bytes())["open_findings"]
        return {(e["group"], e["subject"], e["metric"]): e for e in entries if "figure" in e}

    assert set(found(hiring)) == {("Black", "test", "impact_ratio")}
    assert set(found(pay)) == {("female", "salary", m) for m in ("mean_gap", "like_for_like_gap")}
    assert found(pay)["female", "salary", "like_for_like_gap"]["figure"][:2] in ("−5", "−6")
    assert {("female", s, "like_for_like_gap") for s in ("decision", "rate")} < set(found(lending))
    assert {entry["owner"] for entry in found(lending).values()} == {"Head of credit risk"}
    assert (lending.parents[1] / "data/work/count/pairs.csv").exists()
    summary = visit(lending / "report.html").inner_text("#summary")
    assert "revision 2" in summary and summary.count("The score is being rebuilt") == 1


def test_bands_of_age_rise(compas_with_labels, visit):
    page, seen = visit(compas_with_labels / "report.html"), 0
    bands = ["under 25", "25 to 45", "46 and over"]
    for table in page.locator("#findings tbody:has(tr.block)").all():
        names = [text.split("\n")[0] for text in table.locator("th[scope=row]").all_inner_texts()]
        own = [name for name in names if name in bands]
        seen += len(own) == 3
        assert own == sorted(own, key=bands.index)
    assert seen


def test_without_a_pass_it_says_why_and_a_met_goal_does_not_read_as_one(tmp_path, visit):
    project, hidden = new_project(tmp_path), loans(1, ratio=0.7, rows=2000)
    refused = hidden.index[(hidden["sex"] == "female") & (hidden["score"] < 0.3)]
    hidden.loc[refused[:300], "sex"] = None
    deliver(project, "2026-01", loans(2, rows=24))
    deliver(project, "2026-02", hidden)
    computed(project)
    tiny, blank = (
        visit(project.reports / month / "report.html").inner_text("#summary")
        for month in ("2026-01", "2026-02")
    )
    assert "could not be assessed. A comparison needs 30 people on each side." in tiny
    evidence = visit(project.reports / "2026-01/report.html").inner_text("main")
    assert "protected column was not examined: 24 rows are too few" in evidence
    assert "could overturn a pass" in blank
    assert "already meets your goal" in blank and "meeting it is no pass" in blank


def test_a_control_is_named_with_how_little_or_much_it_explains(lending, visit):
    summary = visit(lending / "report.html").inner_text("#summary")
    said = re.search(r"raw gap for female in the share who were .*? is −([\d.]+) points", summary)
    drivers = pd.read_csv(lending / "drivers.csv").query("part == 'raw' and subject != 'rate'")
    assert (-100 * drivers["value"] - float(said[1])).abs().min() <= 0.05
    assert re.search(r"accounts for (the most, −[\d.]+ points|any of it)", summary)
