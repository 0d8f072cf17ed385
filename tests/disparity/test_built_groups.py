"""Groups as real exports give them, from the rows to the verdict."""

import numpy as np
import pandas as pd
import pytest
from months import DECIDED, Months, figure, people, said

from reaudit import InputError, audit
from reaudit.base.answers import is_non_answer


def grouped(**settings):
    return DECIDED | {"protected": {"group": settings}}


def finding(result, group):
    row = figure(result.findings, group=group)
    return round(row["value"], 3), row["status"], row["reference"]


NON_ANSWERS = [
    *("Race Not Available", "Decline to state", "Unknown", "?", "PREFER NOT TO SAY", "N/A"),
    *("I don't wish to answer", "I do not want to answer", "Not_Specified", "Unknown/Invalid"),
    "Information not provided by applicant in mail, Internet, or telephone application",
]


@pytest.mark.parametrize("value", NON_ANSWERS)
def test_a_non_answer_is_shown_and_is_neither_reference_nor_judged(value):
    result = audit(people(A=(300, 400), B=(280, 400), **{value: (95, 100)}), grouped())
    assert finding(result, "B")[::2] == (0.933, "A")
    assert value not in {*result.findings["group"], *result.local_law_144["group"]}
    shown = figure(result.groups, group=value)
    assert (shown["metric"], shown["value"], shown["n"]) == ("favourable_rate", 0.95, 100)
    assert f"95% of the 100 whose group is “{value}”" in said(result)


@pytest.mark.parametrize(
    "value",
    [
        "Not Hispanic or Latino",
        "No",
        "None",
        "NA",
        "Other",
        "Hispanic, unspecified",
        "Not disabled",
    ],
)
def test_an_answer_is_not_taken_for_none(value):
    assert not is_non_answer(value)


def test_params_can_make_a_non_answer_a_group_and_the_reverse():
    rows = people(A=(300, 400), Unknown=(20, 100), X=(99, 100))
    assert finding(audit(rows, grouped(answers="unknown", non_answers="x")), "Unknown")[1:] == (
        "breach",
        "A",
    )
    assert finding(audit(rows, grouped(reference="Unknown")), "A")[2] == "Unknown"
    assert finding(audit(rows, grouped(merge={"X": ["Unknown"]})), "X")[0] == 0.793


def test_non_answers_can_overturn_a_pass_as_blanks_can():
    rows = people(A=(700, 1000), B=(700, 1000), Unknown=(350, 500))
    result, blank = (audit(r, DECIDED) for r in (rows, rows.replace("Unknown", None)))
    pd.testing.assert_frame_equal(result.findings, blank.findings)
    assert result.verdict == "inconclusive"
    assert "Fill in the blanks" not in said(result)
    assert audit(rows, DECIDED, policy={"assumed": ["left_out"]}).verdict == "cleared"


def test_na_and_a_likely_code_are_quoted_until_params_settle_them():
    rows = people(A=(30, 40), NA=(30, 40), **{"8888": (30, 40)})
    assert "'8888' is judged as a group" in audit(rows, DECIDED).notes[0]
    assert not audit(rows, grouped(answers=["NA"], non_answers=[8888])).notes


def test_a_finding_on_what_is_now_a_non_answer_lapses_and_no_window_judges_it():
    rows, months = people(A=(300, 400), B=(300, 400), X=(20, 100)), Months(policy={"windows": [2]})
    assert months.audit(rows)[0].verdict == "action"
    months.set(grouped(reference="A", non_answers=["X"]), policy={"windows": [2]})
    review, tables = months.audit(rows)
    assert (review.open_findings, [entry.finding.group for entry in review.lapsed]) == ([], ["X"])
    assert "X" not in {*tables["findings"]["group"], *tables["history"]["group"]}


@pytest.mark.parametrize("code", [8888, "Not stated"])
def test_a_code_for_no_age_stays_out_of_the_bins(code):
    rows = people(young=(160, 200), old=(50, 100), none=(95, 100))
    ages = {"young": 25 + rows.index % 37, "old": 62 + rows.index % 20}
    rows["group"] = [ages[g][i] if g in ages else code for i, g in enumerate(rows["group"])]
    result = audit(rows, grouped(bins=[62], non_answers=[8888]))
    assert finding(result, "62 and over") == (0.625, "breach", "under 62")
    assert figure(result.groups, group=str(code))["value"] == 0.95


def test_codes_merge_into_one_group():
    codes = [2, *range(21, 27)]
    rows = people(**{"5": (240, 300)}, **{str(code): (10, 20) for code in codes})
    result = audit(rows.astype(int), grouped(reference=5, merge={"Asian": [*codes, 27]}))
    assert finding(result, "Asian") == (0.625, "breach", "5")


SEVERAL = dict.fromkeys(
    ["Black;White", "White; Black", "Asian;White", "White;Asian;Black"], (8, 20)
)


def test_several_answers_in_a_cell_make_one_group():
    rows = people(White=(320, 400), Black=(80, 100), **SEVERAL)
    unsplit = audit(rows, grouped())
    assert unsplit.verdict != "cleared" and 'split_at: ";"' in unsplit.notes[0]
    assert finding(audit(rows, grouped(split_at=";")), "Two or more")[:2] == (0.5, "breach")


def test_answers_are_merged_and_non_answers_dropped_before_they_are_counted():
    cells = [
        "Chinese/Filipino",
        "Asian/Unknown",
        "asian/",
        "Unknown/Chinese",
        "White/Chinese",
        "N/A",
        "/",
    ]
    rows = pd.DataFrame({"group": cells, "decided": 1})
    settings = grouped(split_at="/", several="Mixed", merge={"Asian": ["Chinese", "Filipino"]})
    sizes = audit(rows, settings).counts.set_index("group")["n"].to_dict()
    assert sizes == {"Asian": 4, "Mixed": 1, "N/A": 1, "": 1}


def test_earlier_months_follow_a_new_split():
    rows, months = people(White=(320, 400), **SEVERAL), Months(grouped(), policy={"windows": [2]})
    months.audit(rows)
    months.set(grouped(split_at=";"), policy={"windows": [2]})
    assert figure(months.audit(rows)[1]["findings"], group="Two or more", window="2")["n"] == 160


ONE_HOT = {name: f"group_{name}" for name in ("White", "Black", "Asian")}


@pytest.mark.parametrize("ticks", [(0, 1), (False, True), ("No", "YES"), (None, "x"), (0.0, 100.0)])
def test_a_column_for_each_group_gives_the_audit_of_one_column(ticks):
    rows = people(White=(240, 300), Black=(360, 600), Asian=(30, 100))
    columns = {c: [ticks[own] for own in rows["group"] == name] for name, c in ONE_HOT.items()}
    built = audit(rows.drop(columns="group").assign(**columns), grouped(columns=ONE_HOT))
    assert finding(built, "Black")[::2] == (0.75, "White")
    pd.testing.assert_frame_equal(built.groups, audit(rows, grouped()).groups)


def test_rows_with_several_ticks_or_none_are_told_of():
    rows = pd.DataFrame({"w": [1, 1, 0, 0, None], "b": [0, 1, 0, 1, None], "decided": 1})
    columns = {"White": "w", "Black": "b"}
    result = audit(rows, grouped(columns=columns))
    sizes = result.counts.set_index("group")["n"].to_dict()
    assert sizes == {"White": 1, "Black": 1, "Two or more": 1, "": 2}
    assert "In 1 row, every column of 'group' is 0" in result.notes[-1]
    with_rest = audit(rows, grouped(columns=columns, rest="Other")).counts.set_index("group")["n"]
    assert (with_rest["Other"], with_rest[""]) == (1, 1)


@pytest.mark.parametrize("value", [2, 99, -1, "maybe"])
def test_a_code_among_ticks_is_quoted(value):
    rows = pd.DataFrame({"w": [1, 0, 1, value], "b": [0, 1, 0, 0], "decided": 1})
    with pytest.raises(InputError, match=f"row 4 of 'w' holds '{value}'"):
        audit(rows, grouped(columns={"White": "w", "Black": "b"}))


def counts_of_people():
    cells = [("M", 1, 75), ("M", 0, 25), ("F", 1, 55), ("F", 0, 45)]
    rows = [(sex, f"job{job}", decided, n) for job in range(40) for sex, decided, n in cells]
    return pd.DataFrame(rows, columns=["group", "job", "decided", "n"])


def test_counts_confirm_what_weights_cannot_and_such_weights_draw_a_note():
    counted, weighted = (
        audit(counts_of_people(), grouped() | {r: "n"}) for r in ("count", "weight")
    )
    assert finding(counted, "F") == (0.733, "breach", "M")
    assert weighted.verdict != "action" and "columns.count" in weighted.notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_counts_gives_every_table_of_its_rows(seed, monkeypatch):
    monkeypatch.setattr("reaudit.reading.table.BATCH_ROWS", 700)
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "group": random.choice(["A", "B", "Unknown", None], 60),
            "job": random.choice(["x", "y", "z"], 60),
            "score": random.integers(0, 20, 60),
            "repaid": random.choice([0, 1, None], 60),
            "w": random.choice([0.5, 2], 60),
            "n": random.integers(0, 90, 60),
        }
    )
    columns = grouped() | {
        "decision": {"name": "score", "at_least": 8},
        "label": {"name": "repaid", "favourable": [1]},
        "strata": ["job"],
        "weight": "w" if seed else None,
    }
    ingest = {"keep": {"job": {"none_of": ["z"]}}}
    counted = audit(table, columns | {"count": "n"}, ingest=ingest)
    expanded = audit(table.loc[table.index.repeat(table["n"])], columns, ingest=ingest)
    assert (counted.headline, counted.notes[0]) == (expanded.headline, expanded.notes[0])
    for name in ("groups", "findings", "calibration", "gaps", "reliability", "local_law_144"):
        pd.testing.assert_frame_equal(getattr(counted, name), getattr(expanded, name))


@pytest.mark.parametrize(
    ("count", "cause"),
    [
        ("2.5", "whole number"),
        ("-1", "whole number"),
        ("", "nothing"),
        ("<5", "'<5'"),
        ("1e12", "limit"),
    ],
)
def test_a_count_that_is_none_is_refused(count, cause):
    rows = pd.DataFrame({"group": ["A", "B"], "decided": 1, "n": ["1,200", count]})
    with pytest.raises(InputError, match=cause):
        audit(rows, DECIDED | {"count": "n"})
