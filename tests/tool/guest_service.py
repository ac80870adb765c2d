# SPDX-License-Identifier: GPL-2.0
"""The morning after: stalls under the shipped rules, asked of a recording.

This runs in a guest.
"""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import (CODETAG, ROOT, Background, codetag, contains, equal,
                     eventually, exported, lacks)

CONTROL = Path("/proc/latency/control")
SHIPPED = ROOT / "packaging/service/rules"
CROWD = """import signal, threading
for _ in range(300):
    threading.Thread(target=signal.pause).start()
print(flush=True)"""


@contextlib.contextmanager
def service(interval="1h"):
    """As the unit runs it. It takes a snapshot as it starts and as it ends."""
    CONTROL.write_text("defaults; enable; reset")
    shutil.rmtree("log", ignore_errors=True)
    with Background(CODETAG, "hold", SHIPPED, "--", CODETAG, "record", "--dir",
                    "log", "-I", interval, start_new_session=True) as holder:
        eventually(lambda: any(path.stat().st_size
                               for path in Path().glob("log/*.rec")), str)
        try:
            yield
        finally:
            holder.stop(signal.SIGTERM)


def named(name, program):
    os.symlink(program, name)
    return "./" + name


def pending_has(text):
    def pending():
        return Path("/proc/latency/pending").read_text()
    eventually(lambda: text in pending(), pending, 0.2)


def stop_for(seconds, process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


def test_full_pipe_is_a_hang_and_then_an_outlier():
    with Background(named("server", "/usr/bin/yes")) as server, \
            Background(named("logd", "/bin/cat"), stdin=server.stdout,
                       stdout=subprocess.DEVNULL) as logd:
        server.stdout.close()
        logd.send_signal(signal.SIGSTOP)
        with service():
            pending_has(f"held:write owner:{logd.pid}")
        contains(codetag("why", "--pending", "-i", "log"),
                 f"logd (pid {logd.pid}) is stopped",
                 f"to write to logd (pid {logd.pid})")
        logd.send_signal(signal.SIGCONT)
        with service():
            stop_for(1, logd)
            time.sleep(0.3)
            logd.kill()
    text = codetag("why", "--outlier", "longest", "-i", "log", "func",
                   "*pipe_write")
    assert re.search(r"server \(pid \d+\) spent \S+ on pipe:\d+, waiting for "
                     "logd", text), text
    contains(text, f"logd (pid {logd.pid}): Stopped by a signal")
    contains(codetag("report", "-i", "log", "-n", "0"), "held:write")


def test_file_lock_names_its_holder():
    with service(), Background(named("holder", "/usr/bin/flock"), "lock",
                               "head", "-1", stdin=subprocess.PIPE) as holder:
        eventually(lambda: f" {holder.pid} " in
                   Path("/proc/locks").read_text(), str)
        with Background(named("proxy", "/usr/bin/flock"), "lock",
                        "true") as proxy:
            pending_has(f"held:file-lock owner:{holder.pid}")
            contains(codetag("why", "--pending"),
                     f"a file lock held by holder (pid {holder.pid})")
            time.sleep(0.5)
            holder.communicate("\n")
            proxy.wait()
    text = codetag("why", "--outlier", "longest", "-i", "log", "func",
                   "*flock*")
    contains(text.splitlines()[0], "proxy (pid", "waiting for holder")


def test_longest_of_a_window_outlasts_a_storm():
    with Background(sys.executable, "-Sc", CROWD) as crowd, \
            Background(sys.executable, "-Sc", "import signal; "
                       "print(flush=True); signal.pause()") as lone:
        crowd.stdout.readline()
        lone.stdout.readline()
        with service():
            # The crowd takes a while to stop, and the others must be longer.
            began = time.monotonic()
            stop_for(0.11, crowd)
            unit = time.monotonic() - began + 0.5
            stop_for(3 * unit, lone)
            time.sleep(1.2)
            since = f"--since=@{int(time.time())}"
            stop_for(2 * unit, lone)
            time.sleep(0.1)
            stop_for(0.11, crowd)
            time.sleep(unit)
    text = codetag("why", "--outlier", "longest", "-i", "log", since, "func",
                   "do_signal_stop")
    found = re.search(rf"\(pid {lone.pid}\) spent ([\d.]+)s", text)
    assert found and 1.9 * unit < float(found[1]) < 3 * unit, (unit, text)


def test_watcher_takes_nothing_from_the_recording():
    Path("mine").write_text("kind wakeup split task\nkind isleep filter pid 1")
    with service():
        theirs = codetag("hold", "mine", "--", "sh", "-c",
                         "for i in 1 2 3; do sleep 0.01; done; "
                         "cat /proc/latency/histograms")
    contains(theirs, "key=task:")
    lacks(theirs, "nanosleep", "key=blame:task:")
    rows = exported("-i", "log")["rows"]
    equal({part["key"].partition(":")[0] for row in rows
           if row["kind"] == "wakeup" for part in row["parts"]}, {"blame"})
    assert sum(row["count"] for row in rows if row["kind"] == "isleep" and
               "nanosleep" in row["site"]) >= 3, rows
