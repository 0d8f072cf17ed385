"""What a process sets before it imports the libraries."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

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
