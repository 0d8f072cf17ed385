"""What reruns after each kind of change."""

import shutil
from pathlib import Path

import pytest
import yaml
from fsspec.implementations.memory import MemoryFileSystem
from small_projects import ALWAYS, computed, contents, deliver, loans, published, set_param, shell

import reaudit.flows
import reaudit.tasks
from reaudit.base.errors import InputError
from reaudit.flows.current import current_audit
from reaudit.records.code import loaded_code
from reaudit.records.plan import Plan
from reaudit.settings.loading import load_params
from reaudit.settings.stages import STAGE_PARAMS, restricted

pytestmark = pytest.mark.xdist_group("small project")


def every_stage(project):
    return set(yaml.safe_load((project.root / "dvc.lock").read_text())["stages"]) - ALWAYS


def test_a_second_run_computes_and_writes_nothing(project):
    before = {path: path.stat().st_mtime_ns for path in project.reports.rglob("*")}
    assert computed(project) == {"2026-02": set()}
    assert {path: path.stat().st_mtime_ns for path in project.reports.rglob("*")} == before


@pytest.mark.slow
def test_a_new_title_reruns_only_the_report(project):
    set_param(project, "report.title", "Loans")
    assert computed(project) == {"2026-02": {"report"}}
    assert published(project, "2026-02", "publication.json")["changed"] == ["params"]
    assert not (project.reports / "2026-01" / "revisions").exists()


@pytest.mark.slow
def test_a_methods_param_reruns_only_its_branch_and_going_back_reruns_nothing(project):
    tables = contents(project.reports / "2026-02", "*.csv")
    set_param(project, "represent.leace.access", "aware")
    branch = {"represent@leace", "classify", "probe", "study", "measure", "report"}
    assert computed(project) == {"2026-02": branch}
    set_param(project, "represent.leace.access", "blind")
    assert computed(project) == {"2026-02": set()}
    assert contents(project.reports / "2026-02", "*.csv") == tables


@pytest.mark.slow
def test_a_method_switched_off_leaves_no_old_result(project):
    models = project.reports / "2026-02" / "models.csv"
    assert "leace" in models.read_text()
    set_param(project, "represent.leace.enabled", False)
    computed(project)
    assert "leace" not in models.read_text()


@pytest.mark.slow
def test_where_and_when_it_runs_is_no_part_of_an_audit(project):
    set_param(project, "schedule.cron", "0 7 * * *")
    set_param(project, "compute.scheduler", "tcp://127.0.0.1:8786")
    assert computed(project) == {"2026-02": set()}


@pytest.mark.slow
def test_one_changed_cell_reruns_everything(project):
    rows = loans(2)
    rows.loc[0, "income"] += 1
    deliver(project, "2026-02", rows)
    assert computed(project) == {"2026-02": every_stage(project)}


@pytest.mark.slow
def test_an_upgrade_reruns_everything_and_an_edited_page_only_the_report(project, tmp_path):
    package = tmp_path / "upgrade" / "reaudit"
    for module, inner in ((reaudit, ""), (reaudit.flows, "flows"), (reaudit.tasks, "tasks")):
        shutil.copytree(Path(module.__path__[0]), package / inner, dirs_exist_ok=True)
    upgraded = {"PYTHONPATH": package.parent}
    assert "ingest" not in shell(project.root, "reaudit", "run", "--no-prefect", **upgraded)

    with (package / "stats" / "holm.py").open("a") as module:
        module.write("\n")
    stage = ("python", "-m", "reaudit.tasks", "count")
    assert "reaudit has changed" in shell(project.root, *stage, status=2, **upgraded)
    output = shell(project.root, "reaudit", "run", "--no-prefect", **upgraded)
    assert all(f"{stage}: ran" in output for stage in every_stage(project))
    assert published(project, "2026-02", "publication.json")["changed"] == ["code"]

    with (package / "report" / "templates" / "audit.html.jinja").open("a") as template:
        template.write("Edited.")
    output = shell(project.root, "reaudit", "run", "--no-prefect", **upgraded)
    assert {stage for stage in every_stage(project) if f"{stage}: ran" in output} == {"report"}
    assert "Edited." in (project.reports / "2026-02" / "report.html").read_text()


def test_the_order_of_protected_columns_is_part_of_a_fingerprint(project):
    fingerprints = []
    for order in (["sex", "debt"], ["debt", "sex"]):
        set_param(project, "columns.protected", {name: {} for name in order})
        fingerprints.append(
            Plan.of(
                load_params(project.params), loaded_code(), [], {}, must_match=True
            ).fingerprints
        )
    assert fingerprints[0]["normalize"] != fingerprints[1]["normalize"]


def test_a_stage_cannot_read_a_setting_that_dvc_does_not_watch(audited):
    params = restricted(load_params(audited.params), STAGE_PARAMS["leace"])
    assert params.represent.leace.enabled
    with pytest.raises(AttributeError):
        _ = params.policy
    with pytest.raises(AttributeError):
        _ = params.represent.nrl


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda project: set_param(project, "classify.c", 2), "params.yaml or reaudit has changed"),
        (lambda project: deliver(project, "2026-02", loans(9)), "files of 2026-02 have changed"),
        (lambda project: shutil.rmtree(project.work / "classify"), "has not finished classify"),
    ],
)
def test_stale_work_is_not_handed_over(project, spoil, message):
    with current_audit(project) as selection:
        assert selection.snapshot.name == "2026-02"
    spoil(project)
    with pytest.raises(InputError, match=message), current_audit(project):
        pass


@pytest.mark.slow
def test_a_pipeline_in_another_folder_is_left_alone(project):
    (project.root / "other").mkdir()
    (project.root / "other/dvc.yaml").write_text("stages: {fail: {cmd: exit 1}}")
    assert computed(project) == {"2026-02": set()}


@pytest.mark.slow
def test_a_long_lived_process_keeps_no_listing_of_earlier_runs(project):
    MemoryFileSystem().pipe("/theirs.tmp", b"Not DVC's")
    computed(project)
    first = set(MemoryFileSystem.store)
    computed(project)
    assert len(first) > 10 and first & set(MemoryFileSystem.store) == {"/theirs.tmp"}
    MemoryFileSystem().rm("/theirs.tmp")
