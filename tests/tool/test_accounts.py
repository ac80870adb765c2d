# SPDX-License-Identifier: GPL-2.0
"""The accounts of why --outlier and why --slow."""
import json
from pathlib import Path

from fixtures import (MS, S, WALL_OFFSET, account, cause, ledger, outlier,
                      proc, record, recording, row, site, snapshot)
from harness import codetag, contains, equal, lacks, refused, run
from recorder import record as record_live

SITES = [site(7, "jbd2_log_wait_commit[jbd2];ext4_sync_file[ext4];do_fsync"),
         site(8, "__wait_on_buffer;jbd2_journal_commit_transaction[jbd2];"
              "kjournald2[jbd2]", via="io_schedule"),
         site(9, "foo_write[foo];vfs_write", via="mutex_lock")]
CAUSES = [
    dict(ns=500 * MS, what="sleep", row=8, at="task:jbd2/vda-8", at_cgroup="/",
         blame="irq:virtio1-req.0", via="sleep", via_row=7),
    dict(ns=200 * MS, what="running", at="task:holder", at_cgroup="/cron",
         via="lock", via_row=9),
    dict(ns=120 * MS, what="preempted", blame="task:hog", blame_cgroup="/b"),
    dict(ns=70 * MS, what="running"),
    dict(ns=50 * MS, what="throttled", blame="quota:/db"),
    dict(ns=30 * MS, what="reclaim", blame="quota:/db"),
    dict(ns=20 * MS, what="unknown"),
    dict(ns=10 * MS, what="other")]
WORDS = ["500ms  Committing the journal", "woken by interrupt virtio1-req.0\n",
         "200ms  Running: holder in /cron\n",
         "120ms  Waiting for a CPU that hog in /b had\n",
         "Throttled by the CPU quota of /db\n", "the memory limit of /db\n",
         "20.0ms  unknown\n", "10.0ms  Smaller causes"]


def slow_span(seq, type_="outlier", *hops):
    return [outlier(seq, type_, duration_ns=S, cgroup="/db"), cause(seq, 0),
            *hops, *account(seq, *CAUSES, sites=SITES)]


def why(*args):
    return codetag("why", *args)


def answer(*args):
    found = json.loads(why("-fjson", *args))
    equal(sum(each["ns"] for each in found["causes"]), found["wall_ns"])
    return found


def test_outlier_has_its_whole_account():
    option = proc(snapshot(outliers=slow_span(1)))
    text = why("--outlier=1", option)
    contains(text, "in cgroup /db", "70.0ms  Running: fio\n", *WORDS,
             "fio             jbd2_log_wait_commit[jbd2] < ext4_sync_file")
    lacks(text, "longest stay", "#")
    found = answer("--outlier=1", option)
    equal(list(map(found.get, ["wall_ns", "task", "cgroup", "start_unix_ns"])),
          [S, "fio", "/db", WALL_OFFSET + 3 * S])
    equal([(each["what"], each.get("task"), each.get("cgroup"))
           for each in found["causes"]],
          [("sleep", "jbd2/vda-8", "/"), ("running", "holder", "/cron"),
           ("preempted", "hog", "/b"), ("running", "fio", "/db"),
           ("throttled", "fio", "/db"), ("reclaim", "fio", "/db"),
           ("unknown", None, None), ("other", None, None)])
    equal([step["what"] for step in found["causes"][1]["via"]], ["lock"])
    lines = why("--outlier=1", "-ffolded", option).splitlines()
    equal(sum(int(line.split()[-1]) for line in lines), S)
    equal(lines[1], "fio;vfs_write;foo_write[foo];holder;"
          f"Running: holder in /cron {200 * MS}")


def test_hops_stay_where_they_lead_through_other_tasks():
    hop = cause(1, 1, pid=88, comm="jbd2/vda-8")
    contains(why("--outlier=1", proc(snapshot(
        outliers=slow_span(1, "outlier", hop)))), "jbd2/vda-8 (pid 88): ")


def test_outlier_without_an_account_is_unknown():
    path = Path(__file__).with_name("released") / "2.0.rec"
    found = json.loads(run("why", "--outlier=longest", "-fjson", "-i", path)
                       .stdout)
    equal([(each["what"], each["ns"]) for each in found["causes"]],
          [("unknown", found["wall_ns"])])


def test_outlier_of_a_cgroup():
    option = proc(snapshot(outliers=[
        *slow_span(1), outlier(2, duration_ns=2 * S, cgroup="/web")]))
    contains(why("--outlier=longest", "--cgroup=db", option), "Outlier 1 ")
    refused(["why", "--outlier=last", "--cgroup=/x", option], "of /x")


def test_recorder_keeps_each_account_once_and_with_its_outlier():
    peak = [f"peak_{line}" for line in slow_span(3)]
    other = [outlier(4, func="f2", stack="f2", duration_ns=S),
             *account(4, dict(ns=S, what="running"))]
    snapshots = [snapshot(now=second * S, outliers=[
        *slow_span(1), *slow_span(2, "longest"), *peak, *other])
        for second in (10, 20)]
    record_live(snapshots, "-otext", "func", "f1")
    record_live(snapshots, "-opacked", "--zstd")
    text = Path("text").read_text()
    equal([text.count(f"account seq={seq} ") for seq in (1, 2, 3, 4)],
          [8, 16, 8, 0])
    for path in "text", "packed":
        for seq in 1, 2, 3:
            contains(why("--outlier", seq, "-i", path), *WORDS)


def slow(second, times, first=1, **fields):
    """Row 1 has had the slow span so many times, and row 2 one of its own."""
    lines = [record("slow_count", dict(n=first, id=1, count=times)),
             *(record("slow", dict(n=first + n, id=1) | each |
                      dict(ns=times * each["ns"]))
               for n, each in enumerate(CAUSES, 1)),
             f"slow_count n={first + 20} id=2 count=1",
             f"slow n={first + 21} id=2 what=running ns={7 * S}"]
    return snapshot(row(1, [S] * times, threshold_ns=MS),
                    row(2, [7 * S], threshold_ns=MS), now=second * S,
                    ledger=ledger(*SITES, *lines, state="off", gen=0,
                                  since_ns=0), **fields)


def test_slow_sums_all_events_of_the_rows():
    option = proc(slow(10, 1))
    contains(why("--slow", option, "func", "f1"),
             "1 event over the threshold took 1.00s", *WORDS)
    found = answer("--slow", option)
    equal((found["count"], found["wall_ns"]), (2, 8 * S))
    lacks(why("--slow", "-ffolded", option), "?")
    contains(why("--slow", option, "func", "f3"), "No slow events")


def test_slow_without_accounts_names_the_rule():
    def text(state):
        return why("--slow", proc(snapshot(row(1, [S]), ledger=ledger(
            "slow_count n=1 id=1 count=1",
            f"slow n=2 id=1 what=unknown ns={S}", state=state))))
    contains(text("off"), "add 'ledger on'")
    lacks(text("on"), "add 'ledger on'")


def test_slow_in_a_window_and_over_a_reset():
    path = recording([slow(10, 1), slow(20, 500), slow(30, 600),
                      slow(40, 3, first=50, resets=1)])
    for args, count in ([], 602), ([f"--since=@{WALL_OFFSET // S + 20}"], 103):
        found = answer("--slow", "-i", path, "func", "f1", *args)
        equal((found["count"], found["wall_ns"]), (count, count * S))
        equal(found["causes"][0]["ns"], count * 500 * MS)


def test_slow_sums_that_were_folded_count_once():
    def at(second, count, *lines):
        return snapshot(row(1, [S] * count), now=second * S, ledger=ledger(
            f"slow_count n=1 id=1 count={count}", *lines))
    found = answer("--slow", "-i", recording([
        at(10, 1, f"slow n=2 id=1 what=running ns={S}"),
        at(20, 4, f"slow n=3 id=1 what=other ns=0 folded_ns={3 * S}",
           f"slow n=4 id=1 what=running ns={S}")]))
    equal([(each["what"], each["ns"]) for each in found["causes"]],
          [("other", 2 * S), ("running", S)])
