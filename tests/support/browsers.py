"""Chromium and Firefox behind one small interface: open a file, and ask it in JavaScript."""

import contextlib
import itertools
import json
import shutil
import subprocess
import time

import pytest
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

_QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
# All that Firefox would fetch at its start goes to a proxy that is not there.
_QUIET_FIREFOX = {"type": 1, "http": "127.0.0.1", "http_port": 9, "ssl": "127.0.0.1", "ssl_port": 9}


def _program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"there is no {names[0]} on the PATH")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Tab:
    """`complaints` gathers errors, dialogs, and requests for anything but files."""

    def show(self, path, width=1280):
        self.open(path.resolve().as_uri(), width)
        until(lambda: self.ask("document.body.dataset.ready"))
        return self

    def texts(self, selector):
        return self.ask(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def do(self, selector, statement):
        """The statement knows the element as `e`."""
        return self.ask(f"(e => {{ {statement} }})(document.querySelector({selector!r}))")

    def traces(self, title, panel=""):
        """The x and the y of each, by its name."""
        chart = f'section[data-key="{title}"] figure[data-key="{panel}"] .chart'
        listed = "e._fullData.map(t => [t.name, [Array.from(t.x), Array.from(t.y)]])"
        return dict(self.do(chart, f"return {listed}"))


class ChromiumTab(Tab):
    def __init__(self, browser, **options):
        self.page, self.complaints = browser.new_page(**options), []
        for event in ("pageerror", "dialog", "console"):
            self.page.on(event, lambda what: self.complaints.append(str(what)))
        local = ("file:", "blob:", "data:")
        self.page.on("request", lambda r: r.url.startswith(local) or self.complaints.append(r.url))

    def open(self, url, width):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(url)

    def ask(self, expression):
        return json.loads(self.page.evaluate(f"JSON.stringify(({expression}) ?? null)"))

    def close(self):
        self.page.close()


class FirefoxTab(Tab):
    """By WebDriver BiDi, since Playwright drives only a Firefox of its own."""

    _numbers = itertools.count()

    def __init__(self, socket):
        self._socket, self.complaints = socket, []
        self._tab = self.send("browsingContext.create", type="tab")

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(timeout=120))).get("id") != number:
            self.complaints.append(str(message["params"]))
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url, width):
        self.send(
            "browsingContext.setViewport", **self._tab, viewport={"width": width, "height": 800}
        )
        self.send("browsingContext.navigate", **self._tab, url=url, wait="complete")

    def ask(self, expression):
        script = f"JSON.stringify(({expression}) ?? null)"
        found = self.send(
            "script.evaluate", expression=script, target=self._tab, awaitPromise=False
        )
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def close(self):
        self.send("browsingContext.close", **self._tab)


@contextlib.contextmanager
def chromium():
    """Gives a function that opens a tab."""
    program = _program("chromium", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET_CHROMIUM)
        yield lambda **options: ChromiumTab(browser, **options)


@contextlib.contextmanager
def firefox(profile):
    program, port = _program("firefox-esr", "firefox"), profile / "WebDriverBiDiServer.json"
    prefs = (f'user_pref("network.proxy.{k}", {json.dumps(v)});' for k, v in _QUIET_FIREFOX.items())
    (profile / "user.js").write_text("\n".join(prefs))
    line = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            address = until(lambda: _whole_json(port))
            url = f"ws://127.0.0.1:{address['ws_port']}/session"
            with connect(url, max_size=None, proxy=None) as socket:
                events = ["log.entryAdded", "browsingContext.userPromptOpened"]
                for method, params in (
                    ("new", {"capabilities": {}}),
                    ("subscribe", {"events": events}),
                ):
                    socket.send(
                        json.dumps({"id": 0, "method": f"session.{method}", "params": params})
                    )
                    socket.recv(timeout=120)
                yield lambda: FirefoxTab(socket)
        finally:
            process.terminate()


def _whole_json(path):
    with contextlib.suppress(OSError, ValueError):  # it is not written yet, or only in part
        return json.loads(path.read_text())
