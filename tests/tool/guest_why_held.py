# SPDX-License-Identifier: GPL-2.0
"""why tells held up from waiting for work. This runs in a guest."""
import ctypes
import fcntl
import hashlib
import json
import mmap
import os
import signal
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from guest_culprits import CONTROL, cgroup, slow_ext4, spin, task
from guest_why import account, hang_of, pending, script, shell, show
from harness import (CODETAG, ROOT, Background, codetag, contains, equal,
                     eventually, lacks)

LIBC = ctypes.CDLL(None)


def shipped_rules():
    CONTROL.write_text("defaults")
    return Background(CODETAG, "hold", ROOT / "packaging/service/rules")


def why(*args):
    return show(codetag("why", "--top=0", *args))


def first_cause(text):
    return next(line.split(None, 2)[2] for line in text.splitlines()
                if "%" in line)


def once_held_up(command, then):
    """The child stays a little, or its SIGCHLD could be what ends the wait."""
    return script(f"(until grep -q ' {command.split()[0]} .*held:' "
                  "/proc/latency/pending; do usleep 50000; done; "
                  f"usleep 300000; {then}; usleep 500000) & exec {command}")


def sleeps_in(pid, function):
    stack = Path(f"/proc/{pid}/stack").read_text
    eventually(lambda: function in stack(), stack)


def test_full_pipe_leads_to_the_stopped_reader():
    def pump(source, sink):
        with open(source, "rb", 0) as old, open(sink, "wb", 0) as new:
            while True:
                new.write(old.read(4096))

    os.mkfifo("a")
    os.mkfifo("b")
    with shipped_rules(), \
            task("logd", lambda: pump("b", "/dev/null")) as logd, \
            task("shim", lambda: pump("a", "b")) as shim:
        pipe = os.open("a", os.O_WRONLY)
        sleeps_in(logd, "pipe_read")
        os.kill(logd, signal.SIGSTOP)
        with task("server", lambda: pump("/dev/zero", "a")) as server:
            eventually(lambda: f"owner:{shim}" in pending() and
                       f"owner:{logd}" in pending(), pending)
            text = why("-p", server, "-d", "300ms")
        contains(text, "of which 0 only", " shim ")
        stopped = "Waiting for room in a pipe, behind logd: " \
            "Stopped by a signal"
        equal(first_cause(text), f"{stopped} (on {Path('b').absolute()})")
        contains(why(*once_held_up("dd if=/dev/zero of=a count=9 status=none",
                                   f"kill -CONT {logd}")),
                 f"{stopped}, woken by ")
        os.close(pipe)


def test_file_lock_leads_to_its_holder():
    def hold():
        fcntl.flock(os.open("lock", os.O_RDONLY), fcntl.LOCK_EX)
        spin()

    Path("lock").touch()
    CONTROL.write_text("defaults")
    with task("portmap", hold) as holder:
        eventually(lambda: f" {holder} " in Path("/proc/locks").read_text(),
                   str)
        with task("proxy", hold) as proxy:
            sleeps_in(proxy, "flock")
            answer = account("-p", proxy, "-d", "300ms")
        equal((answer["idle_threads"], answer["idle_ns"]), (0, 0))
        equal({(cause["via"][0]["held"], cause["task"])
               for cause in answer["causes"]}, {("file-lock", "portmap")})
        contains(why(*once_held_up("flock 0 <lock", f"kill -9 {holder}")),
                 "Waiting for a file lock, behind portmap: Running (on "
                 f"{Path('lock').absolute()})\n")


@contextmanager
def threads(*roles):
    """A process with a thread for each (name, step), which repeats it."""
    def repeat(name, step):
        LIBC.prctl(15, name.encode())  # PR_SET_NAME
        while True:
            step()

    def serve():
        for role in roles:
            threading.Thread(target=repeat, args=role).start()
        signal.pause()

    with shipped_rules(), task("service", serve) as pid:
        eventually(lambda: len(os.listdir(f"/proc/{pid}/task")) > len(roles),
                   str)
        yield pid


def under(mutex, step, pause):
    def locked():
        LIBC.pthread_mutex_lock(mutex)
        step()
        LIBC.pthread_mutex_unlock(mutex)
        time.sleep(pause)

    return locked


def test_mutex_of_a_rare_path_beside_an_idle_pool():
    mutex, work = ctypes.create_string_buffer(64), threading.Semaphore(0)
    with threads(("rare", under(mutex, lambda: time.sleep(0.2), 0.1)),
                 *[("worker", under(mutex, int, 0.05))] * 3,
                 ("ticker", lambda: (time.sleep(0.1), work.release(2))),
                 *[("pool", work.acquire)] * 2) as pid:
        text = why("-p", pid, "-d", "1s")
    contains(first_cause(text), "Waiting for a pthread mutex, behind rare: "
             "Sleeping for a set time")
    held_up, idle = text.split("\nWaiting for work")
    contains(idle, " pool ",
             "ended by ticker, meanwhile: Sleeping for a set time")
    lacks(held_up, "behind ticker: Sleeping")


def test_wait_for_a_holder_that_computes_is_a_cause_of_its_own():
    def compute():
        hashlib.pbkdf2_hmac("sha1", b"", b"", 2**31 - 1)

    mutex = ctypes.create_string_buffer(64)
    with threads(("holder", under(mutex, compute, 0)),
                 ("waiter", lambda: any(mutex.raw) and under(mutex, int, 0)()
                  )) as pid:
        eventually(lambda: "held:mutex" in pending(), pending)
        contains(why("-p", pid, "-d", "300ms"), "  Running: holder\n",
                 "  Waiting for a pthread mutex, behind holder: Running (on "
                 f"futex:{ctypes.addressof(mutex):#x})\n")


def test_backends_queue_behind_one_in_fdatasync():
    def commit():
        wal = os.open("disk/wal", os.O_WRONLY | os.O_APPEND)
        while True:
            LIBC.sem_wait(lock)
            os.write(wal, b"x")
            os.fdatasync(wal)
            LIBC.sem_post(lock)
            time.sleep(0.05)

    lock = (ctypes.c_char * 64).from_buffer(mmap.mmap(-1, 64))
    LIBC.sem_init(lock, 1, 0)
    CONTROL.write_text("defaults")
    with slow_ext4(), cgroup("db") as db, ExitStack() as stack:
        shell("echo >disk/wal; sync disk/wal")
        pids = []
        for _ in range(3):
            pids.append(stack.enter_context(task("backend", commit, db)))
            sleeps_in(pids[-1], "futex")
        shell("dmsetup suspend --nolockfs --noudevsync slow")
        stack.callback(shell, "dmsetup resume --noudevsync slow")
        LIBC.sem_post(lock)
        sleeps_in(pids[0], "folio_wait_writeback")

        text = why("--cgroup", "/db", "-d", "300ms")
        contains(text, "of which 0 only", "Either held up or waiting for work")
        lacks(text, "locked page")
        wal = Path("disk/wal").absolute()
        place = (", in ext4_sync_file[ext4]"
                 if Path("/sys/module/ext4/initstate").exists() else "")
        equal(first_cause(text), f"Waiting for fsync{place} (on {wal})")
        contains(hang_of(pids[0]), f"Waiting for fsync{place}: ",
                 f", for {wal}",
                 "waits in file_write_and_wait_range < ")

        with Background(CODETAG, "why", "--cgroup", "/db", "-d", "1h") as tool:
            sleeps_in(tool.pid, "sigtimedwait")
            time.sleep(1)
            shell("dmsetup resume --noudevsync slow")
            eventually(lambda: os.stat("disk/wal").st_size > 3, str)
            text = show(tool.stop(signal.SIGINT))
        contains(text.split("\n\n")[1], "Waiting for a futex (a lock or "
                 "condition in user space), behind backend: Waiting for fsync")


def test_task_that_has_left_the_cgroup_is_not_followed():
    def pass_a_second():
        """In steps, so that the tool gets its turns on a busy host too."""
        for _ in range(20):
            time.sleep(0.05)

    with cgroup("db") as group, task("mover", spin, group) as pid, \
            Background(CODETAG, "why", "-f", "json", "--cgroup", "/db", "-d",
                       "1h") as tool:
        sleeps_in(tool.pid, "sigtimedwait")
        (group.parent / "cgroup.procs").write_text(str(pid))
        pass_a_second()
        os.kill(pid, signal.SIGSTOP)
        pass_a_second()
        answer = json.loads(tool.stop(signal.SIGINT))
    equal(answer["threads"], 1)
    assert 0 < answer["wall_ns"] < answer["duration_ns"] - 10**9, answer
    lacks(str(answer["causes"]), "stopped")
