# SPDX-License-Identifier: GPL-2.0
"""Probes of programs that know nothing of us. This runs in a guest."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import (CODETAG, ROOT, Background, Skip, codetag, contains,
                     equal, eventually, exported, lacks, run)

CONTROL = Path("/proc/latency/control")
PROBED = ROOT / "build/tool-tests/probed"  # filled by probed/build
QUERY = "shop:query__start..query__done"
MS = 10**6


def install(build, name="server"):
    """As a package does it: the old file lives on in its processes."""
    shutil.copy(PROBED / build, "new")
    os.rename("new", name)
    return Path(name).absolute()


class Server(Background):
    def __init__(self):
        super().__init__("./server", stdin=subprocess.PIPE)

    def ask(self, *lines):
        for line in lines:
            print(line, file=self.stdin, flush=True)
            build = int(self.stdout.readline())
        return build


@contextlib.contextmanager
def probes(program=None, *names):
    CONTROL.write_text("defaults; enable; reset")
    try:
        for name in names:
            run("probe", f"{program}:{name}")
        yield
    finally:
        CONTROL.write_text("defaults")


@contextlib.contextmanager
def holding(rules):
    Path("rules").write_text(rules)
    with open("said", "w") as said, Background(
            CODETAG, "hold", "rules", "--", "sh", "-c", "echo; exec cat",
            stdin=subprocess.PIPE, stderr=said) as holder:
        assert holder.stdout.readline(), Path("said").read_text()
        yield Path("said").read_text
        holder.stop(signal.SIGTERM)


def rows():
    return {row.get("func") or row["name"]: row
            for row in exported("kind", "request")["rows"]}


def counts():
    return {name: row["count"] for name, row in rows().items() if row["count"]}


def test_functions_in_a_running_process_and_in_a_later_one():
    program = install("server1")
    with Server() as early:
        early.ask("n0")
        with probes(program, "hand_on", "leave_by_libc", "descend",
                    "specialised"), Server() as late:
            for server in early, late:
                server.ask("h30", "n1", "l20", "d5", "p1")
            equal(counts(), dict(hand_on=2, leave_by_libc=2, descend=10,
                                 specialised=2))
            found = rows()
            assert found["hand_on"]["min_ns"] >= 31 * MS, found
            assert found["leave_by_libc"]["min_ns"] >= 20 * MS, found
            contains(codetag("kind", "request"), "[server] func:descend")
            codetag("unprobe", f"{program}:descend")
            lacks(CONTROL.read_text(), "descend")
            equal(late.ask("d5", "d50"), 1)


def test_marks_with_semaphores():
    program = install("server1")
    with Server() as early:
        early.ask("q0")
        with probes(program, QUERY), Server() as late:
            for server in early, late:
                server.ask("q20", "s", "n1")
            equal(counts(), {QUERY: 4})
            assert rows()[QUERY]["max_ns"] >= 20 * MS, rows()
        equal(early.ask("q0"), 1)


def test_places_are_found_among_the_breakpoints_of_other_probes():
    with probes(install("server1"), "nap", "hand_on", "nap", QUERY, QUERY), \
            Server() as server:
        server.ask("h1", "q1")
        equal(counts(), {"nap": 2, "hand_on": 1, QUERY: 1})


def test_exception_passes_through_a_probed_function():
    program = install("thrower")
    with probes(program, "shop::Cart::add"):
        equal(subprocess.check_output(program), b"caught 5\n")
        equal(counts(), {"shop::Cart::add": 5})


def test_start_without_an_end_is_no_hang():
    program = install("server1")
    with probes(program, QUERY), Server() as server:
        CONTROL.write_text("kind *sleep on; ledger on; threshold 500ms")
        server.ask("q0")
        # The kernel knows the place where it waits for work once it has been.
        eventually(lambda: "pipe_read" in Path(
            f"/proc/{server.pid}/stack").read_text(), str)
        server.ask("f1")
        time.sleep(1.5)
        lacks(codetag("why", "--pending"), f"pid {server.pid}")
        server.ask("q1")
        [row] = rows().values()
        assert row["count"] == 2 and row["max_ns"] < 1500 * MS, row


def naps():
    """Asked often, and the tool is slow to start under emulation."""
    text = Path("/proc/latency/histograms").read_text()
    return sum(map(int, re.findall(r"(?m)^row(?=.* func=nap\b).* count=(\d+)",
                                   text)))


def is_timed(build):
    with Server() as server:
        before = naps()
        equal(server.ask("n0"), build)
        return naps() == before + 1


def test_hold_follows_a_program_that_comes_and_is_upgraded():
    program = Path("server").absolute()
    with probes(), holding(f"probe {program}:nap\n") as said:
        contains(said(), "waits for its program")
        install("server1")
        eventually(lambda: is_timed(1), said)
        with Server() as old:
            old.ask("n0")
            install("server2")
            eventually(lambda: is_timed(2), said)
            before = naps()
            equal((old.ask("n0"), counts()), (1, {"nap": before + 1}))
        inode = program.stat().st_ino
        shutil.copy(PROBED / "server1", program)
        equal(program.stat().st_ino, inode)
        eventually(lambda: is_timed(1), said)


def test_hold_follows_another_s_probe_and_a_borrower_its_own():
    program = install("server1")
    with probes(), holding("user_stacks on\n"
                           "kind request module server on\n") as said:
        codetag("probe", f"{program}:nap")
        install("server2")
        eventually(lambda: is_timed(2), said)
        equal(said(), "")
    with probes(), Background(CODETAG, "--probe", f"{program}:nap",
                              "-d1h", "kind", "request") as borrower:
        eventually(lambda: is_timed(2), CONTROL.read_text)
        install("server1")
        eventually(lambda: is_timed(1), CONTROL.read_text)
        contains(borrower.stop(signal.SIGINT), "func:nap")
        lacks(CONTROL.read_text(), "probe")


def test_probes_come_back_with_the_module():
    if not Path("/sys/module/latency_stats/initstate").exists():
        raise Skip("the statistics are built in")
    program = install("server1")
    with probes(), holding(f"probe {program}:{QUERY}\n") as said, \
            Server() as server:
        server.ask("f0")
        subprocess.run("rmmod tool_test 2>/dev/null; rmmod latency_stats",
                       shell=True, check=True)
        server.ask("q0")
        subprocess.run(["insmod", os.environ["MODULES"] + "/latency_stats.ko"],
                       check=True)
        eventually(lambda: "in force again" in said(), said)
        server.ask("q0")
        equal(counts(), {QUERY: 1})
