"""The result of a check. It is published, so it holds counts and never a row's own value."""

from dataclasses import dataclass
from typing import Literal

from reaudit.base.errors import InputError
from reaudit.settings.ingest import Action

Status = Literal["passed", "warning", "failed", "not_judged"]


@dataclass(frozen=True)
class CheckResult:
    check: str
    column: str
    status: Status
    note: str = ""
    """What is wrong, as a sentence that names the column."""
    remedy: str = ""


def check_result(
    check: str, column: str, fault: str, action: Action, remedy: str = ""
) -> CheckResult:
    """A check's result: passed if `fault` is empty, and otherwise as `action` says."""
    if not fault:
        return CheckResult(check, column, "passed")
    remedy = remedy or f"Mend the file, or set validation.{check} to warn."
    return CheckResult(check, column, "failed" if action == "stop" else "warning", fault, remedy)


def stop_on_failure(results: list[CheckResult], file: str) -> None:
    failed = [f"{file}: {r.note} {r.remedy}" for r in results if r.status == "failed"]
    if failed:
        raise InputError("\n".join(failed))
