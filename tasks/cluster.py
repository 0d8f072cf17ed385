"""`Workers` on a Dask cluster. Work and results travel as bytes, so no folder is shared."""

import os
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from reaudit.base.environment import ONE_THREAD
from reaudit.base.errors import InputError
from reaudit.base.workers import Result, Workers
from reaudit.records.code import Code, loaded_code

if TYPE_CHECKING:
    from distributed import Client, Future

ITEMS_PER_THREAD = 2
"""Enough in flight to keep workers busy. No more are drawn, which bounds memory."""


@dataclass(frozen=True)
class Cluster(Workers):
    address: str = ""
    patience: float = 60
    """Seconds to wait for the scheduler."""
    worker_patience: float = 900
    """Seconds to go on with no worker. A cluster may have to start a machine first."""

    def map(
        self, function: Callable[..., Result], items: Iterable[Any], *shared: Any
    ) -> Iterator[Result]:
        self._check_workers()
        code = _code_here()
        # A task, not scattered data: the scheduler can make it again when a worker dies.
        # Nothing waits for a worker first, since an adaptive cluster starts one only for work.
        work = self._submit(_unpack, code, pickle.dumps((function, shared)))
        pending: deque[Future] = deque()
        for item in items:
            pending.append(self._submit(_apply, code, work, pickle.dumps(item)))
            while len(pending) >= ITEMS_PER_THREAD * max(1, sum(self._client.nthreads().values())):
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> "Client":
        from distributed import Client

        try:
            return Client(self.address, timeout=self.patience, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConnectionError(
                f"No Dask scheduler answers at {self.address}. "
                "Start one, or set compute.scheduler in params.yaml to null."
            ) from error

    def _check_workers(self) -> None:
        for worker, code in self._client.run(_code_here, on_error="return").items():
            # A worker that has just died is no reason to stop.
            if not isinstance(code, OSError):
                _require_same_code(Code(**_code_here()), code, f"The Dask worker at {worker}")

    def _wait_for_a_worker(self) -> None:
        client = self._client
        try:
            client.wait_for_workers(1, timeout=self.worker_patience)
        except TimeoutError as error:
            raise ConnectionError(f"The Dask scheduler at {self.address} has no worker.") from error

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> "Future":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)

    def _result(self, future: "Future") -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            while not future.done():
                try:
                    future.exception(timeout=self.patience)
                except TimeoutError:
                    self._wait_for_a_worker()
            return future.result()
        except (KilledWorker, CancelledError, ImportError) as error:
            # One that joined late may lack reaudit.
            self._check_workers()
            raise ConnectionError(f"The Dask cluster lost a piece of work: {error}") from error


def _code_here() -> dict[str, Any]:
    """Identify this machine's code, ignoring build labels such as the +cpu in torch's version."""
    code = loaded_code()
    versions = {name: version.partition("+")[0] for name, version in code.versions.items()}
    return code.model_dump() | {"versions": versions}


def _require_same_code(ours: Code, theirs: object, who: str) -> None:
    if theirs == ours.model_dump():
        return
    if not isinstance(theirs, dict):
        difference = f"it could not load reaudit ({theirs})"
    else:
        versions = [
            f"{name} is {theirs['versions'].get(name)} there and {version} here"
            for name, version in ours.versions.items()
            if theirs["versions"].get(name) != version
        ]
        difference = "; ".join(versions) or "its reaudit source differs"
    raise InputError(
        f"{who} runs another version: {difference}. Install the same one there, and restart it."
    )


def _unpack(code: dict[str, Any], work: bytes) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    _require_same_code(Code(**code), _code_here(), "A Dask worker")
    os.environ.update(ONE_THREAD)
    return pickle.loads(work)


def _apply(
    code: dict[str, Any], work: tuple[Callable[..., Any], tuple[Any, ...]], item: bytes
) -> Any:
    from threadpoolctl import threadpool_limits

    # Checked for each item, because workers can join at any time.
    _require_same_code(Code(**code), _code_here(), "A Dask worker")
    (function, shared), argument = work, pickle.loads(item)
    # One thread, as in a local stage, or sums would add up in another order.
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    return function(argument, *shared)
