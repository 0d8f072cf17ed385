"""What identifies the code that computes an audit."""

import hashlib
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from reaudit.records.hashing import digest, files_in

PACKAGES = ("reaudit", "reaudit.flows", "reaudit.tasks")
LIBRARIES = (
    "great-expectations",
    "jinja2",
    "matplotlib",
    "numpy",
    "pandas",
    "pot",
    "pyarrow",
    "python-calamine",
    "scikit-learn",
    "scipy",
    "torch",
)


class Code(BaseModel):
    sha256: str
    """Of the package's source, templates and data files."""
    versions: dict[str, str]
    """Of reaudit, Python and the libraries that shape a result."""


def installed_code() -> Code:
    """As it is on disk now. A wheel and a checkout of one commit give the same hash."""
    files = {}
    for package in PACKAGES:
        folder = Path(import_module(package).__path__[0])
        for path in files_in(folder):
            if "__pycache__" not in path.parts:
                name = f"{package.replace('.', '/')}/{path.relative_to(folder).as_posix()}"
                files[name] = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    versions = {"reaudit": version("reaudit"), "python": python}
    return Code(
        sha256=digest(sorted(files.items())),
        versions=versions | {name: version(name) for name in LIBRARIES},
    )


@cache
def loaded_code() -> Code:
    """As it was when this process first asked. A long-lived process may outlast an upgrade."""
    return installed_code()
