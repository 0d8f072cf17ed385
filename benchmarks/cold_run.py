"""A cold `dvc repro` of the example, against the time its stages take only to import."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import Cost, measure

# As sitecustomize.py, this has each stage list the modules that it ended up with.
LIST_MODULES = """
import atexit, os, sys

if "reaudit.tasks" in sys.orig_argv:
    path = os.path.join(os.path.dirname(__file__), "-".join(sys.orig_argv[3:]) + ".modules")
    atexit.register(lambda: open(path, "w").write(" ".join(sys.modules)))
"""
IMPORT_MODULES = """
import contextlib, importlib, sys

for name in open(sys.argv[1]).read().split():
    with contextlib.suppress(Exception):
        importlib.import_module(name)
"""


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, demo = Path(scratch), Path(scratch, "demo")
        (folder / "sitecustomize.py").write_text(LIST_MODULES)
        measure(folder, "reaudit", "init", "demo", "--example")
        cold = measure(demo, "dvc", "repro", PYTHONPATH=scratch)
        again = measure(demo, "dvc", "repro")
        lists = sorted(folder.glob("*.modules"))
        bare = [measure(demo, sys.executable, "-c", IMPORT_MODULES, str(path)) for path in lists]
    imports = sum(bare, Cost())
    print("| work | wall s | CPU s | peak GB |\n|---|---|---|---|")
    for work, cost in (
        ("cold `dvc repro`", cold),
        (f"bare imports of its {len(lists)} stages", imports),
        ("unchanged `dvc repro`", again),
    ):
        print(f"| {work} | {cost.wall:.1f} | {cost.cpu:.1f} | {cost.peak_gb:.2f} |")
    wall, cpu = cold.wall / imports.wall, cold.cpu / imports.cpu
    print(f"| cold over imports | {wall:.2f} × | {cpu:.2f} × | |")


if __name__ == "__main__":
    main()
