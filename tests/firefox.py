"""Drives the system's Firefox over WebDriver BiDi. Playwright needs a patched build of its own."""

import base64
import itertools
import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

UNFOLD = "[...document.querySelectorAll('details')].map(details => details.open = true)"


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    def open(self, path, width):
        viewport = {"width": width, "height": 900}
        self._call(
            "browsingContext.navigate", context=self._tab, url=path.as_uri(), wait="complete"
        )
        self._call("browsingContext.setViewport", context=self._tab, viewport=viewport)

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify({expression})", "awaitPromise": False}
        found = self._call("script.evaluate", target={"context": self._tab}, **script)
        return json.loads(found["result"]["value"])

    def pdf(self):
        a4 = {"width": 21, "height": 29.7}
        return base64.b64decode(
            self._call("browsingContext.print", context=self._tab, page=a4)["data"]
        )

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def running(program, profile):
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(m[0] for line in process.stderr if (m := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
