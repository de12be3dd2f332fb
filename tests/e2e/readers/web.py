"""A daemon that serves HTTP on loopback, and a plain client for it."""

import http.client
import json
import re
import socket

from harness import eventually
from harness.processes import TIMEOUT

TOKEN = "the/token+of:this=test"


def fetch(port, path, method="GET", **headers):
    """The response, with its bytes in `body`."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


class Web:
    """With `token`, the file "token" in the rig's folder holds TOKEN, and `get` sends it."""

    def __init__(self, rig, *arguments, token=False, **options):
        self.headers = {}
        if token:
            (rig.dir / "token").write_text(f"{TOKEN}\n")
            (rig.dir / "token").chmod(0o600)
            arguments += ("--http-token-file", rig.dir / "token")
            self.headers = {"Authorization": f"Bearer {TOKEN}"}
        self.daemon = rig.start_daemon("--http", "127.0.0.1:0", *arguments, **options)
        logged = eventually(lambda: re.search(r"serving http://(127\.0\.0\.1:(\d+))/", self.daemon.log))
        self.address, self.port = logged[1], int(logged[2])

    def get(self, path, status=200, **headers):
        response = fetch(self.port, path, **{**self.headers, **headers})
        assert response.status == status, response.body
        return response.body

    def targets(self):
        """Each group's labels, by the name that it selects."""
        groups = json.loads(self.get("/targets"))
        return {group["labels"]["__param_target"]: group["labels"] for group in groups}

    def metrics(self):
        lines = (line.rpartition(" ") for line in self.get("/metrics").decode().splitlines())
        return {name: float(value) for name, _, value in lines if not name.startswith("#")}

    def connect(self, sends=b""):
        peer = socket.create_connection(("127.0.0.1", self.port), timeout=TIMEOUT)
        peer.sendall(sends)
        return peer

    def ask(self, path):
        """Sends a request, and returns the socket without reading."""
        return self.connect(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
