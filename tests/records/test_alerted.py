"""Which problems are news to an address, as months arrive and are restated."""

import shutil
from pathlib import Path
from random import Random

import pytest

from reaudit.records.alerted import Alerted
from reaudit.settings.columns import Columns

STORED = Path(__file__).parents[1] / "stored"


class Audits:
    """Stands in for the archive, and for one address that confirms every alert."""

    def __init__(self, folder):
        self.folder, self.summaries, self.merge = folder, {}, {}
        self.since = "2026-01"

    def names(self):
        return sorted(self.summaries)

    def summary(self, name):
        return self.summaries[name]

    def publish(self, month, since=None, group="female", response=None, **strata):
        """`since` is the month in which the whole group's finding opened, and each stratum's."""
        named = {"subject": "decision", "attribute": "sex", "metric": "impact_ratio"}
        named |= {"response": response, "until": "2026-06"} if response else {}
        status = "accepted" if response == "accepted" else "action"
        opened = {"": since} | {f"job={job}": start for job, start in strata.items()}
        findings = [
            named | {"group": group, "stratum": stratum, "open_since": f"2026-0{start}"}
            for stratum, start in opened.items()
            if start
        ]
        problems = [lead | {"status": status, "findings": findings} for lead in findings[:1]]
        self.summaries[f"2026-0{month}"] = {"open_findings": findings, "problems": problems}
        return self.send() if self.since else 0

    def send(self, address="1 (http)"):
        protected = {"sex": {"merge": self.merge}}
        columns = Columns(decision={"name": "score", "at_least": 0}, protected=protected)
        alerted = Alerted.of(self, self.since)
        sent = [problem["snapshot"] for problem in alerted.due(self, address, columns)]
        alerted.save(self)
        return len(sent)


@pytest.fixture
def audits(tmp_path):
    return Audits(tmp_path)


def test_a_problem_is_news_when_it_opens_and_when_it_opens_again(audits):
    since = (1, 1, None, 4, 4)
    assert [audits.publish(month, s) for month, s in enumerate(since, 1)] == [1, 0, 0, 1, 0]
    assert (audits.send(), audits.send("2 (http)"), audits.send("2 (http)")) == (0, 2, 0)


def test_a_restatement_is_news_only_if_it_opens_a_problem(audits):
    assert [audits.publish(1, since) for since in (1, 1, None, 1)] == [1, 0, 0, 1]


@pytest.mark.parametrize(("before", "after"), [((None, 2), (1, 1)), ((1, 1), (None, 2))])
def test_a_restatement_that_moves_a_problems_start_is_not_news(audits, before, after):
    assert audits.publish(1, before[0]) + audits.publish(2, before[1]) == 1
    later = [audits.publish(1, after[0]), audits.publish(2, after[1]), audits.publish(3, after[1])]
    assert later == [0, 0, 0]


def test_a_month_that_has_not_seen_a_restatement_does_not_make_it_news_twice(audits):
    steps = [(1, None), (2, None), (1, 1), (3, 1)]
    assert [audits.publish(*step) for step in steps] == [0, 0, 1, 0]


def test_a_problem_is_news_when_it_spreads_to_everyone_but_not_when_it_narrows(audits):
    assert [audits.publish(1, clerk=1), audits.publish(2, 2, clerk=1)] == [1, 1]
    assert [audits.publish(3, 2, clerk=1, cook=3), audits.publish(4, cook=3)] == [0, 0]
    assert audits.publish(5, 5, cook=3) == 1


def test_a_group_that_merge_renames_is_not_news(audits):
    audits.publish(1, 1)
    audits.merge = {"F": ["Female"]}
    assert [audits.publish(2, 1, "F"), audits.publish(1, 1, "F")] == [0, 0]


def test_undoing_a_merge_does_not_send_an_old_problem_again(audits):
    audits.publish(1, 1)
    audits.merge = {"F": ["Female"]}
    audits.publish(2, 1, "F")
    audits.merge = {}
    assert audits.send() == 0


def test_nothing_is_sent_twice_in_a_row_whatever_is_published_or_merged(audits):
    random, total = Random(0), 0
    for _ in range(60):
        month, group = random.randint(1, 4), random.choice(["a", "b"])
        since, clerk = (random.choice([None, random.randint(1, month)]) for _ in range(2))
        before = audits.summaries.get(f"2026-0{month}", {})
        response = random.choice([None, "accepted", "lapsed"])
        total += audits.publish(month, since, group, response, clerk=clerk)
        for part, rows in before.items():
            audits.summaries[f"2026-0{month}"][part] += [r for r in rows if r["group"] != group]
        audits.merge = random.choice([{}, {"a": ["b"]}, {"c": ["a"]}])
        audits.send()
        assert audits.send() == 0
    assert total > 5


def test_a_problem_is_news_whenever_its_acceptance_ends(audits):
    responses = (None, "accepted", None, None, "accepted", "lapsed", "lapsed", None)
    sent = [audits.publish(month, 1, response=r) for month, r in enumerate(responses, 1)]
    assert sent == [1, 0, 1, 0, 0, 1, 0, 0]
    assert [audits.publish(8, 1, response=r) for r in ("accepted", None, None)] == [0, 1, 0]


def test_months_before_the_first_alert_are_news_only_where_they_change(audits):
    audits.since = None
    for month, since in ((2, 2), (3, None), (4, 4), (5, 4)):
        audits.publish(month, since)
    audits.since = "2026-05"
    assert [audits.send(), audits.publish(2, 2)] == [1, 0]
    assert [audits.publish(1, 1, "other"), audits.publish(3, 3, "third")] == [1, 1]


@pytest.mark.parametrize("sample", ["stack-format-1", "alerted-format-2"])
def test_what_a_stored_file_confirms_is_not_sent_again(audits, sample):
    audits.publish(1, 1)
    shutil.copy(STORED / sample / "alerted.json", audits.folder)
    assert [audits.publish(2, 1), audits.send("2 (http)"), audits.send("3 (http)")] == [0, 0, 1]
    assert [audits.publish(1), audits.publish(2), audits.publish(1, 1)] == [0, 0, 1]
