"""Drives a headless Firefox over Marionette, whose messages are a length, a colon and JSON."""

import base64
import itertools
import json
import socket

from harness import eventually
from harness.processes import TIMEOUT

from .browser import WATCH_CANVASES, Browser

# No name is looked up, so nothing but the test's own server can be reached.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.startup.page": 0,
    "dom.ipc.processPrelaunch.enabled": False,
}

# WebDriver's codes.
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Escape": "\ue00c",
        "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}

# Marionette can add a script only to a page that has started, so this has the page draw again.
WATCH_PAGE = WATCH_CANVASES + """
    window.problems = [];
    addEventListener("error", (event) => problems.push(event.message));
    addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
    dispatchEvent(new Event("themechange"));"""


class Firefox(Browser):
    def __init__(self, rig):
        profile = rig.dir / "firefox"
        profile.mkdir()
        (profile / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                                 for name, value in PREFERENCES.items()))
        env = {"HOME": profile, "TMPDIR": rig.dir, "TZ": "UTC", "MOZ_CRASHREPORTER_DISABLE": 1,
               "MOZ_REMOTE_SETTINGS_DEVTOOLS": 1}
        self._child = rig.start("sh", "-c", 'exec firefox-esr "$@" >&2', "sh", "--headless", "--marionette",
                                "--no-remote", "--width=1280", "--height=900", "--profile", profile, env=env)
        port_file = profile / "MarionetteActivePort"
        port = eventually(lambda: port_file.exists() and port_file.read_text(), "Firefox", 4 * TIMEOUT)
        self._peer = socket.create_connection(("127.0.0.1", int(port)), timeout=4 * TIMEOUT)
        self._answers = self._peer.makefile("rb")
        self._ids = itertools.count(1)
        self._receive()
        self.call("WebDriver:NewSession")

    def close(self):
        self.call("Marionette:Quit", flags=["eForceQuit"])
        self._answers.close()
        self._peer.close()
        self._child.wait()

    def _receive(self):
        length = b""
        while (byte := self._answers.read(1)) != b":":
            assert byte, f"Firefox has gone: {self._child.log[-2000:]}"
            length += byte
        return json.loads(self._answers.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, next(self._ids), command, parameters]).encode()
        self._peer.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._receive()
        assert not error, f"{command}: {error['message']}"
        return result

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    @property
    def problems(self):
        return self.evaluate("window.problems")

    def _watch(self):
        self.call("WebDriver:ExecuteScript", args=[WATCH_PAGE], script="""document.head.append(
            Object.assign(document.createElement("script"), { textContent: arguments[0] }))""")
        self.wait_until_loaded()

    def go(self, address):
        self.call("WebDriver:Navigate", url="about:blank")
        self.call("WebDriver:Navigate", url=address)
        self._watch()

    def reload(self):
        self.call("WebDriver:Refresh")
        self._watch()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False)["value"]))

    def _perform(self, kind, actions):
        self.call("WebDriver:PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def mouse(self, *steps):
        self._perform("pointer", [dict(type=f"pointer{kind.title()}", x=round(x), y=round(y), button=0)
                                  for kind, x, y in steps])

    def key(self, key, shift):
        held = [KEYS["Shift"]] * shift + [KEYS.get(key, key)]
        self._perform("key", [{"type": "keyDown", "value": value} for value in held] +
                      [{"type": "keyUp", "value": value} for value in reversed(held)])
