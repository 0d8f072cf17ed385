import tomllib
from pathlib import Path

from typer.testing import CliRunner

import reaudit
from reaudit.cli.app import app
from reaudit.records.record import METHODS

CHECKOUT = Path(__file__).resolve().parents[2]


def test_the_package_the_command_and_the_changelog_give_one_version():
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"reaudit {version}\n")
    assert reaudit.__version__ == version
    changelog = (CHECKOUT / "CHANGELOG.md").read_text()
    assert f"\n## {version}\n" in changelog and f"\n| {version} | {METHODS} |" in changelog
