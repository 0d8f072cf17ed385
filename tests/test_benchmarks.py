"""Benchmarks call internal code, and CI does not run them. These catch the calls going stale."""

import numpy as np
from blind_rules import hard_limits
from small_projects import loans

from benchmarks import check_speed, error_rates, group_metrics, like_for_like
from reaudit.disparity.evidence.period import Period
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params


def test_check_speed_times_each_kind_of_decision(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["check_speed", "--rows", "2000"])
    check_speed.main()
    assert capsys.readouterr().out.count(" × |") == len(check_speed.DECISIONS)


def test_error_rates_finds_a_plain_breach():
    columns = {"decision": {"name": "score", "at_least": 0.3}, "protected": {"sex": {}}}
    params = parse_params({"columns": columns}, source="test")
    (month,) = SnapshotReader(loans(1, ratio=0.3), params.columns, params.ingest, features=False)
    period = Period(["1"], error_rates.counts_of(month, params))
    assert "breach" in set(error_rates.findings_of(period, params)["status"])


def test_group_metrics_gives_the_rates():
    rows = loans(1).assign(race="A", income=np.resize([">50K", "<=50K"], 400), decided=False)
    rows.loc[:99, "decided"] = True
    rates = group_metrics.ours(rows)[1].query(
        "subject == 'decision' and metric == 'favourable_rate'"
    )
    assert set(rates["value"]) == {0.25}


def test_like_for_like_finds_a_planted_gap_and_its_files():
    found = like_for_like._audit((0, hard_limits, 2_000, 0.3, 0.3))
    assert found["decision"] and found["rate"] and found["right_files"] >= 45
