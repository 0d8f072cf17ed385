"""Starts this package's background processes, so that none outlives a killed run."""

import os
import signal
import subprocess
import sys
import threading
from typing import Any


def start_child(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", module, *arguments]
    # The child inherits the mask, so Ctrl-C cannot reach it while Python is still starting.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return subprocess.Popen(command, stdin=subprocess.PIPE, **options)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def stop_child(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    child.wait()
    if child.stdin:
        child.stdin.close()


def die_with_parent() -> None:
    """Make this child process exit when its parent does, which closes its standard input."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
