# SPDX-License-Identifier: GPL-2.0
"""One report names the culprit of each common stall. This runs in a guest."""
import mmap
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import (CODETAG, Background, codetag, contains, equal, eventually,
                     refused, table)

CGROUPS = Path("/sys/fs/cgroup")
CONTROL = Path("/proc/latency/control")
MIB = 2**20
MADV_POPULATE_READ = 22


@contextmanager
def task(name, work, cgroup=None):
    """A child that works until it is killed."""
    ready, done = os.pipe()
    pid = os.fork()
    if not pid:
        try:
            Path("/proc/self/comm").write_text(name)
            if cgroup:
                (cgroup / "cgroup.procs").write_text("0")
            os.close(done)
            work()
        finally:
            os._exit(1)
    os.close(done)
    os.read(ready, 1)
    os.close(ready)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


@contextmanager
def cgroup(path, **limits):
    controllers = {name.split("_")[0] for name in limits}
    for controller in controllers:
        (CGROUPS / "cgroup.subtree_control").write_text(f"+{controller}")
    folder = CGROUPS / path
    folder.mkdir()
    try:
        for name, value in limits.items():
            (folder / name.replace("_", ".")).write_text(value)
        yield folder
    finally:
        folder.rmdir()


def total_of(pattern):
    """The nanoseconds in the rows of the kernel's table that match."""
    return sum(int(line.split()[1]) for line in
               Path("/proc/latency/stats").read_text().splitlines()
               if re.search(pattern, line))


def top_culprit(row, scene, enough_ms):
    """Reports while the scene plays, until the row has enough time in it."""
    CONTROL.write_text("defaults; reset")
    with Background(CODETAG, "report", "--blame", "-d", "1h") as tool:
        stack = Path(f"/proc/{tool.pid}/stack").read_text
        eventually(lambda: "sigtimedwait" in stack(), stack)
        before = total_of(row)
        with scene:
            eventually(lambda: total_of(row) - before > enough_ms * 10**6,
                       Path("/proc/latency/stats").read_text)
        text = tool.stop(signal.SIGINT)
    if os.getenv("SHOW"):
        print(text)
    found = re.search(rf"{row}.*\n# +[\d.]+% +\S+  (.*)", text)
    assert found, text
    return found[1]


def spin():
    while True:
        pass


def test_quota_of_a_parent():
    with cgroup("pod", cpu_max="10000 100000"), cgroup("pod/app") as app:
        equal(top_culprit(" throttled ", task("app", spin, app), 500),
              "CPU quota of /pod")


def test_hog():
    def on_one_cpu(niceness):
        os.sched_setaffinity(0, [os.cpu_count() - 1])
        os.nice(niceness)
        spin()

    @contextmanager
    def scene():
        with task("hog", lambda: on_one_cpu(0)), \
                task("app", lambda: on_one_cpu(10)):
            yield

    equal(top_culprit(" preempted +class:fair", scene(), 2000),
          "CPU taken by hog")


def test_reader_that_holds_mmap_lock():
    def map_and_unmap():
        # Many page table entries make each reading of smaps long.
        large = mmap.mmap(-1, 256 * MIB, flags=mmap.MAP_PRIVATE)
        large.madvise(MADV_POPULATE_READ)
        while True:
            mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE).close()

    def watch(pid):
        while True:
            Path(f"/proc/{pid}/smaps").read_bytes()

    @contextmanager
    def scene():
        with task("app", map_and_unmap) as app, \
                task("monitor", lambda: watch(app)):
            yield

    equal(top_culprit(r" lock .*mmap.* type:rwsem-write", scene(), 50),
          "held by monitor")


def test_memory_high():
    def allocate():
        while True:
            mmap.mmap(-1, 64 * MIB, flags=mmap.MAP_PRIVATE |
                      mmap.MAP_POPULATE).close()

    with cgroup("pod", memory_high="8M") as pod:
        equal(top_culprit(" reclaim +class:memcg", task("app", allocate, pod),
                          10), "memory limit of /pod")


@contextmanager
def slow_ext4():
    def shell(command):
        subprocess.run(command, shell=True, check=True)

    # Our own kernels have these built in.
    shell("[ -b /dev/ram0 ] || modprobe -a brd dm-delay ext4")
    shell("mkfs.ext4 -q -F -b 4096 /dev/ram0 16M")
    shell("dmsetup create slow --noudevsync --table "
          "'0 32768 delay /dev/ram0 0 0 /dev/ram0 0 100' && dmsetup mknodes")
    try:
        shell("mkdir disk && mount /dev/mapper/slow disk")
        yield
    finally:
        shell("umount disk; dmsetup remove --noudevsync --retry slow")


def test_slow_fsync():
    def commit():
        with open("disk/file", "wb", buffering=0) as file:
            while True:
                file.write(b"x")
                os.fsync(file.fileno())

    with slow_ext4():
        contains(top_culprit(" wait .*func:jbd2_log_wait_commit",
                             task("app", commit), 500), "waiting for disk dm-")


def test_probe_lasts_for_one_run():
    CONTROL.write_text("defaults; reset")
    before = CONTROL.read_text()
    [line] = table(codetag("--probe", "version_proc_sho?", "kind", "call",
                           "--", "sh", "-c",
                           "cat /proc/version /proc/version >/dev/null"))
    equal((line["count"], line["callsite"].split()[-1]),
          ("2", "version_proc_show"))
    equal(CONTROL.read_text(), before)
    codetag("probe", "ksys_sync")
    contains(codetag("rules"), "probe ksys_sync")
    codetag("unprobe", "ksys_sync")
    equal(CONTROL.read_text(), before)
    refused(["probe", "ksys_snyc"], "kernel refused", "ksys_snyc")


def test_rules_go_when_a_whole_container_is_killed():
    """Both tools have pid 1, and nothing outlives either."""
    CONTROL.write_text("defaults")
    command = ["unshare", "--pid", "--kill-child", CODETAG, "export", "-d1h",
               "-e", "wakeup"]

    def holders(count):
        eventually(lambda: CONTROL.read_text().count("wakeup on") == count,
                   CONTROL.read_text)

    with Background(*command):
        with Background(*command):
            holders(2)
            equal([(line["holder"], line["rule"])
                   for line in table(codetag("rules"))],
                  [("codetag", "kind wakeup on")] * 2)
        holders(1)
    holders(0)
