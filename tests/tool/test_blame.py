# SPDX-License-Identifier: GPL-2.0
"""Blame and causes, and the callsites of the kinds that have no file."""
import csv
from pathlib import Path

from fixtures import (MS, cause, outlier, proc, recording, row, snapshot,
                      split_row)
from harness import codetag, contains, equal, exported, lacks, refused, table

MMAP = dict(kind="lock", site="vm_mmap_pgoff+0x9a", type="rwsem-write")


def contended():
    return snapshot(split_row(1, [
        ("blame:task:cron", [2 * MS]), ("blame:task:backup", [45 * MS] * 2),
        ("blame:unknown", [MS]), ("blame:task:a\\073b", [6 * MS]),
        ("other", [MS])], **MMAP))


def callsites(*args):
    return [line["callsite"] for line in table(codetag(*args))]


def test_rows_that_differ_in_via_or_type_stay_apart():
    path = recording([snapshot(), snapshot(
        row(1, [4 * MS], kind="sleep", site="f;g", via="mutex_lock"),
        row(2, [3 * MS], kind="sleep", site="f;g", via="wait_for_completion"),
        row(3, [2 * MS], kind="lock", site="f+0x1", module="m", type="mutex"),
        row(4, [MS], kind="lock", site="f+0x1", module="m", type="spinlock"))])
    equal(callsites("-i", path),
          ["f;g via:mutex_lock", "f;g via:wait_for_completion",
           "f+0x1 [m] type:mutex", "f+0x1 [m] type:spinlock"])
    equal(callsites("-i", path, "func", "mutex_*"), ["f;g via:mutex_lock"])
    equal([entry.get("via") or entry["type"]
           for entry in exported("-i", path)["rows"]],
          ["mutex_lock", "wait_for_completion", "mutex", "spinlock"])


def test_name_of_an_interrupt_is_no_symbol():
    option = proc(snapshot(row(1, [MS], kind="softirq", site="name:NET_RX")))
    equal(callsites(option, "name", "NET_*"), ["name:NET_RX"])
    equal(callsites(option, "func", "*"), [])


def test_each_blame_has_words():
    for place, blame, words in [
            (MMAP, "task:backup", "held by backup"),
            (MMAP, "cgroup:/batch", "held by cgroup /batch"),
            (MMAP, "unknown", "unknown"),
            (dict(kind="wait"), "work:wb_workfn",
             "waiting for work item wb_workfn"),
            (dict(kind="wait"), "irq:virtio1", "woken by interrupt virtio1"),
            (dict(kind="wait"), "softirq:BLOCK", "woken by softirq BLOCK"),
            (dict(kind="wait"), "timer", "woken by a timer"),
            (dict(kind="wakeup", site="class:fair"), "idle",
             "waiting for an idle CPU to wake up"),
            (dict(kind="preempted", site="class:fair"), "task:a\\040b",
             "CPU taken by a b"),
            (dict(kind="throttled", site="class:fair"), "quota:/pod",
             "CPU quota of /pod")]:
        [entry] = exported(proc(snapshot(
            split_row(1, [(f"blame:{blame}", [MS])], **place))))["rows"]
        equal(entry["parts"][0]["culprit"], words)


def test_outlier_shows_its_blame_and_its_own_causes():
    text = codetag("outliers", proc(snapshot(outliers=[
        cause(3, 0, comm="orphan"),
        outlier(4, kind="wait", blame="task:jbd2/vda-8"), cause(4, 0),
        cause(4, 1, pid=88, comm="jbd2/vda-8", site="?", via=None,
              blame="irq:virtio1"), cause(5, 0, comm="orphan")])))
    contains(
        text,
        "  blame: waiting for jbd2/vda-8\n",
        "  cause 0: fio (pid 731) spent 11.0ms in sleep "
        "jbd2_log_wait_commit[jbd2];do_fsync via:schedule\n"
        "    waiting for jbd2/vda-8\n"
        "  cause 1: jbd2/vda-8 (pid 88) spent 11.0ms in sleep ?\n"
        "    woken by interrupt virtio1\n\n")


def test_recording_has_causes_once_and_the_longest_always():
    option = proc(snapshot(outliers=[
        outlier(4), cause(4, 0), outlier(5, func="g", stack="g"), cause(5, 0),
        outlier(2, "longest"), cause(2, 0),
        outlier(5, "longest", func="g", stack="g"), cause(5, 0)]))
    codetag("record", option, "-c", 2, "-I", "1ms", "func", "f1")
    equal([" ".join(line.split()[:2])
           for line in Path("codetag.rec").read_text().splitlines()
           if " seq=" in line],
          ["outlier seq=4", "cause seq=4"] +
          ["longest seq=2", "cause seq=2"] * 2)


def test_pending_names_the_lock_and_its_owner():
    option = proc(snapshot(pending=[
        "12000431877 731 fio sleep f;g via:mutex_lock approx:1 lock:mutex "
        "owner:88", "5000000 9 a sleep f via:down_write lock:rwsem-write",
        "4000000 8 b sleep f via:schedule frozen:1"]))
    text = codetag("pending", option)
    contains(text, "~12.0s", "f;g via:mutex_lock (mutex held by pid 88)\n",
             "(rwsem-write, holder unknown)\n", "via:schedule (frozen)\n")
    lacks(text, "~5")
    equal(exported(option)["pending"][0], dict(
        age_ns=12000431877, pid=731, comm="fio", kind="sleep", site="f;g",
        via="mutex_lock", lock="mutex", owner=88, approx=True))
    refused(["pending", proc(snapshot(pending=["5 1 a sleep f owner:x"]))],
            "bad value after owner:")


def test_top_culprits_stand_under_their_row():
    option = proc(contended())
    lines = [" 90.0%  90.0ms  held by backup",
             "  6.0%  6.00ms  held by a\\073b",
             "  2.0%  2.00ms  held by cron", "  2.0%  2.00ms  2 more"]
    contains(codetag(option), "type:rwsem-write\n" +
             "".join(f"#     {line}\n" for line in lines))
    contains(codetag("hist", option), "".join(f"  {line}\n" for line in lines))
    equal(callsites(option, "--parts", 2)[1:],
          ["held by backup", "held by a\\073b"])
    contains(codetag("hist", option, "--parts", 1), "part held by backup")


def test_only_a_stall_at_a_memory_limit_blames_a_cgroup():
    parts = [("cgroup:/pod", [3 * MS]), ("cgroup:/a/b", [MS])]
    text = codetag(proc(snapshot(
        split_row(1, parts, kind="reclaim", site="class:memcg"),
        split_row(2, parts, kind="reclaim", site="class:direct"))))
    contains(text, "75.0%  3.00ms  memory limit of /pod\n",
             "memory limit of /a/b or a parent\n", "  cgroup:/pod\n")
    equal(text.count("memory limit"), 2)


def test_csv_and_folded_stacks_have_the_culprits():
    option = proc(contended())
    lines = csv.DictReader(codetag("export", "-fcsv", option).splitlines())
    equal([(line["type"], line["culprit"]) for line in lines][:3],
          [("rwsem-write", words)
           for words in ("", "held by backup", "held by a;b")])
    place = "lock;vm_mmap_pgoff+0x9a type:rwsem-write"
    lines = codetag("export", "-ffolded", option).splitlines()
    contains(lines, f"{place};held by backup 90000000", f"{place} 1000000",
             f"{place};held by a\\073b 6000000")
    equal(sum(int(line.split()[-1]) for line in lines), 100 * MS)
    equal(codetag("export", "-ffolded", proc(snapshot(row(
        1, [5], kind="sleep", site="f;g", via="mutex_lock")))),
        "sleep;g;f;mutex_lock 5\n")
