# SPDX-License-Identifier: GPL-2.0
"""codetag hold, and the service's rules file. This runs in a guest."""
import re
import signal
from pathlib import Path

from harness import (CODETAG, ROOT, Background, codetag, contains, equal,
                     eventually, refused)

CONTROL = Path("/proc/latency/control")
SHIPPED = ROOT / "packaging/service/rules"


def test_shipped_rules_and_their_examples_are_good():
    CONTROL.write_text("defaults")
    sites = codetag("hold", SHIPPED, "--", "cat", "/proc/latency/sites")
    for kind in "sleep wakeup preempted throttled lock".split():
        assert re.search(rf"^kind name={kind} threshold_ns=\d{{1,9}} "
                         ".*state=on", sites, re.M), kind
    assert re.search("^kind name=isleep threshold_ns=off .*state=on", sites,
                     re.M)
    assert not re.search(r"=iwait .*threshold_ns=\d", sites)
    Path("all").write_text(re.sub(r"(?m)^#(?=\w)", "", SHIPPED.read_text()))
    contains(codetag("hold", "all", "--", "cat", CONTROL), "kind reclaim on")


def test_bad_rule_is_named_and_leaves_none():
    CONTROL.write_text("defaults")
    before = CONTROL.read_text()
    Path("rules").write_text("# mine\nkind lock on\n\nkind wait threshold 5\n")
    refused(["hold", "rules", "--", "touch", "ran"],
            "rules:4: the kernel refused", "'5'")
    equal((CONTROL.read_text(), Path("ran").exists()), (before, False))


def test_only_its_own_rules_go():
    CONTROL.write_text("defaults; kind lock on")
    before = CONTROL.read_text()
    Path("rules").write_text("kind lock on\nkind timer on\n")
    for signal_number in signal.SIGTERM, signal.SIGKILL:
        with Background(CODETAG, "hold", "rules") as tool:
            eventually(lambda: "kind timer on" in CONTROL.read_text(),
                       CONTROL.read_text)
            tool.stop(signal_number)
        eventually(lambda: CONTROL.read_text() == before, CONTROL.read_text)
    CONTROL.write_text("defaults")
