# SPDX-License-Identifier: GPL-2.0
"""One line in the rules file explains the slow queries of Debian's PostgreSQL.

This runs in a guest. $CLUSTER is an archive from make-cluster.
"""
import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from guest_culprits import cgroup
from guest_disks import DATABASE, MOUNT, program, shell, start_server
from guest_probes import probes
from guest_service import SHIPPED
from harness import (CODETAG, Background, codetag, contains, equal, eventually,
                     exported, lacks)

MARKS = "postgresql:query__start..query__done"


def ask(session, *queries):
    print(*(query + ";" for query in queries), r"\echo done", sep="\n",
          file=session.stdin, flush=True)
    while (line := session.stdout.readline()) != "done\n":
        assert line


def test_postgres_s_slow_queries_have_an_account():
    Path("rules").write_text(
        f"{SHIPPED.read_text()}probe {program('postgres')}:{MARKS}\n")
    with contextlib.ExitStack() as stack:
        for path in os.path.dirname(DATABASE), DATABASE:
            stack.enter_context(cgroup(path[1:]))
        shell(f"mount -t tmpfs none {MOUNT}")
        stack.callback(shell, f"umount {MOUNT}")
        start_server(stack)
        stack.enter_context(probes())
        service = stack.enter_context(Background(
            CODETAG, "hold", "rules", "--", CODETAG, "record", "--dir", "log",
            "-I1h"))
        eventually(lambda: any(path.stat().st_size
                               for path in Path().glob("log/*.rec")), str)
        session = stack.enter_context(Background(
            program("psql"), "--host", MOUNT / "db", "--username", "bench",
            "postgres", stdin=subprocess.PIPE, stderr=subprocess.STDOUT))
        ask(session, *["select 1"] * 20, *["select pg_sleep(1)"] * 3)
        ask(session, "select 1 / 0")
        time.sleep(1.5)
        lacks(codetag("why", "--pending"), "inside a request")
        service.stop(signal.SIGTERM)

    requests = "-i", "log", "kind", "request"
    [row] = exported(*requests)["rows"]
    equal((row["module"], row["name"], row["count"]), ("postgres", MARKS, 23))
    text = codetag("why", "--slow", *requests)
    count, share, cause = re.match(r"(\d+) events .*\n +([\d.]+)% +\S+ +(.*)",
                                   text).groups()
    assert int(count) >= 3 and float(share) > 50, text
    contains(cause, "epoll", "woken by a timer")
