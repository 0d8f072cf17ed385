"""The Prefect flow: one task for each stage of each snapshot."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker
from prefect.futures import PrefectFuture, wait
from prefect.logging.handlers import APILogWorker
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.announce import announce_breaches, leave_summary
from reaudit.flows.audit import RunResult, audit, print_outcome
from reaudit.flows.graph import Step
from reaudit.flows.pool import StageFailed

RETRY_DELAYS = [1.0, 5.0]
TASK_THREADS = 64
"""A task that waits for its inputs holds a thread. The workers bound the real work."""


@flow(
    name="reaudit",
    task_runner=ThreadPoolTaskRunner(max_workers=TASK_THREADS),
    persist_result=False,
)
def audit_flow(root: str, snapshot: str | None = None) -> State[Any]:
    """Audit every waiting snapshot of the project at `root`, or the one named."""
    project = Project(Path(root).resolve())
    # Tasks still log to Prefect. On the terminal, their tracebacks would bury the plain cause.
    logging.getLogger("prefect.task_runs").propagate = False
    try:
        outcome = audit(project, snapshot, as_tasks)
    except (InputError, OSError) as error:
        outcome = RunResult("", failures={"the run": StageFailed.of("select", error)})
    print_outcome(project, outcome)
    leave_summary(project, outcome)
    announce_breaches(project, outcome)
    if outcome.failures:
        failed = AuditFailed(outcome)
        return Failed(message=str(failed), data=failed)
    return Completed(message=f"Audited {', '.join(outcome.audited)}.", data=outcome)


class AuditFailed(Exception):
    def __init__(self, outcome: RunResult) -> None:
        super().__init__("; ".join(f"{name}: {why}" for name, why in outcome.failures.items()))
        self.outcome = outcome


def run_flow(project: Project, snapshot: str | None) -> RunResult:
    try:
        result: Any = audit_flow(str(project.root), snapshot)
    except AuditFailed as failed:
        return failed.outcome
    finally:
        # Task runs, logs and events are sent in the background, and the server may stop next.
        EventsWorker.drain_all()
        APILogWorker.drain_all()
    return result


def as_tasks(snapshot: str, steps: list[Step], run: Callable[[Step], str]) -> None:
    futures: dict[str, PrefectFuture[str]] = {}
    for step in steps:
        stage = _task_for(snapshot, step, run)
        futures[step.name] = stage.submit(wait_for=[futures[name] for name in step.after])
    wait(list(futures.values()))
    # In this order, a failure comes before the steps that it kept from starting.
    for future in futures.values():
        future.result()


def _task_for(snapshot: str, step: Step, run: Callable[[Step], str]) -> Any:
    @task(
        name=step.name,
        # Prefect reads this name as a format string.
        task_run_name=f"{snapshot} {step.name}".replace("{", "{{").replace("}", "}}"),
        cache_policy=NO_CACHE,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_is_transient,
    )
    def stage() -> str:
        return run(step)

    return stage


def _is_transient(task: Any, task_run: Any, state: State[Any]) -> bool:
    failure = state.result(raise_on_failure=False)
    return isinstance(failure, StageFailed) and failure.cause == "machine"
