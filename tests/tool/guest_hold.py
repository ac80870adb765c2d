# SPDX-License-Identifier: GPL-2.0
"""codetag hold, and the service's rules file. This runs in a guest."""
import json
import os
import re
import signal
from pathlib import Path

from harness import (CODETAG, ROOT, Background, codetag, contains, equal,
                     eventually, refused, run)
from test_typing import REFUSED, SPELLINGS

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
    assert not re.search(r"=iwait.* threshold_ns=\d", sites)
    for kind in "isleep", "iwait":
        assert re.search(rf"={kind}.* held_threshold_ns=\d", sites), kind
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


def in_force():
    return re.findall(r"(?m)^(.*) # \d+ sites", CONTROL.read_text())


def test_selectors_mean_the_same_in_control_a_file_and_the_tool():
    CONTROL.write_text("defaults")
    text = "".join(f"{typed} off\n" for typed in SPELLINGS)
    for typed, meant in SPELLINGS.items():
        CONTROL.write_bytes(f"defaults; {typed} off".encode())
        equal(in_force(), [f"{meant} off"])
        run("forget", *typed.split(" ", 1))
        equal(in_force(), [])
    CONTROL.write_bytes(text.encode())
    by_hand = in_force()
    CONTROL.write_text("defaults")
    Path("rules").write_bytes(text.encode())
    held = run("hold", "rules", "--", "cat", CONTROL).stdout
    equal(re.findall(r"(?m)^(.*) # \d+ sites", held), by_hand)
    for typed, reason in REFUSED.items():
        Path("rules").write_bytes(f"{typed} off".encode())
        refused(["hold", "rules", "--", "true"], "rules:1: the kernel refused",
                reason)


def test_rules_wait_for_their_cgroup_and_their_module():
    CONTROL.write_text("defaults")
    cgroup = Path(r"/sys/fs/cgroup/late\x2dcomer.slice")
    Path("rules").write_bytes(
        "kind isleep on; kind isleep filter cgroup '/late\\x2dcomer.slice'\n"
        "name 'a;#' off; probe late.ko:f; kind call threshold 500 \u00b5s #;\n"
        "# CR\rmodule late kind wait threshold 1min\n".encode())
    script = f"""{CODETAG} reset; sleep 0.01; cat {CONTROL}
        mkdir '{cgroup}'
        sh -c 'echo 0 >"$0"; exec sleep 0.01' '{cgroup}/cgroup.procs'
        {CODETAG} export kind isleep >rows; cat {CONTROL} >after"""
    done = run("hold", "rules", "--", "sh", "-ec", script)
    eventually(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(),
               str)
    os.rmdir(cgroup)
    equal(done.stderr.count("\n"), 4)
    rows = json.loads(Path("rows").read_text())["rows"]
    equal([row["count"] for row in rows if "nanosleep" in str(row)], [1])
    contains(done.stderr, "x2dcomer.slice later' waits for its cgroup",
             "'probe late:f later' waits for its module",
             "'name a\\073\\043 off' matches no site",
             "'module late kind wait threshold 60s' matches no site")
    contains(Path("after").read_text(), "x2dcomer.slice # ")
    equal(in_force(), [])
    CONTROL.write_text(done.stdout)
    contains(in_force(), "probe late:f later", "kind call threshold 500us")
    CONTROL.write_text("defaults")


def test_what_can_never_come_is_a_bad_rule():
    CONTROL.write_text("defaults")
    loaded = Path("/proc/modules").read_text().split()[0]
    for rule, reason in {f"probe {loaded}:no_such": "unknown",
                         "probe no_such": "unknown",
                         "probe late:*": "no glob",
                         "filter cgroup /docker-*": "no glob",
                         "filter cgroup": "a cgroup's path"}.items():
        Path("rules").write_text(f"kind lock on\nprobe late:f; {rule}\n")
        refused(["hold", "rules", "--", "true"], "rules:2: ", reason)
    equal(in_force(), [])
