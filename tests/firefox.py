"""A stock Firefox, driven by WebDriver BiDi. Playwright needs a build of its own."""

import json
import os
import time
from contextlib import contextmanager
from itertools import count
from subprocess import DEVNULL, Popen

from websockets.sync.client import connect

PATIENCE = 120  # Seconds.
# It looks up no name, and asks no service for updates, settings or the state of the network.
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}
FIND = """(selector, text) => {
    const all = [...document.querySelectorAll(selector)];
    const found = all.find((element) => element.textContent.includes(text));
    found?.scrollIntoView({ block: "center" });
    return found;
}"""


def until(found, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := found()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.2)
    return result


@contextmanager
def firefox_tab(program, profile):
    """A tab that takes any certificate. Its `errors` are those of the page's scripts."""
    profile.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(v)});\n" for name, v in OFFLINE.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    environment = os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    announced = profile / "WebDriverBiDiServer.json"
    with Popen(command, env=environment, stdout=DEVNULL, stderr=DEVNULL) as process:
        try:
            address = json.loads(until(lambda: announced.exists() and announced.read_text(), "it"))
            with connect(
                f"ws://127.0.0.1:{address['ws_port']}/session", proxy=None, max_size=None
            ) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self.errors, self._socket, self._ids = [], socket, count(1)
        self._send("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", context=self._context, wait="complete")

    def find(self, selector, text=""):
        """Wait for an element that holds the text."""
        call = {"functionDeclaration": FIND, "awaitPromise": False}
        call["arguments"] = [{"type": "string", "value": value} for value in (selector, text)]
        call["target"] = {"context": self._context}

        def found():
            return self._send("script.callFunction", **call).get("result", {}).get("sharedId")

        return {"sharedId": until(found, f"{selector} {text}")}

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        self._perform(
            "pointer", steps + [{"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")]
        )

    def type(self, selector, text):
        self.click(selector)
        self._perform(
            "key", [{"type": f"key{way}", "value": key} for key in text for way in ("Down", "Up")]
        )

    def choose(self, selector, path):
        element = self.find(selector)
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])

    def _perform(self, kind, steps):
        actions = [{"type": kind, "id": kind, "actions": steps}]
        self._send("input.performActions", context=self._context, actions=actions)

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
