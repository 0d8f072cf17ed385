import os
from pathlib import Path

import pytest
import servers

from reaudit.base.environment import ONE_THREAD, collect_seldom

# As in a stage. Two test workers with a thread for each core would spend their time spinning.
os.environ.update(ONE_THREAD)
collect_seldom()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    if servers.postgres_programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with servers.postgres() as started:
        yield started
