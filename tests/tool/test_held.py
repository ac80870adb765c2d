# SPDX-License-Identifier: GPL-2.0
"""What is held up is a stall in every output, and a wait for work in none."""
import csv

from fixtures import (MS, S, WALL_OFFSET, cause, outlier, proc, recording, row,
                      snapshot)
from harness import codetag, contains, equal, exported, lacks, table

FUTEX = dict(kind="isleep", site="futex_wait_queue;futex_wait;do_futex",
             via="schedule")
NO_TAG = dict(file=None, line=None, func=None)


def test_tables_hide_only_what_waits_for_work():
    machine = proc(snapshot(
        row(1, [9 * S], **FUTEX), row(2, [2 * S], **FUTEX, held="mutex"),
        row(3, [8 * S], kind="iwait", func="pipe_read"),
        row(4, [S], kind="iwait", func="pipe_write", held_worst="write")))
    text = codetag(machine)
    equal([line["callsite"].split()[-1] for line in table(text)],
          ["held:mutex", "held:write"])
    contains(text, "are hidden: 2")
    equal(sorted(str(each.get("held")) for each in exported(machine)["rows"]),
          ["None", "None", "mutex", "write"])
    lines = codetag("export", "-f", "csv", machine, "kind", "isleep")
    equal(sorted(line["type"] for line in csv.DictReader(lines.splitlines())),
          ["", "mutex"])


def test_hang_is_followed_to_its_stopped_root():
    machine = proc(snapshot(pending=[
        f"{9 * S} 5 logd isleep do_signal_stop;get_signal via:schedule "
        "held:stopped",
        f"{99 * S} 8 sh iwait fs/pipe.c:391 func:pipe_read",
        f"{8 * S} 6 shim iwait fs/pipe.c:611 func:pipe_write held:write "
        "owner:5",
        f"{7 * S} 7 server iwait fs/pipe.c:611 func:pipe_write held:write "
        "owner:6"]))
    text = codetag("why", "--pending", machine)
    contains(text, "Stopped by a signal: 3 tasks", "logd (pid 5) is stopped",
             "to write to shim (pid 6)")
    lacks(text, "pid 8")
    equal([line["pid"] for line in table(codetag("pending", machine))],
          ["5", "6", "7"])
    contains(codetag(machine), "STUCK: logd")


def test_pthread_mutexes_in_a_cycle_are_a_deadlock():
    contains(codetag("why", "--pending", proc(snapshot(pending=[
        f"{S} {pid} app isleep {FUTEX['site']} via:schedule held:mutex "
        f"owner:{3 - pid}" for pid in (1, 2)]))),
        "A deadlock: 2 tasks", "for a pthread mutex held by app (pid 2)")


def test_longest_stall_of_a_window_may_be_a_peak():
    path = recording([snapshot(outliers=[
        outlier(1, "peak_outlier", duration_ns=2 * S, **FUTEX, **NO_TAG,
                held="mutex"),
        "peak_" + cause(1, 0, **FUTEX, held="mutex", blame="task:holder"),
        outlier(300, duration_ns=5 * S, **FUTEX, **NO_TAG),
        outlier(301, duration_ns=110 * MS)])])
    contains(codetag("why", "--outlier", "longest", "-i", path,
                     f"--since=@{WALL_OFFSET // S}"),
             "Outlier 1 ", "waiting for holder")


def test_each_hop_is_about_the_task_that_the_one_before_named():
    worker = dict(kind="isleep", site="worker_thread;kthread")
    text = codetag("why", "--outlier", "1", proc(snapshot(outliers=[
        outlier(1), cause(1, 0, blame="task:kworker/u8:2"),
        cause(1, 1, comm="kworker/u8:1", blame="task:kworker/u8:2", **worker),
        cause(1, 2, comm="kworker/u8:2", blame="timer", **worker)])))
    first, second, third = [line for line in text.splitlines() if "%" in line]
    assert first.endswith("waiting for kworker/u8:1"), text
    contains(second, "kworker/u8:1 (pid", "waiting for kworker/u8:2")
    contains(third, "kworker/u8:2 (pid")
