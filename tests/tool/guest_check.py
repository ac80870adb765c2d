# SPDX-License-Identifier: GPL-2.0
"""codetag check, on a good kernel. This runs in a guest."""
import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import (CODETAG, ROOT, Background, codetag, contains, equal,
                     eventually, refused)

CONTROL = Path("/proc/latency/control")
CGROUPS = Path("/sys/fs/cgroup")
CONTROLLERS = CGROUPS / "cgroup.subtree_control"
SHIPPED = ROOT / "packaging/service/rules"


def config():
    text = Path(os.environ["KCONFIG"]).read_text()
    return set(re.findall(r"(?m)^CONFIG_(\w+)=[ym]", text))


def tasks():
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            found += re.findall(r"\((check-\w+)\) [^Z]", path.read_text())
    return found


def cgroups():
    return list(CGROUPS.glob("codetag-check*"))


def disks():
    return list(Path("/sys/block").glob("loop*/loop"))


def excused():
    """The lines that this kernel's configuration may keep from being ok."""
    has = config()
    needs = {"io": {"BLK_DEV_LOOP", "USERFAULTFD"},
             "disk wait": {"BLK_DEV_LOOP", "USERFAULTFD"},
             "throttled": {"CFS_BANDWIDTH"}, "reclaim": {"MEMCG"},
             "probe": {"UPROBES"}}
    sites = Path("/proc/latency/sites").read_text()
    return {"span", *(name for name in needs if needs[name] - has),
            *(["user stack"] if "UML" in has else []),
            *re.findall(r"(?m)^kind name=(\w+) .*available=0", sites)}


def test_passes_beside_the_shipped_rules():
    CONTROL.write_text("defaults")
    subprocess.run(["modprobe", "-q", "loop"])
    for name in {"cpu", "memory"} & set(
            (CGROUPS / "cgroup.controllers").read_text().split()):
        CONTROLLERS.write_text("+" + name)
    with Background(CODETAG, "hold", SHIPPED, start_new_session=True):
        eventually(lambda: "io threshold" in CONTROL.read_text(), str)
        before = re.sub(r"\d+ sites", "", CONTROL.read_text())
        done = subprocess.run([CODETAG, "check", "--format=json"],
                              capture_output=True, text=True)
        equal(re.sub(r"\d+ sites", "", CONTROL.read_text()), before)
    lines = {line["name"]: line for line in json.loads(done.stdout)["checks"]}
    unchecked = excused()
    equal([line for name, line in lines.items() if line["verdict"] == "wrong"
           or line["verdict"] != "ok" and name not in unchecked], [])
    equal((done.returncode, done.stderr), (0, ""))
    sites = Path("/proc/latency/sites").read_text()
    contains(lines, "ledger", *re.findall(r"(?m)^kind name=(\w+)", sites))
    equal((tasks(), cgroups(), disks()), ([], [], []))


def test_others_keep_their_events_and_their_controllers():
    CONTROL.write_text("defaults")
    for name in CONTROLLERS.read_text().split():
        CONTROLLERS.write_text("-" + name)
    with Background(CODETAG, "check", start_new_session=True) as tool:
        eventually(lambda: "filter pid" in CONTROL.read_text(), str, 0.002)
        tool.send_signal(signal.SIGSTOP)
        sites = Path("/proc/latency/sites").read_text()
        tool.send_signal(signal.SIGCONT)
        equal(set(re.findall(r" filter=(\S+)", sites)), {"off"})
        line = next(line for line in tool.stdout if " throttled " in line)
        equal(CONTROLLERS.read_text().split(), [])
        tool.stop(signal.SIGTERM)
    if "throttled" not in excused():
        contains(line, "not staged", "no cpu controller")


def is_playing():
    """On a slow machine, a task is gone before tasks() has reached it."""
    with suppress(OSError):
        return (CGROUPS / "codetag-check/cgroup.procs").read_text()


def interrupt(signal_number):
    with Background(CODETAG, "check") as tool:
        eventually(is_playing, str, 0.002)
        tool.stop(signal_number)
    equal(tool.returncode, -signal_number)


def test_signals_leave_nothing_behind():
    CONTROL.write_text("defaults")
    before = CONTROL.read_text()
    interrupt(signal.SIGKILL)
    eventually(lambda: not tasks() and CONTROL.read_text() == before, tasks)
    equal(len(cgroups()), 4)
    interrupt(signal.SIGINT)
    equal((tasks(), cgroups(), CONTROL.read_text()), ([], [], before))


def test_master_switch_stays_off():
    codetag("disable")
    try:
        refused(["check"], "codetag enable")
    finally:
        codetag("enable")
