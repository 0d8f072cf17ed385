"""A real Dask scheduler and two worker processes on loopback, each in a folder of its own."""

import json
import operator
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from itertools import count, islice

import pytest
from distributed import Client
from small_projects import computed, contents, environment, set_param, wait_until

from reaudit.base.errors import InputError
from reaudit.tasks.cluster import Cluster

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dask")]

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        note = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", note)
        wait_until(lambda: note.exists() and note.read_text().rstrip().endswith("}"))
        self.address = json.loads(note.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def add_worker(self, **variables):
        worker = self._start("worker", self.address, "--nthreads", "1", "--no-nanny", **variables)
        wait_until(lambda: worker.pid in self.client.run(os.getpid).values(), pause=0.2)
        return worker

    def remove(self, worker):
        remaining = len(self.client.nthreads()) - 1
        worker.kill()
        wait_until(lambda: len(self.client.nthreads()) == remaining, pause=0.2)

    def _start(self, *arguments, **variables):
        folder = self.folder / str(len(self.processes))
        folder.mkdir()
        command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
        variables["DASK_TEMPORARY_DIRECTORY"] = folder
        self.processes.append(subprocess.Popen(command, cwd=folder, env=environment(**variables)))
        return self.processes[-1]

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with closing(Dask(tmp_path_factory.mktemp("dask"))) as started:
        started.add_worker()
        yield started


@pytest.fixture
def cluster(dask):
    with closing(Cluster("cpu", dask.address)) as workers:
        yield workers


def test_results_come_in_order_and_items_are_drawn_only_as_needed(cluster):
    endless = count()
    assert list(islice(cluster.map(operator.mul, endless, 3), 10)) == list(range(0, 30, 3))
    assert next(endless) <= 14


def test_a_workers_error_reaches_the_caller(cluster):
    with pytest.raises(ZeroDivisionError):
        list(cluster.map(operator.truediv, [1], 0))


def test_work_finishes_when_a_worker_is_killed(dask, cluster):
    doomed = dask.add_worker()
    results = cluster.map(time.sleep, [0.3] * 8)
    next(results)
    dask.remove(doomed)
    assert len(list(results)) == 7


def test_an_audit_that_loses_a_worker_equals_a_local_one(dask, project):
    set_param(project, "train_fair.kde.enabled", True)
    set_param(project, "train_fair.kde.steps", 20)
    set_param(project, "normalize.min_test_rows", 0)
    computed(project)
    local = contents(project.reports / "2026-02", "*.csv")
    for folder in (project.work, project.root / ".dvc/cache", project.reports / "2026-02"):
        shutil.rmtree(folder)
    set_param(project, "compute.scheduler", dask.address)

    doomed = dask.add_worker()
    (address,) = (a for a, pid in dask.client.run(os.getpid).items() if pid == doomed.pid)
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(computed, project)
        wait_until(lambda: run.done() or dask.client.processing()[address])
        assert not run.done(), "no work reached the second worker"
        dask.remove(doomed)
        assert "train_fair@kde" in run.result()["2026-02"]
    assert contents(project.reports / "2026-02", "*.csv") == local


def test_a_worker_on_another_version_is_refused(dask, cluster, tmp_path):
    metadata = tmp_path / "reaudit-0.0.1.dist-info" / "METADATA"
    metadata.parent.mkdir()
    metadata.write_text("Metadata-Version: 2.1\nName: reaudit\nVersion: 0.0.1\n")
    older = dask.add_worker(PYTHONPATH=tmp_path)
    try:
        with pytest.raises(InputError, match=r"another version: reaudit is 0\.0\.1 there"):
            list(cluster.map(abs, [1]))
    finally:
        dask.remove(older)


def test_a_cluster_that_scales_from_zero_gets_work_and_a_cpu_build_may_do_it(tmp_path):
    release = version("torch").partition("+")[0]
    metadata = tmp_path / f"torch-{release}+other.dist-info" / "METADATA"
    metadata.parent.mkdir()
    metadata.write_text(f"Metadata-Version: 2.1\nName: torch\nVersion: {release}+other\n")
    with (
        closing(Dask(tmp_path)) as empty,
        closing(Cluster("cpu", empty.address)) as cluster,
        ThreadPoolExecutor(1) as thread,
    ):
        results = thread.submit(list, cluster.map(abs, [-1, -2, -3]))
        # What an adaptive cluster asks before it starts a worker.
        wait_until(lambda: empty.client.sync(empty.client.scheduler.adaptive_target), seconds=60)
        empty.add_worker(PYTHONPATH=tmp_path)
        assert results.result() == [1, 2, 3]
