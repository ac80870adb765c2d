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
