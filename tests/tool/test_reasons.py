# SPDX-License-Identifier: GPL-2.0
"""reasons."""
import re
from pathlib import Path

from debian import unpacked
from fixtures import MS, S, proc, row, snapshot, split_row
from harness import codetag, contains, equal, lacks, refused
from test_recording import MANGLINGS


def causes(text):
    return [tuple(line.split(None, 5)) for line in text.splitlines()
            if re.match(r" +(\d|count)", line)]


def cause_of(stack, *args):
    files = snapshot(row(1, [MS], kind="sleep", site=stack))
    return causes(codetag("reasons", proc(files), *args))[1][5]


def test_combines_stacks_and_keeps_the_two_sleeps_apart():
    files = snapshot(
        row(1, [10 * MS, 20 * MS], kind="sleep",
            site="folio_wait_bit_common;filemap_get_pages;vfs_read"),
        row(2, [60 * MS], kind="sleep", site="__folio_lock;filemap_fault"),
        row(3, [10 * MS], kind="sleep", site="foo_poll[foo];foo_ioctl[foo]"),
        row(4, [S], kind="isleep", site="pipe_read;vfs_read"),
        row(5, [9 * S], kind="wait"))
    header = ("count", "total", "mean", "max", "percent")
    equal(causes(codetag("reasons", proc(files))), [
        (*header, "uninterruptible sleep"),
        ("3", "90.0ms", "30.0ms", "60.0ms", "90.0%",
         "Waiting for a page read"),
        ("1", "10.0ms", "10.0ms", "10.0ms", "10.0%",
         "Waiting in foo_poll[foo]"),
        (*header, "interruptible sleep"),
        ("1", "1.00s", "1.00s", "1.00s", "100.0%",
         "Waiting for data in a pipe")])


def test_priority_suffixes_and_system_calls():
    equal(cause_of("__mutex_lock.constprop.0;vfs_write"),
          "Waiting for a kernel mutex")
    equal(cause_of("msleep;try_to_free_pages;filemap_fault"),
          "Reclaiming memory")
    equal(cause_of("__x64_sys_pause"), "Waiting for a signal")
    equal(cause_of("irq_thread;kthread"), "A kernel thread has no work")
    equal(cause_of("i2c_xfer;irq_thread;kthread"), "Waiting in i2c_xfer")


def test_by_process_joins_threads():
    files = snapshot(split_row(1, [
        ("task:8", [MS], dict(tgid=7, comm="worker")),
        ("task:7", [2 * MS], dict(tgid=7, comm="db")),
        ("task:9", [S], dict(tgid=9, comm="other")),
        ("other", [2 * MS])], kind="sleep", site="msleep"))
    text = codetag("reasons", "--by-process", proc(files))
    equal(re.findall(r"^(Process.*|Other tasks).*\n.*\n +(\d+) +(\S+)", text,
                     re.M),
          [("Process 9 other", "1", "1.00s"), ("Process 7 db", "2", "3.00ms"),
           ("Other tasks", "1", "2.00ms")])


def test_process_goes_by_its_name_after_exec():
    files = snapshot(*(split_row(id_, [("task:7", [MS], dict(
        tgid=7, comm=name, worst_time_ns=when))], kind="sleep", site=name)
        for id_, (name, when) in enumerate([("sh", 1), ("dd", 9), ("sh", 2)])))
    contains(codetag("reasons", "-P", proc(files)), "Process 7 dd")


def test_says_how_to_get_sleeps():
    contains(codetag("reasons", proc(snapshot())), "off by default", "-d")


def test_turns_sleeps_on_for_its_interval_only():
    codetag("reasons", "-P", "-d1ms", proc(snapshot()))
    equal(re.sub(r"\d", "", Path("proc/control").read_text()).split(),
          "kind slee[p] on kind slee[p] split task kind islee[p] on "
          "kind islee[p] split task kind islee[p] forget "
          "kind slee[p] forget".split())


def test_does_not_take_over_another_split():
    option = proc(snapshot(sites=["kind name=sleep split=cpu state=on"]))
    refused(["reasons", "-P", "-d1ms", option], "split by cpu")
    lacks(Path("proc/control").read_text(), "task")


def test_reads_the_table_that_debian_ships():
    path = unpacked("latencytop") / "usr/share/latencytop/latencytop.trans"
    entries = {function: text for _, function, text in re.findall(
        r"^(\d)\s+(\S+)\s+(.*\S)", path.read_text(), re.M)}
    equal(cause_of("x;do_unlinkat;vfs_read", "-t", path),
          entries["do_unlinkat"])
    equal(cause_of("ep_poll", "-t", path), "Waiting in epoll")
    equal(cause_of("worker_thread", "-t", path), "A kernel thread has no work")


def test_own_table_mangled_or_hostile():
    data = "# mine\n1 outer Low\n7\tinner\t\tCaf\u00e9  \x1b[2J\n".encode()
    for mangle in MANGLINGS.values():
        Path("t").write_bytes(mangle(data))
        equal(cause_of("outer;inner", "-t", "t"), "Caf\u00e9  \\033[2J")
    for line in ("high f text", "3 f", "3f text"):
        Path("t").write_text(f"1 a b\n\n{line}\n")
        refused(["reasons", "--proc=proc", "-t", "t"], "t:3: expected")
    for data, words in ((b"# a\r1 f text\r", "CR alone"), (b"", "no func")):
        Path("t").write_bytes(data)
        refused(["reasons", "--proc=proc", "-t", "t"], words)
