# SPDX-License-Identifier: GPL-2.0
"""The Prometheus export under the shipped rules. This runs in a guest."""
import os
import re
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from guest_culprits import CONTROL, cgroup, spin, task
from harness import ROOT, contains, eventually, lacks, run


@contextmanager
def shipped_rules():
    CONTROL.write_text("defaults; reset")
    CONTROL.write_text((ROOT / "packaging/service/rules").read_text())
    try:
        yield
    finally:
        CONTROL.write_text("defaults")


def export_has(pattern, *options):
    """Exports until a sample that matches is above zero."""
    def attempt():
        run("export", "-fprometheus", "--max-histograms=100", "-o", "x.prom",
            *options)
        text = Path("x.prom").read_text()
        return any(map(float, re.findall(pattern + r" (\S+)", text))) and text

    return eventually(attempt, lambda: re.sub(
        ".*_bucket.*\n", "", Path("x.prom").read_text()))


def test_full_pipe_is_a_hang_whose_root_is_the_stopped_reader():
    output, input_ = os.pipe()

    def stop():
        os.close(input_)
        os.kill(os.getpid(), signal.SIGSTOP)

    def log():
        while True:
            os.write(input_, bytes(65536))

    with shipped_rules(), task("reader", stop):
        os.close(output)
        with task("logger", log):
            os.close(input_)
            export_has(r'held_up_seconds\{held="write",root="stopped"\}')
            export_has(r'held_up_seconds\{held="stopped",root=""\}')


def test_hog_is_blamed_by_its_cgroup_unless_names_are_asked_for():
    def on_one_cpu(niceness, work):
        os.sched_setaffinity(0, [os.cpu_count() - 1])
        os.nice(niceness)
        work()

    def nap():
        while True:
            time.sleep(0.01)

    with shipped_rules(), cgroup("batch") as batch, \
            cgroup("web") as web, \
            task("secret", lambda: on_one_cpu(0, spin), batch), \
            task("app", lambda: on_one_cpu(19, nap), web):
        wakeups = r'_count\{kind="wakeup",.*blame="%s"\}'
        export_has(wakeups % "task:secret", "--task-names")
        export_has(r'held_up_seconds_total\{cgroup="/web",what="wakeup",'
                   r'culprit="cgroup:/batch"\}')
        run("html", "-o", "page.html")
        contains(Path("page.html").read_text(), "behind secret in /batch")
        lacks(export_has(wakeups % "cgroup:/batch"), "secret", '"task:',
              '"work:')
