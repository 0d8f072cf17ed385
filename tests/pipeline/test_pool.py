"""The forked workers share their imports, are replaced when they die, and outlive nothing."""

import signal
import sys
import time

import psutil
import pytest
from small_projects import new_project, set_param, shell, start, wait_until

from reaudit.flows.pool import Pool, StageFailed, Template
from reaudit.tasks import libraries, select
from reaudit.tasks.stage import SKIPPED


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def pool():
    yield (pool := Pool())
    pool.stop()


def test_a_dead_worker_or_template_is_replaced_and_stopping_leaves_nothing(tmp_path, pool):
    project, before = new_project(tmp_path, [1]), set(psutil.Process().children(recursive=True))

    def after_a_stage():
        pool.run(project, "2026-01", ["select"])
        children = set(psutil.Process().children(recursive=True)) - before
        return sorted((child for child in children if not is_gone(child)), key=lambda c: c.pid)

    template, worker = after_a_stage()
    assert worker.parent() == template and after_a_stage() == [template, worker]
    with pytest.raises(StageFailed, match="bad input"):
        pool.run(project, "2031-01", ["select"])
    assert after_a_stage() == [template, worker]
    for victims in (slice(1, 2), slice(0, 2)):
        killed = after_a_stage()[victims]
        for process in killed:
            process.kill()
        wait_until(lambda killed=killed: all(map(is_gone, killed)))
        assert len(living := after_a_stage()) == 2 and not set(killed) & set(living)
    pool.stop()
    assert not any(process.is_running() for process in living)


@pytest.mark.slow
def test_nothing_outlives_a_parent_that_is_killed_during_the_imports(tmp_path):
    code = "import time; from reaudit.flows.pool import WORKERS; WORKERS.warm_up(); time.sleep(600)"
    parent = start(tmp_path, sys.executable, "-c", code)
    family = psutil.Process(parent.pid).children
    wait_until(lambda: len(family(recursive=True)) > 1)
    children = family(recursive=True)
    parent.send_signal(signal.SIGKILL)
    # The output ends only when every process that inherited it has.
    assert parent.communicate(timeout=120)[0] == ""
    wait_until(lambda: all(map(is_gone, children)))


def test_ctrl_c_does_not_reach_a_template_that_is_still_starting(capfd):
    template = Template()
    for _ in range(20):
        template.process.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert template.process.poll() is None
    template.stop()
    assert capfd.readouterr().err == ""


def test_a_run_whose_output_is_closed_says_why_it_stopped(tmp_path):
    new_project(tmp_path, [1])
    said = shell(tmp_path, "bash", "-o", "pipefail", "-c", "reaudit run | true", status=2)
    assert said.startswith("reaudit: the run stopped because its output was closed")
    assert len(said.splitlines()) == 1


def test_torch_is_imported_only_for_an_audit_that_trains_with_it(tmp_path):
    project = new_project(tmp_path, [1])
    for name in ("select", "normalize"):
        (project.work / name).mkdir(parents=True)

    def needing(*enabled):
        for stage, items in libraries._USE_TORCH.items():
            set_param(project, stage, {item: {"enabled": item in enabled} for item in items})
        select.run(project, project.work / "select")
        return [s for s in ("count", "represent") if libraries.needs_models(project, s)]

    assert needing() == [] and needing("kde") == ["represent"]
    (project.work / "normalize" / SKIPPED).write_text("models are switched off")
    assert needing("kde") == []
