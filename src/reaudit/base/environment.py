"""What a process sets before it imports the libraries."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# With one thread a stage, sums add up in one order whatever the number of cores.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "DVC_STUDIO_OFFLINE": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "ITERATIVE_DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}

RESTATE_VARIABLE = "REAUDIT_RESTATE"
"""Names a snapshot to audit again with today's settings and history."""


def collect_seldom() -> None:
    """Run garbage collection less often, since imports create many long-lived objects."""
    gc.set_threshold(50_000)


def with_room_for_frames(function: Function) -> Function:
    """Give a long-running function so large a frame that its callees fit in the same block.

    CPython keeps frames in blocks of 16 KB, and maps and unmaps one whenever calls cross a block's
    end. Deep imports cross it so often that Great Expectations can take a third longer to load.
    """
    function.__code__ = function.__code__.replace(co_stacksize=2**16)
    return function


@contextmanager
def hidden(*packages: str) -> Iterator[None]:
    """Let a library that is imported here find these optional packages absent, to save time."""
    unloaded = set(packages) - set(sys.modules)
    sys.modules.update(dict.fromkeys(unloaded))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unloaded:
            sys.modules.pop(name, None)
