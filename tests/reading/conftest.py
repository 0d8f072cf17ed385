import pytest

from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest

PLAIN = {"label": {"name": "hired", "favourable": ["yes"]}, "protected": {"sex": {}}}


@pytest.fixture
def write(tmp_path):
    def write(content, name="2026-01.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Reads CSV text, a path or a frame into (rows, account). `columns` amends PLAIN."""

    def read(data, columns=None, *, labels=None, decisions=None, features=True, **ingest):
        reader = SnapshotReader(
            write(data) if isinstance(data, str | bytes) else data,
            Columns.model_validate(PLAIN | (columns or {})),
            Ingest.model_validate(ingest),
            labels=labels and write(labels, "labels.csv"),
            decisions=decisions and write(decisions, "decisions.csv"),
            features=features,
        )
        frame = reader.frame().astype(object)
        account = reader.account
        assert account.rows_read == len(frame) + sum(account.excluded.values())
        return frame.where(frame.notna(), None).to_dict("list"), account

    return read


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("reaudit.reading.delimited.BLOCK_CHARACTERS", 40)
    monkeypatch.setattr("reaudit.reading.table.BATCH_ROWS", 3)
