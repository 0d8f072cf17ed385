"""One period's rows from a SQL database, a batch at a time."""

import logging
import os
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from reaudit.base.calendar import Period
from reaudit.base.errors import InputError
from reaudit.reading.table import as_texts
from reaudit.settings.source import Feed
from reaudit.sources.boundaries import check_boundaries, refuse_zoned_dates

BATCH_CELLS = 2**19
"""The cells per batch. Each is a Python object until its batch is converted."""
_FIRST_BATCH_ROWS = 1000


def query_batches(
    feed: Feed, period: Period, root: Path, decimal: str | None
) -> Iterator[pa.Table]:
    """Yield a period's rows, committing nothing. An unreachable server raises ConnectionError."""
    url = _url(feed, root)
    if url.get_backend_name() in ("postgresql", "redshift"):
        refuse_zoned_dates(feed.query or "")
    engine, is_connected = _engine(url), False
    try:
        with engine.connect() as connection:
            is_connected = True
            connection.execution_options(stream_results=True, postgresql_readonly=True)
            typed = (sql.bindparam(name, type_=sql.Date) for name in ("start", "end"))
            query = sql.text(feed.query or "").bindparams(*typed)
            result = connection.execute(query, {"start": period.start, "end": period.end})
            names, size = list(result.keys()), _FIRST_BATCH_ROWS
            while rows := result.fetchmany(size):
                columns = [_as_array(cells, decimal) for cells in zip(*rows, strict=True)]
                yield pa.table(columns, names=names)
                size = max(1, BATCH_CELLS // len(names))
            check_boundaries(period, partial(_rows_between, connection, query))
    except SQLAlchemyError as error:
        # SQLAlchemy's own text repeats the statement, and adds a link.
        cause = " ".join(str(getattr(error, "orig", None) or error.args[0]).split()).rstrip(".")
        cause = cause.replace(url.password, "***") if url.password else cause
        if not is_connected:
            raise ConnectionError(f"no connection to {feed.database}: {cause}.") from None
        if isinstance(error, DBAPIError) and error.connection_invalidated:
            raise ConnectionError(f"the connection to {feed.database} was lost: {cause}.") from None
        raise InputError(f"{feed.database} did not run the query: {cause}.") from None
    finally:
        engine.dispose()


def _rows_between(
    connection: sql.Connection, query: sql.TextClause, start: date, end: date, limit: int | None
) -> int:
    try:
        with connection.execute(query, {"start": start, "end": end}) as result:
            return sum(1 for _ in islice(result, limit))
    except DataError:
        # A query may divide by the period's length, and then has no answer for an empty one.
        if start < end:
            raise
        connection.rollback()
        return 0


def _url(feed: Feed, root: Path) -> sql.URL:
    try:
        url = sql.make_url(feed.database or "")
    except (ArgumentError, ValueError):
        raise InputError("its database is no URL like postgresql://auditor@db/loans.") from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite":
        # SQLite would create a file that is not there.
        if not (path := root / (url.database or "")).is_file():
            raise InputError(f"there is no database file {path}.")
        url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    if feed.password_variable:
        if not (password := os.environ.get(feed.password_variable)):
            raise InputError(
                f"the variable {feed.password_variable}, which password_variable names, is not "
                "set. Export it where reaudit runs."
            )
        url = url.set(password=password)
    return url


def _engine(url: sql.URL) -> sql.Engine:
    # At a team's debug level it would log every row.
    logging.getLogger("sqlalchemy.engine.Engine.reaudit").disabled = True
    try:
        return sql.create_engine(url, poolclass=sql.NullPool, logging_name="reaudit")
    except (ImportError, NoSuchModuleError) as error:
        raise InputError(
            f"the driver for {url.drivername} is not installed ({error}). For PostgreSQL, install "
            "reaudit's `postgres` extra. For another database, install its SQLAlchemy driver."
        ) from None


def _as_array(cells: Sequence[Any], decimal: str | None) -> pa.Array:
    """JSON, UUIDs, and SQLite's columns of mixed types become text, as in an export."""
    if not isinstance(next((cell for cell in cells if cell is not None), None), dict | list | UUID):
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError, TypeError):
            pass
    return as_texts(cells, decimal)
