# SPDX-License-Identifier: GPL-2.0
"""Drives headless Chromium as a user would, with its keyboard and mouse."""
import atexit
import functools
import json
import os
import select
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import PATIENCE, equal, eventually

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run
    --disable-background-networking --disable-component-update --disable-sync
    --disable-smooth-scrolling --disable-back-forward-cache
    --remote-debugging-pipe --user-data-dir=profile
    """.split() + ["--host-resolver-rules=MAP * ~NOTFOUND"] + \
    ([] if os.geteuid() else ["--no-sandbox"])

KEY_CODES = dict(Backspace=8, Tab=9, Enter=13, Escape=27, PageUp=33,
                 PageDown=34, End=35, Home=36, ArrowLeft=37, ArrowUp=38,
                 ArrowRight=39, ArrowDown=40, F5=116)
MODIFIERS = {"": 0, "Alt": 1, "Control": 2, "Shift": 8}


class Browser:
    """Speaks the DevTools protocol over the browser's two pipes."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(prefix="codetag-",
                                                  ignore_cleanup_errors=True)
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >log 2>&1', "-",
             "chromium", *FLAGS], cwd=self.folder.name,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.calls, self.events, self.unread = 0, [], b""
        atexit.register(self.close)

    def close(self):
        try:
            self.call("Browser.close")
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.folder.cleanup()

    def receive(self):
        pipe = self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([pipe], [], [], PATIENCE)[0], "no answer"
            more = os.read(pipe.fileno(), 1 << 16)
            assert more, Path(self.folder.name, "log").read_text()
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, session=(), **params):
        self.calls += 1
        self.process.stdin.write(json.dumps(dict(
            session, id=self.calls, method=method, params=params)).encode() +
            b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        assert "result" in message, (method, message)
        return message["result"]


# Starting it takes longer than most tests, so they share one.
shared_browser = functools.cache(Browser)


class Page:
    """One tab."""

    def __init__(self, browser):
        self.browser = browser
        self.target = browser.call("Target.createTarget", url="about:blank")
        self.session = browser.call("Target.attachToTarget", flatten=True,
                                    **self.target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(domain + ".enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def call(self, method, **params):
        return self.browser.call(method, self.session, **params)

    def seen(self, method):
        return [event["params"] for event in self.browser.events
                if event.get("method") == method and
                event.get("sessionId") == self.session["sessionId"]]

    def load(self, method, **params):
        """Makes a call that loads a document, and waits until it has."""
        loads = len(self.seen("Page.loadEventFired"))
        self.call(method, **params)
        while len(self.seen("Page.loadEventFired")) == loads:
            self.browser.events.append(self.browser.receive())

    def leave_and_come_back(self):
        history = self.call("Page.getNavigationHistory")
        self.load("Page.navigate", url="about:blank")
        self.load("Page.navigateToHistoryEntry",
                  entryId=history["entries"][history["currentIndex"]]["id"])

    def resize(self, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width,
                  height=900, deviceScaleFactor=1, mobile=False)
        eventually(lambda: self.value("innerWidth") == width, str)
        self.await_frame()

    def await_frame(self):
        self.value("new Promise(done => requestAnimationFrame(() => "
                   "setTimeout(done)))")

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression,
                           returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="node.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})]"
                          f".map(node => {expression})")

    def one(self, selector, expression="node.textContent"):
        values = self.each(selector, expression)
        assert len(values) == 1, f"{selector} is {values}"
        return values[0]

    def click(self, selector):
        box = self.one(selector, "(node.scrollIntoView({block: 'nearest'}), "
                       "node.getBoundingClientRect().toJSON())")
        self.await_frame()
        for type_ in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=type_, button="left",
                      clickCount=1, x=box["x"] + box["width"] / 2,
                      y=box["y"] + box["height"] / 2)

    def press(self, *keys):
        """A key is a character or a name, as in "a" or "Shift+Tab"."""
        for chord in keys:
            modifier, _, key = chord.rpartition("+")
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            code = KEY_CODES.get(key, ord(key.upper()[0]) * (key.isalnum() or
                                                             key == " "))
            event = dict(key=key, windowsVirtualKeyCode=code,
                         modifiers=MODIFIERS[modifier])
            self.call("Input.dispatchKeyEvent", type="keyDown", **event,
                      text="" if modifier else text)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)


@contextmanager
def browsing(path, width=1280, fragment=""):
    """The page must load nothing else, and raise no error."""
    url = Path(path).resolve().as_uri()
    page = Page(shared_browser())
    try:
        page.resize(width)
        page.load("Page.navigate", url=url + fragment)
        yield page
        page.await_frame()
        equal(page.seen("Runtime.exceptionThrown"), [])
        equal(page.seen("Log.entryAdded"), [])
        equal({sent["request"]["url"] for sent
               in page.seen("Network.requestWillBeSent")}, {url})
    finally:
        page.browser.call("Target.closeTarget", **page.target)
