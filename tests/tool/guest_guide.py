# SPDX-License-Identifier: GPL-2.0
"""Runs the commands of Documentation/guide.rst, each in a scene like its own.

This runs in a guest, with what make-programs has built in $PROGRAMS. SHOW=1
prints the output, from which the guide's examples are cut.
"""
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from guest_culprits import CONTROL, cgroup, slow_ext4, task
from guest_disks import (BACKUP, MOUNT, mount, queue_in_order, shell,
                         slow_disk, start_backup)
from guest_requests import HOLDER, PROGRAMS, WAITER, serve
from guest_service import named, pending_has, service
from harness import (PATIENCE, ROOT, Background, contains, equal, eventually,
                     lacks, show)

GUIDE = (ROOT / "Documentation/guide.rst").read_text()
_, *PARTS = re.split(r"\n(.+\?)\n=+\n", GUIDE)
SECTIONS = dict(zip(PARTS[::2], PARTS[1::2]))
# A command after its prompt, and the indented lines up to the next.
EXAMPLE = re.compile(r"^  # (.*)\n((?:\n*  (?!# ).*\n)*)", re.M)
NIGHT, REQUEST, COMMAND, HANG, OWN_CODE = SECTIONS


@contextmanager
def mounted(source, folder):
    shell(f"mount {source} {folder}")
    try:
        yield
    finally:
        shell(f"umount {folder}")


@contextmanager
def section(title):
    """Gives a function that runs one of its commands. All have to be run."""
    examples = dict(EXAMPLE.findall(SECTIONS[title]))

    def follow(words, *patterns, fill_in=str, cwd=None):
        """Each pattern must be in the output, and in the guide's if any."""
        [command] = [each for each in examples if re.search(words, each)]
        example = examples.pop(command)
        command = fill_in(command)
        done = subprocess.run(command, shell=True, capture_output=True,
                              text=True, timeout=PATIENCE, cwd=cwd)
        show(f"  # {command}\n{done.stdout}")
        equal((command, done.returncode, done.stderr), (command, 0, ""))
        for text in [done.stdout, example] if example else [done.stdout]:
            for pattern in patterns:
                assert re.search(pattern, text), \
                    f"{command}: {pattern!r} is not in:\n{text}"
        return done.stdout

    with mounted("-t tmpfs none", "/var/log"):
        Path("/var/log/codetag").symlink_to(Path("log").absolute())
        CONTROL.write_text("defaults; enable; reset")
        yield follow
    equal(examples, {})


def test_every_example_has_a_prompt_and_a_scene():
    equal(re.findall(r"::\n\n(?!  # ).*", GUIDE), [])
    equal(len(EXAMPLE.findall(GUIDE)),
          sum(len(dict(EXAMPLE.findall(text))) for text in SECTIONS.values()))


def commit():
    wal = os.open(MOUNT / "wal", os.O_WRONLY | os.O_CREAT)
    while True:
        os.pwrite(wal, b"x" * 4096, 0)
        os.fdatasync(wal)
        time.sleep(0.5)


def stalls():
    return re.findall(r"(?m)^outlier .* kind=sleep .*cgroup=\S+/db.service",
                      Path("/proc/latency/outliers").read_text())


def test_last_night():
    behind = f"(?=.*/srv/wal)(?=.*disk sdb).*behind dd in {BACKUP}"
    with section(NIGHT) as follow, ExitStack() as stack:
        stack.enter_context(cgroup("system.slice"))
        stack.enter_context(cgroup(BACKUP[1:]))
        db = stack.enter_context(cgroup("system.slice/db.service"))
        mount(stack, "ext4", slow_disk(stack))
        queue_in_order()
        stack.enter_context(task("db", commit, db))
        with service("1s"), ExitStack() as backup:
            # An incident needs a quiet time to stand out from.
            time.sleep(4)
            start_backup(backup)
            before = len(stalls())
            eventually(lambda: len(stalls()) > before, stalls, 0.5)
            follow("why -d", f"db.service lost {behind}")
        text = follow("why --since", r"\d incidents? from ",
                      rf", for \S+: db.service lost {behind}",
                      "codetag why --cgroup db.service --since @")
        lead = re.search(r"codetag why --cgroup db.service .*--until .*", text)
        shape = re.sub(r"\d+", r"\\d+", lead[0])
        follow(shape, "db.service was held up for", behind,
               fill_in=lambda command: re.sub(shape, lead[0], command))
        follow("--outlier", r"db \(pid \d+\) spent ", "All of that time",
               behind)
        follow("kind io", r"\d+ .* io +dev:sdb op:write")
        follow("html")
        contains(Path("night.html").read_text(), "<html", "db.service", BACKUP)
        longest = [int(line.split()[8])
                   for line in follow("^sort", " wait ").splitlines()]
        equal(longest, sorted(longest))


def test_slow_request():
    mutex = "Waiting for a pthread mutex, behind server"
    with section(REQUEST) as follow:
        with service():
            label = serve(PROGRAMS / "server")
        follow("--slow", r"\d+ events? over the threshold took", mutex)
        lacks(follow("--label", "label: trace-", mutex, WAITER, HOLDER,
                     fill_in=lambda text: re.sub(r"trace-\S+", label, text)),
              "# Gap")
        with Background(PROGRAMS / "server", 600):
            follow("why -p", r"server \(pid \d+\) had 5 threads",
                   f"(?s)At work or held up.*{mutex}.*Waiting for work")


def test_slow_command():
    with section(COMMAND) as follow, slow_ext4(), \
            mounted("--bind disk", MOUNT):
        shell("cd disk && git init -q --template= -b main && echo a >file && "
              "git add file && echo b >file")
        with open("disk/.git/config", "a") as config:
            config.write("[user]\nname=a\nemail=a@b\n[core]\nfsync=all\n")
        follow("git", r"git commit .* took \d",
               "journal.* disk dm-0.*, with no rival", "jbd2_log_wait_commit",
               cwd=MOUNT)


def test_hang():
    with section(HANG) as follow, \
            Background(named("server", "/usr/bin/yes")) as server, \
            Background(named("logd", "/bin/cat"), stdin=server.stdout,
                       stdout=subprocess.DEVNULL) as logd:
        logd.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, logd.pid, os.WSTOPPED)
        pending_has(f"held:write owner:{logd.pid}")
        follow("--pending", r"logd \(pid (\d+)\) is stopped(?s:.*)Behind it:"
               r"\n.* server \(pid \d+\) .* to write to logd \(pid \1\)")


def test_own_code():
    with section(OWN_CODE) as follow, mounted("-t tmpfs none", MOUNT):
        shutil.copy(PROGRAMS / "server", MOUNT)
        follow("server:lookup",
               r" (\d{3}m|[\d.]+)s request /srv/server \[server\] func:lookup")
        shell("insmod $MODULES/codetag_sample.ko")
        try:
            follow("module", r" 180 .* span .*func:sample_lookup name:hit",
                   r" 20 .* span .*func:sample_lookup name:miss",
                   r" wait .*\[codetag_sample\]")
        finally:
            shell("rmmod codetag_sample")
        follow("kind call", r" 1 .* call +vfs_fsync_range")
