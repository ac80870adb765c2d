# SPDX-License-Identifier: GPL-2.0
"""reasons."""
import re
from pathlib import Path

from debian import unpacked
from fixtures import MS, S, proc, row, snapshot, split_row
from harness import ROOT, Skip, codetag, contains, equal, lacks, refused
from reason_names import faults, version_of
from test_recording import MANGLINGS
from test_rules import kernel, written


def causes(text):
    return [tuple(line.split(None, 5)) for line in text.splitlines()
            if re.match(r" +(\d|count)", line)]


def cause_of(stack, *args, kind="sleep", **fields):
    files = snapshot(row(1, [MS], kind=kind, site=stack, **fields))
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
    equal(cause_of("foo_write.isra.0;vfs_write", via="mutex_lock"),
          "Waiting for a kernel mutex, in foo_write")
    equal(cause_of("do_get_write_access[jbd2];touch_atime;filemap_read"),
          "Waiting for a journal commit")
    equal(cause_of("folio_wait_writeback;__x64_sys_fdatasync"),
          "Waiting for fsync")
    equal(cause_of("msleep;try_to_free_pages;filemap_fault"),
          "Reclaiming memory")
    equal(cause_of("__x64_sys_pause", kind="isleep"), "Waiting for a signal")
    equal(cause_of("irq_thread;kthread", kind="isleep"),
          "A kernel thread has no work")
    equal(cause_of("i2c_xfer;irq_thread;kthread"), "Waiting in i2c_xfer")


def test_stacks_of_real_kernels():
    lines = (ROOT / "tests/tool/real-stacks.txt").read_text().splitlines()
    for line in lines:
        if line and not line.startswith("#"):
            kind, how, site, cause = line.split(None, 3)
            field = "type" if kind == "lock" else "via"
            equal(cause_of(site, kind=kind, **{field: how}), cause)


def test_pipe_on_a_kernel_that_gives_no_via():
    stack = "pipe_read;vfs_read;ksys_read;do_syscall_64"
    equal(cause_of(stack), "Waiting for a pipe's mutex")
    equal(cause_of(stack, kind="isleep"), "Waiting for data in a pipe")


def test_driver_is_not_hidden():
    work = "process_one_work;worker_thread;kthread"
    equal(cause_of(f"foo_reset[foo];{work}", via="wait_for_completion"),
          "Running a work item, in foo_reset[foo]")
    equal(cause_of(f"usb_kill_urb;foo_reset[foo];{work}", via="schedule"),
          "Running a work item, in usb_kill_urb < foo_reset[foo]")
    equal(cause_of(f"foo_reset;{work}", via="usleep_range_state"),
          "In a timed delay in the kernel, in foo_reset")
    equal(cause_of(f"msleep;foo_reset[foo];{work}", via="schedule_timeout"),
          "In a timed delay in the kernel, in foo_reset[foo]")


def test_sleep_in_a_page_fault_says_so():
    fault = "handle_mm_fault;do_user_addr_fault;exc_page_fault"
    for stack, via, cause in [
        (f"folio_wait_bit_common;filemap_fault;__do_fault;{fault}",
         "io_schedule", "Waiting for a page read"),
        (f"folio_wait_bit_common;ext4_page_mkwrite[ext4];{fault}",
         "io_schedule", "Waiting for a locked page, in "
         "ext4_page_mkwrite[ext4]"),
        (f"foo_fault[foo];__do_fault;{fault}", "schedule",
         "Waiting in foo_fault[foo]"),
        ("lock_mm_and_find_vma;do_user_addr_fault", "down_read_killable",
         "Waiting for the address space lock (mmap_lock)"),
    ]:
        equal(cause_of(stack, via=via), f"{cause}, during a page fault")


def test_held_up_sleep_has_words_whatever_was_inlined():
    for held, stack, cause in [
        ("mutex", "futex_wait_queue;futex_wait",
         "Waiting for a pthread mutex"),
        ("stopped", "get_signal", "Stopped by a signal"),
        ("file-lock", "__do_sys_flock", "Waiting for a file lock"),
        ("write", "eventfd_write;vfs_write", "Waiting for room to write"),
        ("connect", "unix_wait_for_peer;unix_stream_connect",
         "Waiting for a connection to be set up"),
        ("file-lock", "__break_lease;do_dentry_open",
         "Waiting for a file lease to be given up"),
    ]:
        equal(cause_of(stack, kind="isleep", via="schedule", held=held), cause)


def test_names_are_those_of_the_kernels():
    """Other suites unpack the trees. A later 7.x may rename what it likes."""
    trees = [tree for name in ("6.12", "7.3")
             if (tree := ROOT / "build/src" / name).exists()
             and version_of(tree) == name]
    if not trees:
        raise Skip("build/src has no kernel sources")
    equal([fault for tree in trees for fault in faults(tree)], [])


def test_new_kinds_and_their_culprits():
    def blamed(id_, kind, site, *blames, **fields):
        return split_row(id_, [(f"blame:{blame}", [ms * MS])
                               for blame, ms in blames],
                         kind=kind, site=site, **fields)
    text = codetag("reasons", proc(snapshot(
        blamed(1, "lock", "foo_get+0x1a", ("task:db", 5), ("task:backup", 4),
               type="mutex", module="foo"),
        blamed(2, "lock", "foo_get+0x9c", ("task:backup", 11),
               type="mutex", module="foo"),
        blamed(3, "lock", "pipe_read+0x5", ("unknown", 1), type="spinlock"),
        blamed(4, "preempted", "class:fair", ("task:hog", 9)),
        blamed(5, "throttled", "class:fair", ("quota:/pod", 9)),
        split_row(6, [("cgroup:/pod", [MS])], kind="reclaim",
                  site="class:memcg"),
        row(7, [MS], kind="softirq", site="name:NET_RX"),
        row(8, [MS], kind="call", site="foo_sync", module="foo"))))
    equal([re.sub(r"^ +(\S+ +){4}(?=\S+  )", "", line).split()
           for line in text.splitlines() if line.startswith(" ")],
          [line.split() for line in """\
        percent wait for a CPU
        100.0% Waiting for a CPU, after being preempted
            100.0% CPU taken by hog
        percent wait for CPU quota
        100.0% Throttled
            100.0% CPU quota of /pod
        percent contended lock, spinning or asleep
        95.2% Waiting for a kernel mutex, in foo_get[foo]
            75.0% held by backup
            25.0% held by db
        4.8% Waiting for a spinlock, in pipe_read
            100.0% unknown
        percent stall for memory, running or asleep
        100.0% Reclaiming memory at a cgroup's limit
            100.0% memory limit of /pod
        percent soft interrupt
        100.0% Handling softirq NET_RX
        percent probed call
        100.0% In foo_sync[foo]""".splitlines()])


def test_asks_for_blame_and_for_the_kinds_that_are_named():
    codetag("reasons", "-d1ms", kernel(), "kind", "lock")
    equal(written(), ["hold", "kind lock on", "kind lock split blame"])
    codetag("reasons", "-d1ms", "-P", "-e", "wakeup", kernel())
    contains(written(), "kind sleep split task", "kind wakeup split task")
    refused(["reasons", "-d1ms", "-P", "--blame", kernel()], "only one of")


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
    codetag("reasons", "-P", "-d1ms", kernel())
    equal(written(), ["hold", "kind sleep on", "kind sleep split task",
                      "kind isleep on", "kind isleep split task"])


def test_does_not_take_over_another_split():
    option = kernel(sites=["kind name=sleep split=cpu state=on"])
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
