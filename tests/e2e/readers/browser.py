"""Drives a headless Chromium over the DevTools protocol, as a person would: by pointer and keys."""

import base64
import itertools
import json
import os
import select

from harness import eventually
from harness.processes import PATIENCE

OPTIONS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
           "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
           "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe"]

# Notes the labels of each canvas's latest drawing, and the colour of the box under each.
WATCH_CANVASES = """{
  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (...all) {
    this.labels = [];
    return getContext.apply(this, all);
  };
  const { fillText, fill } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fill = function () {
    this.lastBox = { colour: this.fillStyle, faded: this.globalAlpha < 1 };
    fill.call(this);
  };
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const corner = this.canvas.getBoundingClientRect();
    this.canvas.labels.push({ text, x: corner.x + x, y: corner.y + y, ...this.lastBox });
    fillText.call(this, text, x, y);
  };
}"""

KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One tab. `problems` collects script errors, and `requests` the addresses that were fetched."""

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
            assert select.select([self._child.stdout], [], [], 2 * PATIENCE)[0], "Chromium does not answer"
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

    def settle(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, address, scheme="light", size=(1280, 800), scale=1):
        self.call("Page.navigate", url="about:blank")
        self.resize(*size, scale)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.problems.clear()
        self.requests.clear()
        self.call("Page.navigate", url=address)
        loaded = "location.protocol != 'about:' && document.readyState == 'complete'"
        eventually(lambda: self.evaluate(loaded), "the page to load")
        self.settle()

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=False)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    # What is on the screen

    def texts(self, selector):
        """The text of each visible element that matches."""
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter((found) => found.checkVisibility()).map((found) => found.innerText)""")

    def text(self, selector):
        return "".join(self.texts(selector))

    def rectangle(self, selector, text=""):
        return self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .find((found) => found.innerText.startsWith({json.dumps(text)}))
            .getBoundingClientRect().toJSON()""")

    def boxes(self, name=None):
        """The flame graph's labelled boxes, top row first: {text, x, y, colour, faded}."""
        labels = self.evaluate("document.getElementById('graph-canvas').labels ?? []")
        return [label for label in labels if name in (None, label["text"])]

    def names(self):
        return [box["text"] for box in self.boxes()]

    # Input

    def _mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def hover(self, box):
        self._mouse("mouseMoved", box["x"], box["y"])

    def drag(self, start, end):
        self._mouse("mouseMoved", *start)
        self._mouse("mousePressed", *start, button="left", clickCount=1)
        if end != start:
            self._mouse("mouseMoved", *end, button="left", buttons=1)
        self._mouse("mouseReleased", *end, button="left", clickCount=1)

    def click_box(self, box):
        self.drag((box["x"], box["y"]), (box["x"], box["y"]))

    def click(self, selector, text=""):
        area = self.rectangle(selector, text)
        self.click_box({"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2})

    def press(self, *keys):
        """Each is a character, or a name in KEY_CODES."""
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            details = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **details)
            self.call("Input.dispatchKeyEvent", type="keyUp", **details)
