"""Imports point one way: command line, flows, tasks, library."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
LIBRARY = CHECKOUT / "src/reaudit"
RUNNERS = ("prefect", "dvc")
ABOVE_THE_LIBRARY = ("reaudit.cli", "reaudit.flows", "reaudit.tasks", *RUNNERS)
MATHEMATICS = ("stats", "disparity", "monitoring", "learning")


def imported(folder):
    """(file, module) for every import, wherever in the file it stands."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, base + alias.name) for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden", "exempt"),
    [
        (LIBRARY, ABOVE_THE_LIBRARY, "cli"),
        (LIBRARY, ("great_expectations",), "validation"),
        (LIBRARY / "settings", ("numpy", "pandas", "pyarrow"), None),
        *((LIBRARY / name, ("reaudit.report", "matplotlib"), None) for name in MATHEMATICS),
        (CHECKOUT / "tasks", ("reaudit.cli", "reaudit.flows", "tasks", "flows", *RUNNERS), None),
        (CHECKOUT / "flows", ("reaudit.cli", "tasks", "flows"), None),
    ],
)
def test_no_import_points_the_wrong_way(folder, forbidden, exempt):
    found = [(path, module) for path, module in imported(folder) if path.parent.name != exempt]
    assert found
    prefixes = tuple(f"{name}." for name in forbidden)
    assert [
        (path.name, module) for path, module in found if f"{module}.".startswith(prefixes)
    ] == []


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("from reaudit import audit, estimators", {*RUNNERS, "great_expectations"}),
        (
            "import reaudit.tasks.select, reaudit.tasks.publish, reaudit.cli.app",
            {"numpy", *RUNNERS},
        ),
    ],
)
def test_light_imports_stay_light(code, unloaded):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert set(subprocess.check_output(command, text=True).split()) & unloaded == set()
