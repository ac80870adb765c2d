# SPDX-License-Identifier: GPL-2.0
"""The recorder as the service runs it. This runs in a guest."""
import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from fixtures import S
from guest_kernel import LOAD, OURS, play, start_with
from harness import (CODETAG, PATIENCE, ROOT, Background, Skip, codetag, equal,
                     eventually, exported, lacks)

CONTROL = Path("/proc/latency/control")
EXPORTER = ROOT / "packaging/service/codetag-prometheus.service"
RULES = ROOT / "packaging/service/rules"


def service(folder, *args):
    return [CODETAG, "hold", RULES, "--", CODETAG, "record", "--dir", folder,
            "-I500ms", *args]


@contextmanager
def disk():
    if "DISK" not in os.environ:
        raise Skip("this kernel has no driver for a disk")
    os.mkdir("disk")
    subprocess.run(["mkfs.ext4", "-qF", os.environ["DISK"]], check=True)
    subprocess.run(["mount", os.environ["DISK"], "disk"], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "disk"], check=True)


@contextmanager
def frozen():
    subprocess.run(["fsfreeze", "--freeze", "disk"], check=True)
    try:
        yield
    finally:
        subprocess.run(["fsfreeze", "--unfreeze", "disk"], check=True)


def test_a_stop_of_the_service_names_the_kinds_that_were_off():
    CONTROL.write_text("defaults; kind lock on")
    for _ in range(2):
        codetag(*service("log", "-c1")[1:])
    CONTROL.write_text("defaults")
    [gap] = exported("-i", "log")["gaps"]
    off = set(gap["kinds_off"])
    assert off >= {"sleep", "isleep", "wakeup", "preempted", "throttled"}, off
    assert not off & {"wait", "lock", "timer"}, off
    lacks(codetag("-i", "log"), "its events are in the sums")


def rows_and_parts(*source):
    return [(line["id"], line["count"], line["buckets"], line["worst"],
             [(part["key"], part["count"]) for part in line.get("parts", [])])
            for line in exported(*source, *OURS)["rows"]]


def after(command):
    """The recorder in "log" must come to have what the kernel has."""
    def recorded():
        return rows_and_parts("-i", "log", "--last")

    eventually(lambda: any(path.stat().st_size
                           for path in Path().glob("log/*")), str)
    subprocess.run(command, shell=True, check=True)
    live = rows_and_parts()
    eventually(lambda: recorded() == live, lambda: (recorded(), live))
    return live


def test_rows_that_stand_still_stay_in_the_recording():
    known = "echo known >/proc/tool_test"
    start_with("name known split task")
    play("tree")
    with Background(CODETAG, "record", "--dir", "log", "-I50ms") as tool:
        first = after(":")
        assert len(first) > 2, first
        # Often enough for the recorder to parse all of its lines anew.
        equal(len(after(f"for n in $(seq 20); do {known}; sleep .05; done")),
              len(first) + 1)
        equal(after(f"echo name known reset >{CONTROL}"), first)
        equal(len(after(f"rmmod tool_test; {LOAD}; {known}")), 1)
        tool.stop(signal.SIGTERM)
    equal([line["count"] for line in exported("-i", "log", *OURS)["rows"]],
          [2100])


def test_rows_of_statistics_that_were_unloaded_leave_the_recording():
    if not Path("/sys/module/latency_stats/initstate").exists():
        raise Skip("the statistics are built in")
    start_with()
    with Background(CODETAG, "record", "--dir", "log", "-I50ms",
                    stderr=subprocess.DEVNULL):
        assert len(after("echo tree >/proc/tool_test")) > 2
        equal(len(after("rmmod tool_test latency_stats && "
                        "insmod $MODULES/latency_stats.ko && "
                        f"{LOAD} && echo known >/proc/tool_test")), 1)


def stuck_seconds():
    """Runs the exporter's unit with /var on the disk; reads as its reader."""
    unit = EXPORTER.read_text().replace("\\\n", " ") \
        .replace("/var/", f"{Path.cwd()}/disk/") \
        .replace("/run/", f"{Path.cwd()}/run/") \
        .replace("/usr/bin/codetag", CODETAG)
    settings = dict(word.split("=", 1) for word in " ".join(
        re.findall("^Environment=(.*)", unit, re.M)).split())
    for line in re.findall("^ExecStart(?:Pre)?=(.*)", unit, re.M):
        line = re.sub(r"(?<!\$)\$\{?(\w+)}?", lambda name: settings[name[1]],
                      line)
        subprocess.run(shlex.split(line.replace("$$", "$")), check=True,
                       env=os.environ | settings, timeout=PATIENCE)
    text = Path("disk/lib/prometheus/node-exporter/codetag.prom").read_text()
    return max(map(float, re.findall(
        r'^codetag_pending_oldest_seconds{kind="(?:wait|sleep)"} (.*)', text,
        re.M)))


def test_snapshots_and_the_metric_go_on_while_the_disk_is_frozen():
    def snapshots(*window):
        return int(re.search(r'"snapshots":(\d+)',
                             codetag("html", "disk/log", *window))[1])

    CONTROL.write_text("defaults")
    os.makedirs("run/codetag-prometheus")
    with disk(), Background(*service("disk/log")) as tool:
        os.makedirs("disk/lib/prometheus/node-exporter")
        stuck_seconds()
        eventually(lambda: any(path.stat().st_size
                               for path in Path().glob("disk/log/*")), str)
        with frozen():
            # The one that is stuck is the recorder's own writer.
            eventually(lambda: stuck_seconds() > 1, str)
            began = time.time()
            eventually(lambda: stuck_seconds() > 6 and
                       time.time() > began + 4, str)
            window = [f"--since=@{began:.3f}", f"--until=@{time.time():.3f}"]
        eventually(lambda: stuck_seconds() < 6, str)
        tool.stop(signal.SIGTERM)
        equal(tool.returncode, 0)
        assert snapshots(*window) >= 3
        waits = exported("-i", "disk/log", "--last", *window)["pending"]
        assert any(wait["comm"] == "codetag" and wait["age_ns"] > S and
                   "percpu_rwsem_wait" in str(wait) for wait in waits), waits
        lacks(codetag("-i", "disk/log"), "snapshots ")
