import io

import openpyxl
import pandas as pd
import pytest
from months import Months

from reaudit.report.context import Context
from reaudit.report.files import workbook

pytestmark = pytest.mark.xdist_group("reports")
CONTEXT = Context("2026-01", Months().params)


@pytest.mark.slow
def test_its_sheets_are_the_csv_files(lending):
    sheets = pd.read_excel(lending / "tables.xlsx", None, engine="openpyxl")
    assert list(sheets)[:4] == ["about", "findings", "responses", "groups"]
    assert sheets.pop("responses")["owner"].tolist() == ["Head of credit risk"]
    for name in list(sheets)[1:]:
        expected = pd.read_csv(lending / f"{name}.csv")
        pd.testing.assert_frame_equal(sheets[name], expected, check_dtype=False, obj=name)


def test_text_stays_text_and_a_long_table_says_that_it_is_cut(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 6)
    names = ["=1+1", "{=SUM(A1)}", "007", "1e5", "http://example.org", "2026-01", "left out"]
    table = pd.DataFrame({"group": names, "value": [0.5, float("inf"), *[None] * 5]})
    content = workbook.workbook({"findings": table}, [], "=verdict", CONTEXT)
    assert content == workbook.workbook({"findings": table}, [], "=verdict", CONTEXT)
    book = openpyxl.load_workbook(io.BytesIO(content))
    cells = book["findings"]["A"][1:]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [
        (n, "s", None) for n in names[:6]
    ]
    assert [cell.value for cell in book["findings"]["B"][1:3]] == [0.5, None]
    assert book["about"]["A2"].data_type == "s"
    assert [cell.value for cell in book["about"][6]][2:] == [7, 1]
