"""Every kind of finding meets every mechanism. A new kind belongs in `benchmarks.books.KINDS`."""

from dataclasses import dataclass, replace

import pytest
from months import Months, figure, said

from benchmarks.books import KINDS, MESSES, Book
from benchmarks.first_screen import outside_limits
from reaudit.disparity.evidence.base import Evidence
from reaudit.disparity.evidence.means import Means
from reaudit.report.sentences import checks
from reaudit.settings.responses import Response

AMOUNTS = ["prices", "pay", "pay like for like"]
UNTESTED = {(kind, "a table of counts"): "does not show how the amounts vary" for kind in AMOUNTS}
"""The cells that the product cannot test, with the reason that it must give."""
BREACHES = {
    "none": {"group": "female"},
    "no reference": {"group": "female"},
    "judged within strata": {"group": "female", "stratum": "job=sales"},
    "one intersection": {"group": "female × B"},
    "weights": {"group": "female"},
    "a table of counts": {"group": "female"},
    "estimated groups": {"group": "female"},
    "each person on five rows": {"group": "female"},
    "the same people every month": {"group": "female"},
    "the market and the mix move": {"group": "female"},
    "the sequential test alone": {"group": "female", "window": "all"},
}
WITHHELD = {
    "women are the reference": "reference",
    "opposite gaps in two strata": "strata",
    "groups of 25": "small_groups",
    "blank outcomes": "left_out",
    "non-answers": "left_out",
}
QUICK = ("approvals", "prices")
every_kind = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=() if kind in QUICK else pytest.mark.slow) for kind in KINDS]
)


@dataclass
class Audited:
    months: Months
    verdict: str
    findings: object
    """Those of the kind's own subject and metric."""


def book_of(kind, mess, is_unfair):
    """Large enough that no result is left to chance, even within a stratum."""
    return Book(KINDS[kind], MESSES[mess], is_unfair, scale=max(2000 / KINDS[kind].people, 1))


def audited(kind, mess, *, is_unfair, months=None, **sections):
    book = book_of(kind, mess, is_unfair)
    history = Months(**book.params() | sections)
    for month in range(months or book.mess.months):
        review, tables = history.audit(book.snapshot(month), features=False)
        assert outside_limits(tables) == []
    own = f"subject == '{book.kind.subject}' and metric == '{book.kind.metric}'"
    return Audited(history, review.verdict, tables["findings"].query(own))


def test_every_mess_has_an_expected_result():
    assert sorted([*BREACHES, *WITHHELD]) == sorted(MESSES)


@every_kind
@pytest.mark.parametrize("mess", MESSES)
def test_a_real_gap_is_a_breach_or_withholds_the_pass_or_is_reported_as_untested(kind, mess):
    result = audited(kind, mess, is_unfair=True)
    findings, brief = result.findings, result.months.brief
    assert result.verdict != "cleared"
    if reason := UNTESTED.get((kind, mess)):
        assert set(findings["status"]) == {"not_assessable"}
        assert "Not tested by sex: " in brief.verdict and reason in brief.verdict
    elif mess in BREACHES or (mess == "women are the reference" and "like for like" in kind):
        key = BREACHES.get(mess, {"group": "female"})
        own = findings[(findings[list(key)] == list(key.values())).all(axis=1)]
        assert "breach" in set(own["status"]) and result.verdict == "action"
    else:
        own = findings[findings["withheld_by"] == WITHHELD[mess]]
        assert len(own) and own["premises"].str.contains(f"{WITHHELD[mess]}=failed").all()
        assert list(checks.failed(result.months.facts))


@pytest.mark.slow
@every_kind
@pytest.mark.parametrize("mess", MESSES)
def test_no_mess_makes_a_breach_where_there_is_no_gap(kind, mess):
    assert audited(kind, mess, is_unfair=False).verdict != "action"


@every_kind
def test_a_sound_file_is_cleared_with_every_premise_held(kind):
    result = audited(kind, "none", is_unfair=False)
    premises = dict(part.split("=") for part in result.findings["premises"].item().split())
    assert result.verdict == "cleared" and set(premises.values()) == {"held"}
    assert {"reference", "left_out", "small_groups"} <= set(premises)


@every_kind
def test_a_premise_can_be_assumed(kind):
    result = audited(kind, "non-answers", is_unfair=True, policy={"assumed": ["left_out"]})
    finding = figure(result.findings, group="female")
    assert finding["withheld_by"] == "" and "left_out=assumed" in finding["premises"]


@every_kind
def test_five_rows_for_each_person_add_no_certainty(kind):
    once, fivefold = (
        figure(audited(kind, mess, is_unfair=True).findings, group="female")
        for mess in ("none", "each person on five rows")
    )
    assert fivefold["high"] - fivefold["low"] == pytest.approx(once["high"] - once["low"], rel=0.15)


@every_kind
def test_new_people_are_pooled_and_tracked_and_recurring_people_are_not_pooled(kind):
    result = audited(kind, "none", is_unfair=True, months=3)
    alone, pooled, whole = (figure(result.findings, window=w) for w in ("", "3", "all"))
    assert pooled["n"] == whole["n"] == pytest.approx(3 * alone["n"], rel=0.05)
    assert pooled["high"] - pooled["low"] < 0.7 * (alone["high"] - alone["low"])
    assert pooled["open_since"] == "m1" and whole["status"] == "breach"
    key = {"subject": alone["subject"], "metric": alone["metric"]}
    month = result.months.month
    assert figure(month.history, **key, snapshot="m3", window="3")["value"] == pooled["value"]
    assert figure(month.changes, **key, against="previous")["after"] == alone["value"]
    recurring = audited(kind, "the same people every month", is_unfair=True)
    assert set(recurring.findings["window"]) == {""}


@every_kind
def test_a_response_accepts_it_until_it_gets_worse_and_a_mended_finding_closes(kind):
    result = audited(kind, "none", is_unfair=True, policy={"windows": []})
    finding, months = figure(result.findings, group="female"), result.months
    accepted = Response(
        attribute="sex", group="female", response="accepted", reason="r", owner="o", until="m9"
    )
    book = book_of(kind, "none", is_unfair=True)

    def state(month, **bound):
        named = accepted.model_copy(update=bound | dict(finding[["subject", "metric"]]))
        months.responses = [accepted, named] if not bound else [named]
        review, _ = months.audit(book.snapshot(month), features=False)
        name = dict(finding[["subject", "metric", "group"]]).items()
        (entry,) = (e for e in review.open_findings if name <= e.finding.model_dump().items())
        return entry.answer.state

    parity = int(finding["metric"] == "impact_ratio")
    assert state(1) == "accepted"
    assert state(2, down_to=parity + 2 * (finding["value"] - parity)) == "accepted"
    assert state(3, down_to=parity + 0.3 * (finding["value"] - parity)) == "worsened"
    months.responses = []
    review, tables = months.audit(
        replace(book, is_unfair=False, scale=3 * book.scale).snapshot(4), features=False
    )
    assert review.verdict == "cleared" and review.closed
    key = dict(finding[["subject", "metric"]])
    assert figure(tables["changes"], **key, against="previous")["changed"]


@pytest.mark.parametrize(("question", "premise"), [("missing", "left_out"), ("across", "strata")])
def test_a_kind_that_lacks_a_safeguard_gets_no_pass(monkeypatch, question, premise):
    monkeypatch.setattr(Means, question, getattr(Evidence, question))
    result = audited("prices", "opposite gaps in two strata", is_unfair=False)
    finding = figure(result.findings, group="female")
    assert (result.verdict, finding["withheld_by"]) == ("inconclusive", premise)
    assert f"{premise}=untestable" in finding["premises"]
    assert "was not tested: " in said(result.months)
