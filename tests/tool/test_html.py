# SPDX-License-Identifier: GPL-2.0
"""html, in headless Chromium."""
import json
import os
import re
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path

from fixtures import (HOSTILE_NAMES, MS, S, US, busy_machine, hostile_machine,
                      recording, row, snapshot)
from harness import PATIENCE, Background, codetag, contains, equal, eventually

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run
    --disable-background-networking --disable-component-update --disable-sync
    --remote-debugging-pipe --user-data-dir=profile --window-size=1280,1000
    """.split() + ["--host-resolver-rules=MAP * ~NOTFOUND"] + \
    ([] if os.geteuid() else ["--no-sandbox"])


class Page:
    """Speaks the DevTools protocol over the browser's two pipes."""

    def __init__(self, browser):
        self.browser, self.calls, self.session = browser, 0, {}
        self.events, self.unread = [], b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True,
                                 **target)
        for domain in ("Runtime", "Network", "Log"):
            self.call(domain + ".enable")

    def receive(self):
        pipe = self.browser.stdout
        while b"\0" not in self.unread:
            assert select.select([pipe], [], [], PATIENCE)[0], "no answer"
            more = os.read(pipe.fileno(), 1 << 16)
            assert more, Path("log").read_text()
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.calls += 1
        self.browser.stdin.write(json.dumps(dict(
            id=self.calls, method=method, params=params,
            **self.session)) + "\0")
        self.browser.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            self.events.append(message)
        return message["result"]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression,
                           returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="node.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})]"
                          f".map(node => {expression})")

    def click(self, selector):
        self.value(f"document.querySelector({selector!r}).click()")

    def events_in(self, plot):
        return sum(self.each(f"#{plot} rect", "+node.dataset.count"))

    def seen(self, method):
        return [event["params"] for event in self.events
                if event["method"] == method]


@contextmanager
def opened(snapshots):
    """The page must load nothing else, and raise no error."""
    codetag("html", recording(snapshots), "-o", "page.html")
    url = Path("page.html").resolve().as_uri()
    with Background("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >log 2>&1',
                    "-", "chromium", *FLAGS, stdin=subprocess.PIPE) as browser:
        page = Page(browser)
        page.call("Page.navigate", url=url)
        eventually(lambda: page.value("document.URL") == url and
                   page.value("document.readyState") == "complete", str)
        yield page
        equal(page.seen("Runtime.exceptionThrown"), [])
        equal(page.seen("Log.entryAdded"), [])
        equal([sent["request"]["url"] for sent
               in page.seen("Network.requestWillBeSent")], [url])
        page.session = {}
        page.call("Browser.close")
        browser.wait(PATIENCE)


KINDS = "#rows td:nth-last-child(2)"


def test_table_histogram_heat_map_and_flame_graph():
    with opened(busy_machine(n) for n in range(1, 12)) as page:
        equal(page.each(KINDS), ["sleep", "wait", "span", "wakeup"])
        equal(page.each("#rows tr:nth-child(2) td")[:3],
              ["20", "2/s", "160 ms"])
        page.click("#sort-p50")
        equal(page.each(KINDS), ["wait", "sleep", "wakeup", "span"])
        page.click("#sort-p50")
        equal(page.each(KINDS), ["span", "wakeup", "sleep", "wait"])
        equal([page.events_in("histogram"), page.events_in("heatmap")],
              [120, 120])
        page.click("#rows tbody tr:nth-child(3)")
        equal([page.events_in("histogram"), page.events_in("heatmap")],
              [20, 20])
        equal(page.each("#parts td:last-child"), ["task:7 dd", "other "])
        equal(page.each(".frame"), ["all", "uninterruptible", "xfs_read[xfs]",
                                    "filemap_read", "folio_wait_bit_common"])
        equal(len(page.each("#pending tbody tr")), 2)
        page.click("#idle")
        contains(page.each(KINDS), "iwait")
        page.value("search.value = 'FILEMAP.C'; search.oninput()")
        equal(page.each(KINDS), ["wait"])


def test_long_recording_keeps_every_event_at_its_time():
    def at(second):
        return snapshot(row(1, [US] * (second + 1) + [S] * (second >= 900)),
                        row(2, [3 * MS] * second + [1], kind="sleep",
                            site="a;top"),
                        row(3, [MS] * second + [1], kind="sleep",
                            site="b;top"), now=second * S, lost_rows=second)
    with opened(map(at, range(1001))) as page:
        equal(page.events_in("heatmap"), 3001)
        assert len(set(page.each("#heatmap rect",
                                 "node.getAttribute('x')"))) <= 128
        equal([re.findall(r"[\d.]+ min", tip) for tip
               in page.each("#heatmap title") if "1.07 s" in tip],
              [["14.9 min", "15.1 min"]])
        contains(page.each("#remarks")[0], "Lost: rows 1000")
        equal(page.each(".frame", "node.style.width")[-2:], ["75%", "25%"])
        page.click(".frame:last-child")
        equal(page.each(".frame", "node.textContent + node.style.width")[-2:],
              ["top100%", "b100%"])


def test_names_stay_text():
    with opened([hostile_machine()]) as page:
        names = [text.split("name:")[-1]
                 for text in page.each("#rows td:last-child")]
        equal(names[:6], [name.decode() for name in HOSTILE_NAMES[:6]])
        page.click("#rows tbody tr:nth-child(6)")
        contains(page.each("#worst")[0], "</script><img>")
        equal(page.each("img, c"), [])
        contains(page.each("#heatmap")[0], "two snapshots")
