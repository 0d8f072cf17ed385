"""Money, percents, bands, and codes that stand for no answer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from reaudit.base.errors import InputError

SCORED = {"label": {"name": "x", "at_least": 1}}


def column(*cells):
    return pd.DataFrame({"sex": "F", "hired": "yes", "x": cells}).to_csv(index=False)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$67,392.37 ", "$5", "-$1.50", "$-2", "($3)", "$(4)"], [67392.37, 5, -1.5, -2, -3, -4]),
        (["$95,000", "$1,200", " $ -   ", "NA"], [95000, 1200, 0, None]),
        (["3,332.60", "(978.53)", "(1,000.00)", "12.5-"], [3332.6, -978.53, -1000, -12.5]),
        (["8.2%", " 11 %", "-0.5%", "(3%)", "0"], [8.2, 11, -0.5, -3, 0]),
        (["1.234,50 €", "7,5 €", "(2 €)"], [1234.5, 7.5, -2]),
        (["USD 1,000.50", "20"], [1000.5, 20]),
        (["8,2 %", "10 %"], [8.2, 10]),
    ],
)
def test_money_percents_and_accountants_negatives_are_numbers(read, cells, numbers):
    rows, account = read(column(*cells))
    assert rows["feature:x"] == numbers
    assert any("without its signs" in note for note in account.notes)


@pytest.mark.parametrize("cells", [["$5", "€5"], ["8%", "0.08"], ["(5", "3"], ["-(5)", "3"]])
def test_units_or_signs_that_do_not_agree_are_not_guessed_at(read, cells):
    with pytest.raises(InputError, match="not a plain number"):
        read(column(*cells), SCORED)


@pytest.mark.parametrize("cell", ["1.234 €", "1,234 €", "(1,234)"])
def test_a_mark_that_could_be_either_is_asked_about(read, cell):
    with pytest.raises(InputError, match=r"ingest\.decimal"):
        read(column(cell, cell))


def test_any_amount_reads_back_as_it_was_formatted(read):
    amounts = np.random.default_rng(0).normal(0, 10.0 ** np.arange(8).repeat(25)).round(2)
    cells = [f"${a:,.2f} " if a >= 0 else f"(${-a:,.2f})" for a in amounts]
    assert read(column(*cells))[0]["feature:x"] == amounts.tolist()


def test_a_model_can_learn_from_a_column_of_dollars(read):
    income = np.random.default_rng(0).normal(60_000, 15_000, 600).round(2)
    hired = np.where(income > 55_000, "yes", "no")
    rows, _ = read(
        pd.DataFrame({"sex": "F", "pay": [f"${a:,.2f}" for a in income], "hired": hired})
    )
    pay = np.array(rows["feature:pay"])[:, None] / 1000
    assert LogisticRegression().fit(pay, rows["label"]).score(pay, rows["label"]) >= 0.99


def test_a_warning_quotes_a_usual_or_common_text_and_only_the_terminal_a_rare_one(read):
    numbers = list(map(str, range(20))) * 2
    assert "text such as 'Exempt'" in read(column(*numbers, "Exempt"))[1].warnings[0]
    assert "text such as 'see file'" in read(column(*numbers, *["see file"] * 10))[1].warnings[0]
    _, account = read(column(*numbers, "Ann Example"))
    assert "Ann" not in account.model_dump_json()
    assert "'Ann Example'" in account.asides[0]


def test_bands_among_numbers_are_kept_and_never_called_missing(read):
    cells = ["36", "20%-<30%", "<20%", ">60%", "50%-60%"]
    rows, account = read(column(*cells))
    assert rows["feature:x"] == cells
    assert "bands such as '20%-<30%'" in account.warnings[0]
    assert "ingest.missing" not in account.warnings[0]
    with pytest.raises(InputError, match="'20%-<30%': that is a band"):
        read(column(*cells), types={"x": "number"})


AGES, SCORES = list(range(18, 80)), list(range(300, 851, 10))
CUTS = {
    "bins": ({"protected": {"x": {"bins": [62]}}}, {}),
    "a label": ({"label": {"name": "x", "below": 62}}, {}),
    "a decision": ({"decision": {"name": "x", "at_least": 62}}, {}),
    "a filter": ({}, {"keep": {"x": {"at_least": 21}}}),
}


@pytest.mark.parametrize(("columns", "ingest"), CUTS.values(), ids=CUTS)
@pytest.mark.usefixtures("small_batches")
def test_a_code_among_numbers_that_are_cut_stops_the_run_until_it_is_listed(read, columns, ingest):
    text = column(8888, 8888, *AGES, 9999)
    with pytest.raises(InputError, match="'x' holds 8888, 9999 in 3 rows"):
        read(text, columns, **ingest)
    for listed in ({"missing": [8888, 9999]}, {"genuine": {"x": [8888, 9999]}}):
        assert read(text, columns, **ingest, **listed)[1].rows_read == 65


@pytest.mark.parametrize(
    ("usual", "codes", "is_doubted"),
    [
        (AGES, [999], True),
        (AGES, [-1], True),
        (AGES, [99] * 5, True),
        (SCORES, [999] * 3, True),
        (SCORES, [9999], True),
        ([0.1, 0.4, 0.5, 0.9], [-9], True),
        ([1, 2, 3, 4, 5], [9], True),
        ([30, 70], [8888], True),
        (AGES, [99], False),
        (AGES, [88] * 5, False),
        (list(range(97)), [97, 98, 99] * 5, False),
        (list(range(0, 990, 7)), [999] * 50, False),
        ([0, 1], [-1], False),
        ([0, 1, 2, 3], [-1], False),
        ([-0.5, 0.2, 0.7, 2.5], [-1], False),
    ],
)
def test_a_number_is_doubted_only_where_it_stands_apart(read, usual, codes, is_doubted):
    frame = pd.DataFrame({"sex": "F", "x": [*usual, *codes]})
    if is_doubted:
        with pytest.raises(InputError, match=f"holds {codes[0]} in"):
            read(frame, SCORED)
    else:
        assert len(read(frame, SCORED)[0]["label"]) == len(frame)


def test_an_amount_that_is_listed_as_missing_is_no_number(read):
    assert read(column("$5", "($9)"), missing=["($9)"])[0]["feature:x"] == [5, None]
