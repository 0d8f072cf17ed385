"""Records, revisions, and the history that each audit sees."""

import hashlib
import re

import pandas as pd
import pytest
from small_projects import computed, contents, deliver, loans, published, set_param

from reaudit.base.errors import InputError
from reaudit.records.archive import Archive
from reaudit.records.backlog import Backlog
from reaudit.records.recall import history_for

pytestmark = pytest.mark.xdist_group("small project")


def months_seen(project, snapshot):
    return {month.snapshot: month for month in Archive(project).history_used(snapshot).months}


def test_the_record_names_data_params_and_code(audited):
    record = published(audited, "2026-02", "record.json")
    raw = (audited.snapshots / "2026-02.csv").read_bytes()
    assert record["data"]["snapshot"]["rows"]["sha256"] == hashlib.sha256(raw).hexdigest()
    assert record["rows_read"] == 400
    assert record["params"]["policy"]["floor"] == 0.8
    assert record["code"]["versions"]["pandas"] == pd.__version__
    assert str(audited.root).encode() not in b"".join(contents(audited.reports).values())


@pytest.mark.slow
def test_a_restated_month_is_kept_and_reaches_only_the_next_new_audit(project):
    (project.reports / "2026-01" / "signed.pdf").write_text("signed")
    january, february = (contents(project.reports / name) for name in ("2026-01", "2026-02"))

    deliver(project, "2026-01", loans(1, ratio=0.4))
    assert computed(project)["2026-02"] == set()
    kept = contents(project.reports / "2026-01" / "revisions" / "1")
    notice = re.compile(rb'<aside class="revision-notice".*?</aside>', re.DOTALL)
    assert kept.keys() == january.keys() and b"Superseded" in kept["report.html"]
    assert [n for n in kept if notice.sub(b"", kept[n]) != january[n]] == ["publication.json"]
    assert not (project.reports / "2026-01" / "signed.pdf").exists()
    assert published(project, "2026-01", "publication.json")["revision"] == 2
    assert contents(project.reports / "2026-02") == february

    deliver(project, "2026-03", loans(3))
    computed(project)
    restated = (project.reports / "2026-01" / "counts.csv").read_bytes()
    assert restated != january["counts.csv"]
    assert months_seen(project, "2026-03")["2026-01"].files["counts.csv"].encode() == restated


@pytest.mark.slow
def test_late_labels_make_their_month_wait_and_restate_it(project):
    def has_error_rates():
        groups = pd.read_csv(project.reports / "2026-03" / "groups.csv")
        rates = groups[(groups.subject == "decision") & (groups.metric == "true_positive_rate")]
        return rates[rates.window.isna()].value.notna().any()

    deliver(project, "2026-03", loans(3).assign(repaid=None))
    computed(project)
    assert not has_error_rates()
    loans(3)[["id", "repaid"]].to_csv(project.labels / "2026-03.csv", index=False)
    assert Backlog(project).waiting() == ["2026-03"]
    computed(project)
    assert has_error_rates()
    assert published(project, "2026-03", "publication.json")["changed"] == ["data"]
    assert (project.reports / "2026-03/revisions/1/report.html").exists()


@pytest.mark.slow
def test_a_month_that_arrives_late_enters_the_newest_audits_history(project):
    deliver(project, "2025-12", loans(12))
    ran = computed(project)
    assert list(ran) == ["2025-12", "2026-02"]
    assert ran["2026-02"] == {"validate", "monitor", "report"}
    assert list(months_seen(project, "2026-02")) == ["2025-12", "2026-01"]
    assert list(months_seen(project, "2026-01")) == []


@pytest.mark.slow
def test_deleting_old_snapshots_loses_no_history(project):
    deliver(project, "2026-03", loans(3))
    computed(project)
    with_rows = contents(project.reports / "2026-03", "*.csv")
    for name in ("2026-01", "2026-02"):
        (project.snapshots / f"{name}.csv").unlink()
    (project.reports / "2026-03").rename(project.root / "set aside")
    computed(project)
    assert list(months_seen(project, "2026-03")) == ["2026-01", "2026-02"]
    assert contents(project.reports / "2026-03", "*.csv") == with_rows


@pytest.mark.slow
def test_a_training_window_is_recorded(project):
    set_param(project, "normalize.window", 3)
    computed(project)
    earlier = published(project, "2026-02", "record.json")["data"]["earlier"]
    assert [delivery["name"] for delivery in earlier] == ["2026-01"]


@pytest.mark.parametrize(
    ("text", "message"), [("{", "missing or damaged"), ('{"format": 99}', "newer reaudit")]
)
def test_an_unreadable_record_is_named_and_never_skipped(project, text, message):
    (project.reports / "2026-01" / "record.json").write_text(text)
    deliver(project, "2026-03", loans(3))
    backlog = Backlog(project)
    with pytest.raises(InputError, match=f"reports/2026-01/record.json .*{message}"):
        history_for(backlog.archive, backlog.inbox.delivery("2026-03"), backlog.inbox.names)
