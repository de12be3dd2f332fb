"""Drives a headless Chromium over the DevTools protocol."""

import base64
import itertools
import json
import os
import select

from harness import eventually
from harness.processes import TIMEOUT

from .browser import WATCH_CANVASES, Browser

OPTIONS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
           "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
           "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe"]

KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40, "Home": 36}
MOUSE_EVENTS = {"move": "mouseMoved", "down": "mousePressed", "up": "mouseReleased"}
SHIFT = 8
DESKTOP, PHONE = (1280, 800), (375, 720)


class Chromium(Browser):
    """`requests` collects the addresses that were fetched."""

    def __init__(self, rig):
        options = [*OPTIONS, f"--user-data-dir={rig.dir}/browser"]
        if os.geteuid() == 0:
            options.append("--no-sandbox")
        on_pipes = 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2'
        self._child = rig.start("sh", "-c", on_pipes, "sh", *options, env={"TMPDIR": rig.dir})
        self._unread = b""
        self._ids = itertools.count(1)
        self._session = {}
        self.problems = []
        self.requests = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH_CANVASES)

    def close(self):
        self._child.stdin.close()
        self._child.wait()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._child.stdout], [], [], 2 * TIMEOUT)[0], "Chromium does not answer"
            more = os.read(self._child.stdout.fileno(), 1 << 20)
            assert more, f"Chromium has gone: {self._child.log[-2000:]}"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _note(self, method, params, **_):
        if method == "Runtime.exceptionThrown":
            self.problems.append(params["exceptionDetails"])
        elif method == "Log.entryAdded" and params["entry"]["source"] == "security":
            self.problems.append(params["entry"]["text"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._child.stdin.write(json.dumps(request) + "\0")
        self._child.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            self._note(**message)
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def go(self, address, scheme="light", size=DESKTOP, zone="UTC"):
        self.call("Page.navigate", url="about:blank")
        self.resize(*size)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setTimezoneOverride", timezoneId=zone)
        self.problems.clear()
        self.requests.clear()
        self.call("Page.navigate", url=address)
        self.wait_until_loaded()
        self.settle()

    def reload(self):
        self.evaluate("window.isOld = true")
        self.call("Page.reload")
        eventually(lambda: self._is_reloaded(), "the page to reload")
        self.wait_until_loaded()

    def _is_reloaded(self):
        try:
            return not self.evaluate("window.isOld")
        except AssertionError:  # The old page went as it was being asked.
            return False

    def resize(self, width, height):
        is_phone = (width, height) == PHONE
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, screenWidth=width,
                  screenHeight=height, deviceScaleFactor=1, mobile=is_phone)
        self.call("Emulation.setTouchEmulationEnabled", enabled=is_phone)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def mouse(self, *steps):
        is_down = False
        for kind, x, y in steps:
            is_down |= kind == "down"
            self.call("Input.dispatchMouseEvent", type=MOUSE_EVENTS[kind], x=x, y=y,
                      button="left" if is_down else "none", buttons=int(is_down), clickCount=int(is_down))

    def touch(self, *points):
        """A tap, or with several points a drag."""
        for i, (x, y) in enumerate(points):
            self.call("Input.dispatchTouchEvent", type="touchMove" if i else "touchStart",
                      touchPoints=[{"x": x, "y": y}])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle()
        self.wait_until_loaded()

    def key(self, key, shift):
        text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
        details = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0), "modifiers": SHIFT * shift}
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **details)
        self.call("Input.dispatchKeyEvent", type="keyUp", **details)
