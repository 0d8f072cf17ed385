"""On PYTHONPATH, this logs each address that any Python process uses, and allows only loopback."""

import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def guard(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        address = arguments[1]
        host = address[0] if isinstance(address, tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host is not None:
        host = host.decode() if isinstance(host, bytes) else host
        with open(os.environ["SOCKET_LOG"], "a") as log:  # noqa: PTH123
            log.write(f"{host or 'every interface'}\n")
        if host not in LOOPBACK:
            raise PermissionError(f"{event} beyond loopback")


sys.addaudithook(guard)
