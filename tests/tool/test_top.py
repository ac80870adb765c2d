# SPDX-License-Identifier: GPL-2.0
"""top, in a real terminal."""
import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from fixtures import (MS, S, busy_machine, held, hostile_machine, ledger,
                      proc, row, snapshot, split_row)
from harness import CODETAG, contains, equal, eventually, lacks
from test_disks import hung_disk


def tmux(*args):
    return subprocess.check_output(
        ["tmux", "-S", "socket", "-f", "/dev/null", *args], encoding="utf-8")


def screen():
    return tmux("capture-pane", "-p")


def shows(pattern):
    """Waits for the pattern, and for the screen to be drawn to its end."""
    def settled():
        text = screen()
        return re.search(pattern, text, re.S) and text == screen() and text
    return eventually(settled, lambda: f"{pattern!r} is not in:\n{screen()}")


def press(*keys):
    tmux("send-keys", *keys)


@contextmanager
def top(files, *args, status=0):
    """It starts with the totals, since a fixture has no latest interval."""
    command = shlex.join([CODETAG, "top", proc(files), *(args or ["-I1h"])])
    tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c",
         f"trap : INT; {command} 2>errors; echo status $?; sleep 600")
    try:
        shows("q quit")
        yield
        if not status:
            press("C-c")
        shows(f"status {status}")
        equal(Path("errors").read_text().count("\n"), 1 if status else 0)
    finally:
        tmux("kill-server")


def test_fits_80x24_with_stuck_waits_in_view():
    with top(busy_machine()):
        lines = screen().splitlines()
        contains(lines[0], "4 rows by total", "1 idle hidden")
        equal(lines[1].split(), "count total mean p99 max kind callsite"
              .split())
        equal(lines[3].split(), "2 16.0ms 8.00ms 8.00ms 8.00ms wait "
              "filemap.c:20 f2".split())
        contains(lines[21], "12.0s", "fio", "foo.c:120 foo_drain")
        contains(lines[22], "sync", "__mutex_lock")
        press("p")
        shows("80.1s +88 sh +iwait")
        press("q", "?")
        shows("reverse the order")


def test_only_an_old_request_is_among_the_stuck():
    with top(hung_disk()):
        contains(shows(r"\(6 waiting now\)"), "dev:vda write (3 in flight")


def test_culprits_stand_under_their_rows_and_scroll_with_them():
    with top(snapshot(*(
            split_row(id_, [(f"blame:task:t{id_}", [(99 - id_) * MS] * 3),
                            ("blame:timer", [(99 - id_) * MS])], kind="wait")
            for id_ in range(1, 31)))):
        shows(r"foo.c:10 f1\n +75.0% waiting for t1, 25.0% woken by a timer")
        press("End")
        shows(r"foo.c:300 f30\n +75.0% waiting for t30,")


def report_in_terminal(width, *args):
    command = shlex.join([CODETAG, "--proc=proc", *args])
    tmux("new-session", "-d", "-x", str(width), "-y", "40", "sh", "-c",
         f"{command}; echo status $?; sleep 600")
    try:
        shows("status 0")
        return tmux("capture-pane", "-pJ")
    finally:
        tmux("kill-server")
        Path("socket").unlink(missing_ok=True)


def test_report_fits_its_terminal():
    stack = ";".join(f"function_{n}" for n in range(20))
    proc(snapshot(
        row(1, [S], kind="sleep", site=stack, via="schedule", filter="pid:7"),
        row(2, [MS], kind="wait", file="drivers/gpu/drm/i915/gt/intel_gt.c")))
    for width in (80, 120):
        text = report_in_terminal(width)
        assert max(len(line.rstrip()) for line in text.split("\n")) <= width
        contains(text, "function_0;", "... filter:pid:7", "intel_gt.c:20",
                 "p99", "--wide shows all")
    contains(report_in_terminal(80, "--wide"), stack, "stddev")


def test_narrow_table_shows_who_called_the_means_of_waiting():
    proc(snapshot(row(
        1, [S], kind="sleep", via="wait_for_completion",
        site="__wait_rcu_gp;synchronize_rcu_normal.part.0;"
        "synchronize_rcu_normal;synchronize_rcu;expand_files;alloc_fd")))
    contains(report_in_terminal(80), " synchronize_rcu;expand_files")


def test_sorts_and_filters():
    with top(busy_machine()):
        press("<", "<")
        shows(r"by count.*class:fair.*foo\.c:10")
        press("r")
        shows(r"by count reversed.*foo\.c:10.*class:fair")
        press("i")
        shows(r"5 rows.*pipe\.c")
        press("/", "MISx", "BSpace", "Enter")
        shows(r"1 row .*foo\.c:10")
        press("/", "module xfs", "Enter")
        shows("1 row .*folio_wait")
        press("/", "kind nap", "Enter")
        shows("folio_wait.*no kind matches")
        press("/", "Enter")
        shows("4 rows")


def test_histogram_worst_event_and_stacks_are_one_key_away():
    with top(busy_machine()):
        press("Down", "Down", "Enter")
        shows(r"name:miss.*worst 3.00ms.*fio \(pid 731\).*\|#")
        press("End")
        shows("Outliers.*submit_bio")
        press("Escape")
        shows("q quit")
        press("Home", "Enter")
        shows(r"task:7 tgid:7 comm:dd.*Stack:.*\n    filemap_read\n")


def test_follows_the_kernel_and_keeps_the_cursor_on_its_row():
    with top(snapshot(row(1, [S]), row(2, [MS])), "-I50ms"):
        shows("Last .*No events")
        press("w", "w")
        shows("Since boot.* f1.* f2")
        press("Down", "Space")
        shows("PAUSED")
        proc(snapshot(row(1, [S]), row(2, [MS] + [S] * 7), now=12 * S,
                      lost_rows=3))
        press("Space")
        shows("3 lost.* f2.* f1")
        press("w", "w")
        lacks(shows(r"Since start: 2.00s.*\n +7 +7.00s"), " f1")
        press("Enter")
        shows("func:f2\n  count 7")


def test_ledger_shows_who_is_held_up_in_each_window():
    def at(now, db, web):
        return snapshot(now=now * S, ledger=ledger(
            held(1, "/db", db * S, by=("java", "/batch")),
            held(2, "/web\\033", web * S, "throttled", blame="quota:/"),
            *(held(n, "/db", S, by=(f"t{n}", "/db")) for n in range(3, 7))))

    with top(at(10, 4, 1), "-I50ms"):
        contains(screen(), "l ledger")
        press("l")
        shows("Last .*who held up whom.*Nobody was held up")
        press("w", "w")
        shows(r"8.00s /db\n +50.0% Waiting for a CPU.*behind java in /batch\n"
              r".*its own t.*25.0% the rest\n"
              r" +1.00s /web\\033\n.*quota of /\n")
        press("w", "w")
        for now, web in ((12, 3), (14, 6)):
            proc(at(now, 5, web))
            shows(rf"Since start.* {web - 1}.00s /web.* 1.00s /db\n +100.0%")
        proc(snapshot(now=16 * S, ledger=ledger(state="off")))
        shows("ledger is off.*echo ledger on >proc/control")
        press("q")
        shows("q quit")


def test_ledger_of_an_older_kernel_side():
    with top(busy_machine()):
        press("l")
        shows("has no ledger")


def test_resize_and_scrolling():
    with top(snapshot(*(row(id_, [S - id_]) for id_ in range(1, 61)))):
        lacks(screen(), "stddev", " f22\n")
        tmux("resize-window", "-x", "140", "-y", "50")
        shows("stddev.* f47\n.*q quit")
        for width, height in (("20", "5"), ("2", "2"), ("80", "24")):
            tmux("resize-window", "-x", width, "-y", height)
            press("Enter", "q")
        press("End")
        lacks(shows(" f60\n.*q quit"), "stddev", " f39\n")


def test_names_do_not_steer_the_terminal():
    with top(hostile_machine()):
        contains(screen(), "\\033]0;pwned\\007", 'a\\040b\\012"<c>')
        lacks(tmux("display-message", "-p", "#{pane_title}"), "pwned")


def test_failure_leaves_the_screen_and_says_why():
    with top(busy_machine(), "-I50ms", status=2):
        Path("proc/status").unlink()
    contains(Path("errors").read_text(), "cannot open proc/status")
