"""The process that imports libraries once, and forks the workers that share them.

It runs no stage itself, so it has no threads, open files or GPU state for a fork to copy.
"""

import json
import multiprocessing
import os
import signal
import socket
import sys

from reaudit.base.environment import with_room_for_frames
from reaudit.flows import worker
from reaudit.records.code import loaded_code

MAX_REQUEST_BYTES = 4096


@with_room_for_frames
def main(descriptor: str) -> None:
    """Serve the pool's requests, each a worker's end of its channel and the modules to import."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)
    loaded_code()
    with socket.socket(fileno=int(descriptor)) as pool:
        while True:
            request, descriptors, *_ = socket.recv_fds(pool, MAX_REQUEST_BYTES, 1)
            if not request:
                _stop()
            shared, own = json.loads(request)
            worker.preload(shared)
            with socket.socket(fileno=descriptors[0]) as channel:
                fork = multiprocessing.get_context("fork")
                fork.Process(target=_work, args=(pool, channel, own)).start()


def _work(pool: socket.socket, channel: socket.socket, modules: list[str]) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    pool.close()
    worker.serve(channel, modules)


def _stop(*_: object) -> None:
    """End the workers and wait for them, so that none is left and their CPU time is counted."""
    for child in multiprocessing.active_children():
        child.kill()
        child.join()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
