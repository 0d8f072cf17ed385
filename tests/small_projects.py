"""Small projects on made-up loans, for tests that run the whole graph."""

import io
import json
import os
import re
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import yaml
from markupsafe import Markup

from reaudit.base.environment import ONE_THREAD
from reaudit.cli.app import main
from reaudit.flows.audit import audit, on_threads
from reaudit.records.hashing import sha256_of
from reaudit.scaffold.project import create_project
from reaudit.settings.template import render_params

OFF = {"enabled": False}
QUICK_METHODS = {
    "represent": {"ae": OFF, "lfr": OFF, "nrl": OFF, "sealed": OFF},
    "train_fair": {"kde": OFF, "boosted": OFF},
    "probe": {"max_rows": 1000, "transport_rows": 100},
    "monitor": {"simulations": 100},
}
PARAMS = {
    "columns": {
        "label": {"name": "repaid", "favourable": ["yes"]},
        "decision": {"name": "score", "at_least": 0.3},
        "protected": {"sex": {"reference": "male"}},
        "id": "id",
    },
    **QUICK_METHODS,
}
ALWAYS = {"select", "publish"}


def loans(seed, ratio=1.0, rows=400):
    """Women score at least 0.3 at `ratio` times the rate of men. Ids name their month's seed."""
    rng = np.random.default_rng(seed)
    is_woman = np.arange(rows) % 2 == 0
    income = rng.normal(50, 10, rows).round(2)
    return pd.DataFrame(
        {
            "id": [f"person-{seed}-{row}" for row in range(rows)],
            "sex": np.where(is_woman, "female", "male"),
            "income": income,
            "debt": rng.normal(10 + is_woman, 3).round(2),
            "repaid": np.where(income + rng.normal(0, 8, rows) > 47, "yes", "no"),
            "score": (rng.random(rows) - 0.7 * (1 - ratio) * is_woman).round(3),
        }
    )


def deliver(project, name, frame):
    draft = project.snapshots / ".draft"
    frame.to_csv(draft, index=False)
    draft.replace(project.snapshots / f"{name}.csv")


def new_project(folder, months=(), **params):
    project = create_project(folder, render_params(PARAMS | params))
    for month in months:
        deliver(project, f"2026-{month:02}", loans(month))
    return project


def set_param(project, key, value):
    values = section = yaml.safe_load(project.params.read_text())
    *path, last = key.split(".")
    for name in path:
        section = section[name]
    section[last] = value
    project.params.write_text(yaml.safe_dump(values, sort_keys=False))


def computed(project, only=None):
    """Audit in this process, on warm workers. Return the stages that ran, by snapshot."""
    ran = {}

    def execute(snapshot, steps, run):
        def run_and_note(step):
            if (result := run(step)).startswith("ran"):
                ran[snapshot].add(step.name)
            return result

        ran[snapshot] = set()
        on_threads(snapshot, steps, run_and_note)

    for failure in audit(project, only, execute).failures.values():
        raise AssertionError(f"{failure}: {failure.detail}")
    return {snapshot: stages - ALWAYS for snapshot, stages in ran.items()}


def environment(**variables):
    ours = ("PREFECT_", "GIT_", *ONE_THREAD)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    git = {f"GIT_{who}_{k}": "test" for who in ("AUTHOR", "COMMITTER") for k in ("NAME", "EMAIL")}
    given = {name: str(value) for name, value in variables.items()}
    return inherited | git | {"PATH": path, "DVC_NO_ANALYTICS": "1"} | given


def start(folder, *command, output=subprocess.PIPE, **variables):
    return subprocess.Popen(
        [str(word) for word in command],
        cwd=folder,
        env=environment(**variables),
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
    )


def shell(folder, *command, status=0, **variables):
    """The command's output, with its errors."""
    process = start(folder, *command, **variables)
    output = process.communicate()[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def warm(folder, *command, status=0):
    """As `shell`, for a command of ours: in this process, and so on warm workers."""
    output = io.StringIO()
    with (
        chdir(folder),
        patch.dict(os.environ),
        patch("sys.argv", [str(word) for word in command]),
        redirect_stdout(output),
        redirect_stderr(output),
        pytest.raises(SystemExit) as exited,
    ):
        main()
    assert exited.value.code == status, output.getvalue()
    assert "Traceback" not in output.getvalue(), output.getvalue()
    return output.getvalue()


def commit_all(folder):
    shell(folder, "git", "init", "--quiet")
    shell(folder, "git", "add", "--all")
    shell(folder, "git", "commit", "--quiet", "--message", "Audit")


def run_by_dvc(output):
    lines = [line for line in output.splitlines() if line.startswith("Running stage")]
    return {line.split("'")[1] for line in lines} - ALWAYS


def contents(folder, pattern="**/*"):
    paths = (path for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def page_text(project, snapshot):
    html = (project.reports / snapshot / "report.html").read_text()
    return Markup(html.partition("<main>")[2].replace("<", " <")).striptags()


def published(project, snapshot, name):
    return json.loads((project.reports / snapshot / name).read_bytes())


def forge(path, text):
    """Rewrites a published file, and its hash in publication.json too."""
    path.write_text(text)
    publication = json.loads(path.with_name("publication.json").read_bytes())
    publication["files"][path.name] = sha256_of(path)
    path.with_name("publication.json").write_text(json.dumps(publication))


def blocks(page, language):
    """The code blocks of a page of the docs."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def wait_until(condition, seconds=300, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result
