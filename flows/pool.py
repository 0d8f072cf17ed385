"""Hands stages to warm workers."""

import atexit
import json
import os
import socket
import threading
from contextlib import suppress
from typing import Literal

import psutil

from reaudit.base.environment import NO_TELEMETRY, ONE_THREAD
from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.child import start_child, stop_child
from reaudit.tasks import libraries

MAX_WORKERS = 4
"""The most worker processes. Each can take a gigabyte, and few slow stages are ready at once."""


class StageFailed(Exception):
    """A stage's failure. `detail` may quote cells, so it is kept out of what Prefect stores."""

    def __init__(self, stage: str, detail: str, cause: Literal["input", "machine", "fault"]):
        super().__init__(stage, "", cause)
        self.stage, self.detail, self.cause = stage, detail, cause

    @classmethod
    def of(cls, stage: str, error: InputError | OSError) -> "StageFailed":
        return cls(stage, str(error), "input" if isinstance(error, InputError) else "machine")

    def __str__(self) -> str:
        causes = {"input": "bad input", "machine": "a fault of the machine", "fault": "a bug"}
        return f"{self.stage} stopped on {causes[self.cause]}"


class Worker:
    """The pool's end of a worker. The process exists once the template has made its imports."""

    def __init__(self, connection: socket.socket, shared: tuple[str, ...]) -> None:
        self._connection, self._channel = connection, connection.makefile("rw")
        self._process: psutil.Process | None = None
        self._is_killed = False
        self.shared = shared
        """The template's modules when this worker was forked."""
        self.has_run: set[str] = set()

    def run(self, project: Project, snapshot: str, arguments: list[str]) -> None:
        request = {"root": str(project.root), "snapshot": snapshot, "arguments": arguments}
        reply = ""
        with suppress(OSError, ValueError, psutil.NoSuchProcess):
            self._process = self._process or psutil.Process(int(self._channel.readline()))
            print(json.dumps(request), file=self._channel, flush=True)
            reply = self._channel.readline()
        if not reply:
            detail = (
                f"The process for {'@'.join(arguments)} ended without a message, perhaps out of "
                "memory. Run the command again to continue from there."
            )
            raise StageFailed(arguments[0], detail, "machine")
        if failure := json.loads(reply):
            raise StageFailed(arguments[0], **failure)

    def is_alive(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            is_dead = self._process and self._process.status() == psutil.STATUS_ZOMBIE
            return not (self._is_killed or is_dead)
        return False

    def kill(self) -> None:
        """A worker that has not yet been given a stage ends when it finds its channel shut."""
        self._is_killed = True
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        if self._process:
            with suppress(psutil.NoSuchProcess):
                self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._channel.close()
        self._connection.close()


class Template:
    """The pool's end of the process that forks workers (`flows/template.py`)."""

    def __init__(self) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            self.process = start_child(
                "reaudit.flows.template",
                str(theirs.fileno()),
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | NO_TELEMETRY,
            )

    def fork(self, shared: tuple[str, ...], own: tuple[str, ...] = ()) -> Worker:
        """Ask for a worker, without waiting. It imports `own` after the template has `shared`."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [json.dumps([shared, own]).encode()], [theirs.fileno()])
        return Worker(ours, shared)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        stop_child(self.process)
        self._requests.close()


class Pool:
    def __init__(self) -> None:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        self.slots = threading.Semaphore(min(cores, MAX_WORKERS))
        """A semaphore that limits concurrent stages. Hold it while calling `run`."""
        self._guard = threading.Lock()
        self._templates: list[Template] = []
        self._shared: tuple[str, ...] = ()
        self._busy: list[Worker] = []
        self._idle: list[Worker] = []

    def start(self) -> None:
        """Start the template now, since its first imports take as long as the caller's own."""
        with self._guard:
            self._template()

    def warm_up(self) -> None:
        """Import what every audit needs, while the caller waits for something else."""
        with self._guard:
            if self._shared:
                return
            self._share(libraries.COMMON)
            validator = self._template().fork(self._shared, libraries.VALIDATION)
            validator.has_run.add("validate")
            self._share(libraries.FINDINGS)
            self._idle += [validator, self._template().fork(self._shared)]

    def run(self, project: Project, snapshot: str, arguments: list[str]) -> None:
        needs_models = libraries.needs_models(project, arguments[0])
        with self._guard:
            self._share(libraries.MODELS if needs_models else ())
            self._busy.append(worker := self._take(arguments[-1]))
        try:
            worker.run(project, snapshot, arguments)
        except StageFailed as failure:
            if failure.cause != "input":
                worker.kill()
            raise
        except BaseException:
            worker.kill()
            raise
        finally:
            with self._guard:
                self._busy.remove(worker)
                self._idle.append(worker)

    def stop_busy(self) -> None:
        """Kill busy workers, so an interrupted run leaves no stage writing. Idle ones are kept."""
        with self._guard:
            for worker in self._busy:
                worker.kill()

    def stop(self) -> None:
        self.stop_busy()
        with self._guard:
            while self._idle:
                self._idle.pop().close()
            while self._templates:
                self._templates.pop().stop()
            self._shared = ()

    def _share(self, modules: tuple[str, ...]) -> None:
        self._shared = tuple(dict.fromkeys(self._shared + modules))

    def _take(self, stage: str) -> Worker:
        """Take an idle worker, preferably one that has run this stage, or else fork one.

        A new fork is cheaper than an import, so workers that lack some shared module are replaced.
        The one that has loaded Great Expectations is kept, for `validate` alone.
        """

        def suits(worker: Worker, stage: str) -> bool:
            return worker.shared == self._shared or stage in worker.has_run & {"validate"}

        for worker in [w for w in self._idle if not (w.is_alive() and suits(w, "validate"))]:
            self._idle.remove(worker)
            worker.close()
        if suitable := [worker for worker in self._idle if suits(worker, stage)]:
            worker = max(suitable, key=lambda w: (stage in w.has_run, len(w.has_run)))
            self._idle.remove(worker)
        else:
            worker = self._template().fork(self._shared)
        worker.has_run.add(stage)
        return worker

    def _template(self) -> Template:
        # A template that has died is kept, since its workers last as long as its input is open.
        if not self._templates or self._templates[-1].process.poll() is not None:
            self._templates.append(Template())
        return self._templates[-1]


WORKERS = Pool()
"""The process-wide pool, which can warm up before Prefect has started."""
atexit.register(WORKERS.stop)
