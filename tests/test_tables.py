import numpy as np
import pandas as pd

from reaudit.base.tables import from_csv, to_csv

TEXTS = [
    "=1+1",
    "+SUM(A1)",
    "- 50000.",
    "@cmd",
    "\tx",
    " =x",
    "'s",
    "NA",
    "",
    "01",
    "-1",
    'a,"b"\nc',
]


def test_formulas_become_text_and_numbers_stay_numbers():
    written = to_csv(
        pd.DataFrame({"=name": ["=1+1", "-1", "<=50K"], "value": [-0.5, np.inf, np.nan]})
    )
    assert written == "'=name,value\n'=1+1,-0.5\n-1,\n<=50K,\n"


def test_text_reads_back_unchanged():
    table = from_csv(to_csv(pd.DataFrame({"group": TEXTS, "n": 1})), numbers=["n"])
    assert table["group"].tolist() == TEXTS
    assert table["n"].sum() == len(TEXTS)
