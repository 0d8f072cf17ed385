"""Where snapshots and late labels are pulled from."""

import re
from string import Formatter
from typing import Self
from urllib.parse import unquote

from pydantic import Field, field_validator, model_validator

from reaudit.base.calendar import Period
from reaudit.settings.section import Section

PASSWORD_IN_URL = re.compile(r"(?<=://)([^:/@\s]*):\S*@")
_SECRET_OPTION = re.compile(r"[?&;=]\w*(password|passwd|pwd|secret\w*|token|sig)=", re.IGNORECASE)
_TAKES_THE_END = re.compile(r"(between\s+:start\s+and|<=)\s*:end\b", re.IGNORECASE)
PLACEHOLDERS = ("year", "month", "period")


class Feed(Section):
    database: str | None = None
    """A SQLAlchemy URL with no password, such as postgresql://auditor@db/loans."""
    password_variable: str | None = None
    """The name of the environment variable that holds the database's password."""
    query: str | None = None
    """A query for one period's rows: from the date :start up to, but not including, :end."""
    files: str | None = None
    """In place of a query: a pattern such as s3://exports/{year}/{month}/*.parquet."""
    endpoint: str | None = None
    """The address of an S3-compatible server other than Amazon's."""
    wait_days: int = Field(1, ge=0, le=36_500)
    """The number of days to wait after a period ends, so that its rows are complete."""

    @field_validator("database", "files", "endpoint")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url and (PASSWORD_IN_URL.search(url) or _SECRET_OPTION.search(unquote(url))):
            raise ValueError(
                "it holds a password or a key, and params.yaml is shared. Put a database's "
                "password in an environment variable, and name that in password_variable. "
                "A bucket's keys go in its usual variables, such as AWS_SECRET_ACCESS_KEY"
            )
        return url

    @field_validator("password_variable")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give a variable's name in capitals, such as LOANS_PASSWORD")
        return name

    @field_validator("query")
    @classmethod
    def _takes_one_period(cls, query: str | None) -> str | None:
        if query is None:
            return None
        if not all(re.search(rf"(?<![:\w]):{name}(?![:\w])", query) for name in ("start", "end")):
            raise ValueError(
                "it must use :start and :end, as in WHERE decided >= :start AND decided < :end. "
                "To change their type, write CAST(:start AS timestamp)"
            )
        if _TAKES_THE_END.search(query):
            raise ValueError(
                ":end is the first day of the next period, whose rows would count twice. "
                "Write decided >= :start AND decided < :end"
            )
        return query.strip().removesuffix(";")

    @field_validator("files")
    @classmethod
    def _names_the_period(cls, pattern: str | None) -> str | None:
        if pattern is not None and not {*PLACEHOLDERS} >= _placeholders(pattern):
            raise ValueError("braces may hold only year, month or period")
        return pattern

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.query) == bool(self.files):
            raise ValueError("give either query or files")
        if self.files and (self.database or self.password_variable):
            raise ValueError("database and password_variable go with query, not with files")
        if self.endpoint and not (self.files or "").startswith("s3://"):
            raise ValueError("endpoint goes with files that start with s3://")
        return self


class Source(Section):
    first: str | None = None
    """The first period to pull, whose form sets the unit: 2026-01, 2026-Q1, 2026-W05 or 2026."""
    skip: list[str] = []
    """Periods never to pull, such as one in which nobody applied."""
    rows: Feed | None = None
    """Where snapshots come from. Default: you put them in data/snapshots."""
    labels: Feed | None = None
    """Where late labels come from. By default, a query uses the database of `rows`."""

    @field_validator("first")
    @classmethod
    def _is_a_period(cls, name: str | None) -> str | None:
        return name and Period.named(name).name

    @field_validator("skip")
    @classmethod
    def _are_periods(cls, names: list[str]) -> list[str]:
        return [Period.named(name).name for name in names]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.feeds and not self.first:
            raise ValueError("give first, the first period to pull, such as 2026-01")
        for role, feed in self.feeds.items():
            if feed.query and not feed.database:
                raise ValueError(f"{role}.query needs {role}.database")
            if feed.files and not _tells_apart(feed.files, Period.named(self.first or "").unit):
                raise ValueError(
                    f"{role}.files would give different periods the same files. "
                    "Use {period}, or for months, {year} and {month}"
                )
        return self

    @property
    def feeds(self) -> dict[str, Feed]:
        """By role: rows, and then labels."""
        rows, labels = self.rows, self.labels
        if rows and labels and labels.query and not labels.database:
            variable = labels.password_variable or rows.password_variable
            shared = {"database": rows.database, "password_variable": variable}
            labels = labels.model_copy(update=shared)
        return {role: feed for role, feed in {"rows": rows, "labels": labels}.items() if feed}


def _placeholders(pattern: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(pattern) if name is not None}


def _tells_apart(pattern: str, unit: str) -> bool:
    used = _placeholders(pattern)
    enough = {"month": {"year", "month"}, "year": {"year"}}.get(unit, {"period"})
    return "period" in used or used == enough
