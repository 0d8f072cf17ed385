"""A warm worker: runs stage after stage in one process."""

import gc
import json
import os
import socket
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from reaudit.base.environment import collect_seldom
from reaudit.base.errors import OUT_OF_MEMORY, InputError
from reaudit.base.project import Project
from reaudit.flows.child import die_with_parent
from reaudit.tasks.publish import FLOW_VARIABLE
from reaudit.tasks.runner import run_stage
from reaudit.tasks.select import SNAPSHOT_VARIABLE


def answer(root: str, snapshot: str, arguments: list[str]) -> dict[str, Any]:
    """Run a stage. Return {} on success, and otherwise the arguments of a StageFailed."""
    os.environ.update({SNAPSHOT_VARIABLE: snapshot, FLOW_VARIABLE: "1"})
    try:
        run_stage(Project(Path(root)), *arguments)
    except InputError as error:
        return {"detail": str(error), "cause": "input"}
    except OSError as error:
        return {"detail": str(error), "cause": "machine"}
    except MemoryError:
        return {"detail": OUT_OF_MEMORY, "cause": "machine"}
    except Exception:
        return {"detail": traceback.format_exc(), "cause": "fault"}
    finally:
        sys.stdout.flush()
    return {}


def release_memory() -> None:
    gc.collect()
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()


def preload(modules: list[str]) -> None:
    """Import modules, whose million long-lived objects no garbage collection need walk."""
    gc.disable()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()


def serve(connection: socket.socket, modules: list[str]) -> None:
    """Send this process's id, and then answer each request until the pool hangs up."""
    die_with_parent()
    collect_seldom()
    with suppress(ConnectionError), connection.makefile("rw") as channel:
        print(os.getpid(), file=channel, flush=True)
        preload(modules)
        for request in channel:
            loaded = len(sys.modules)
            print(json.dumps(answer(**json.loads(request))), file=channel, flush=True)
            release_memory()
            if len(sys.modules) > loaded:
                gc.freeze()
