"""Servers on loopback for tests and benchmarks: PostgreSQL, an S3 stand-in, and a proxy."""

import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil

LOOPBACK = "127.0.0.1"
PASSWORD = "p@ss:w/rd-7731"
S3_KEYS = {
    "AWS_ACCESS_KEY_ID": "auditor",
    "AWS_SECRET_ACCESS_KEY": "bucket-key-4410",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def guarded(folder):
    """Variables under which a Python process can reach only loopback, and must try no more."""
    log = folder / "sockets.log"
    log.touch()
    yield {"PYTHONPATH": Path(__file__).parent / "pipeline/socket_guard", "SOCKET_LOG": log}
    assert set(log.read_text().splitlines()) <= {LOOPBACK, "::1", "localhost"}


def stop_tree(process):
    """Kills a process that the test started, and all that it started in turn."""
    parent = psutil.Process(process.pid)
    for member in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


def postgres_programs():
    """The folder of PostgreSQL's server, which Debian keeps off PATH. None if there is none."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in found if path), None)


@contextmanager
def running(command, port, **options):
    """A server, once it listens. Its output is dropped."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            while True:
                assert process.poll() is None, f"{command[0]} did not start"
                with suppress(OSError), socket.create_connection((LOOPBACK, port)):
                    break
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


@contextmanager
def postgres():
    """Yields its `url`, which lacks the password, and an open `connection`."""
    import psycopg

    programs, port = postgres_programs(), free_port()
    # It refuses to run as root.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        Path(folder, "password").write_text(PASSWORD)
        setup = ["-D", "data", "-U", "auditor", "--pwfile", "password", "-A", "scram-sha-256"]
        setup += ["-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [programs / "initdb", *setup], cwd=folder, check=True, capture_output=True, **user
        )
        command = [programs / "postgres", "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-F"]
        url = f"postgresql://auditor@{LOOPBACK}:{port}/postgres"
        with running(command, port, cwd=folder, **user):
            ready = [programs / "pg_isready", "-q", "-h", LOOPBACK, "-p", str(port)]
            while subprocess.run(ready).returncode:
                time.sleep(0.1)
            with psycopg.connect(url, password=PASSWORD, autocommit=True) as connection:
                yield SimpleNamespace(url=url, connection=connection)


@contextmanager
def s3():
    """Yields its `endpoint`, and its `files` as a pyarrow file system with a bucket "exports"."""
    from pyarrow.fs import S3FileSystem

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    port = free_port()
    endpoint = f"http://{LOOPBACK}:{port}"
    command = [sys.executable, "-m", "moto.server", "-H", LOOPBACK, "-p", port]
    with running(command, port, env=os.environ | S3_KEYS):
        files = S3FileSystem(
            access_key="lender",
            secret_key="lender",
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        files.create_dir("exports")
        yield SimpleNamespace(endpoint=endpoint, files=files)


@contextmanager
def proxy_to(port, *, websockets):
    """While `losing`, it fails the events that are posted to it."""
    proxy = SimpleNamespace(losing=False, lost=0, passed=0)

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if "Upgrade" in self.headers:
                return self.tunnel() if websockets else self.send_error(400)
            if self.path == "/api/events":
                if proxy.losing:
                    proxy.lost += 1
                    return self.send_error(500)
                proxy.passed += 1
            with closing(HTTPConnection(LOOPBACK, port)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                self.send_response(reply.status)
                for name in ("Content-Type", "Content-Encoding"):
                    if reply.getheader(name):
                        self.send_header(name, reply.getheader(name))
                self.end_headers()
                return self.wfile.write(reply.read())

        def tunnel(self):
            headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            with suppress(OSError), socket.create_connection((LOOPBACK, port)) as upstream:
                upstream.sendall(f"{self.requestline}\r\n{headers}\r\n".encode())
                other = {self.connection: upstream, upstream: self.connection}
                while data := (ready := select.select(other, [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        proxy.api = f"http://{LOOPBACK}:{server.server_port}/api"
        try:
            yield proxy
        finally:
            server.shutdown()
