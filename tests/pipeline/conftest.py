import shutil

import pytest
from servers import guarded
from small_projects import computed, new_project

from reaudit.base.project import Project


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    """Two audited months, outside git. Tests must not change it.

    Each test process builds its own, so quick tests that use it share the group "small project".
    """
    project = new_project(tmp_path_factory.mktemp("audited"), months=(1, 2))
    computed(project)
    return project


@pytest.fixture
def project(audited, tmp_path):
    """A copy to change, on a path with a space."""
    return Project(shutil.copytree(audited.root, tmp_path / "our audits"))


@pytest.fixture
def socket_guard(tmp_path):
    """Variables that put a command under the guard. Afterwards, it must have seen only loopback."""
    with guarded(tmp_path) as variables:
        yield variables
