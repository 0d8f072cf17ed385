"""A Prefect server on loopback, with its state inside the project.

Prefect reads its settings when it is imported, so enter `prefect_server` first.
"""

import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from importlib.metadata import version
from pathlib import Path
from subprocess import TimeoutExpired

from reaudit.base.environment import NO_TELEMETRY
from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.child import die_with_parent, start_child, stop_child
from reaudit.records.storage import locked

LOOPBACK = "127.0.0.1"
START_TIMEOUT, STOP_TIMEOUT = 600, 10


@contextmanager
def prefect_server(
    project: Project, *, url: str | None, port: int | None = None
) -> Iterator[Callable[[], str]]:
    """Point Prefect at `url`, or start a server: a full one on `port`, else one for this run.

    Yields a function that waits until the server answers, and returns its address.
    """
    os.environ.update(NO_TELEMETRY)
    home = project.state / "prefect" / ("given" if url else "run" if port is None else "serve")
    home.mkdir(parents=True, exist_ok=True)
    if url:
        os.environ.setdefault("PREFECT_HOME", str(home))
        os.environ["PREFECT_API_URL"] = url
        yield lambda: _checked(url)
        return

    def on_wait() -> None:
        if port is not None:
            raise InputError("`reaudit serve` is already running in this project.")
        print("Another run is using this project. Waiting for it to end.", flush=True)

    with locked(home / "server.lock", on_wait=on_wait):
        with _listen(port or 0) as listener:
            origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            os.environ.update(_client_settings(home, origin))
            server = start_child(
                __name__,
                str(listener.fileno()),
                pass_fds=[listener.fileno()],
                env=os.environ | _server_settings(home, origin, is_full=port is not None),
                start_new_session=True,
                stdout=(log := (home / "server.log").open("w")),
                stderr=log,
            )
        try:
            yield lambda: _started(home, origin)
        finally:
            # Given the chance, it stores the task runs that it has been sent.
            server.terminate()
            with suppress(TimeoutExpired):
                server.wait(STOP_TIMEOUT)
            stop_child(server)
            log.close()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. "
            "Choose another with --port, or use the server that is there with --server."
        ) from error


def _client_settings(home: Path, origin: str) -> dict[str, str]:
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "localhost"
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"{origin}/api",
        "no_proxy": f"{unproxied},{LOOPBACK}",
    }


def _server_settings(home: Path, origin: str, *, is_full: bool) -> dict[str, str]:
    if not (home / "started").exists():
        # A first start that was killed leaves a database that is half set up.
        for path in home.glob("prefect.db*"):
            path.unlink()
    is_current = (home / "started").exists() and (home / "started").read_text() == version(
        "prefect"
    )
    return {
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not is_current),
        # By default, any web page open in a browser on this machine could call the API.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(is_full),
        "PREFECT_SERVER_UI_ENABLED": str(is_full),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }


def _started(home: Path, origin: str) -> str:
    # The socket already listens, so this request is answered once the server is ready.
    connection = HTTPConnection(origin.removeprefix("http://"), timeout=START_TIMEOUT)
    try:
        connection.request("GET", "/api/health")
        connection.getresponse()
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Prefect's server did not start. {home / 'server.log'} says why. "
            "That folder can be deleted; `reaudit run --no-prefect` needs no server."
        ) from error
    finally:
        connection.close()
    (home / "started").write_text(version("prefect"))
    return f"{origin}/api"


def _checked(url: str) -> str:
    from prefect.client.orchestration import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except Exception as error:
        raise InputError(
            f"No Prefect server answers at {url}: {error}. "
            "Its address ends in /api, such as http://127.0.0.1:4200/api."
        ) from error
    return url


def main(descriptor: str) -> None:
    die_with_parent()
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    app = create_app(ephemeral=not get_current_settings().server.ui.enabled, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on"))
    server.run(sockets=[socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    main(*sys.argv[1:])
