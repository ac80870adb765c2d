# SPDX-License-Identifier: GPL-2.0
"""--since and --until, and the gaps, reboots and clock steps inside them."""
import os
import re
import time
from pathlib import Path

from fixtures import MS, S, WALL_OFFSET, cause, outlier, recording, row
from harness import codetag, contains, equal, exported, lacks, refused, run
from recorder import record, ticking

os.environ["TZ"] = "UTC"


def window(since, until):
    """In seconds since 08:00:00, when the machine first booted."""
    return [f"--{name}=@{WALL_OFFSET // S + second}" for name, second
            in dict(since=since, until=until).items()]


def figures(*args, source="log"):
    """The events, the seconds that they are of, and the gaps."""
    data = exported("-i", source, *args)
    return (sum(entry["count"] for entry in data["rows"]),
            data["interval_ns"] / S,
            [(gap["type"], (gap["from_unix_ns"] - WALL_OFFSET) / S,
              (gap["to_unix_ns"] - WALL_OFFSET) / S)
             for gap in data.get("gaps", [])])


def stall(seq, end, seconds, **fields):
    return outlier(seq, start_ns=(end - seconds) * S - MS,
                   duration_ns=seconds * S, **fields)


def understood(text, zone="UTC"):
    """An empty window's error says what it took the time for."""
    done = refused(["-i", "test.rec", "--since", text], "has no",
                   env=os.environ | dict(TZ=zone))
    return re.search(r"since (.{19})", done.stderr)[1]


def test_times_as_journalctl_takes_them():
    recording([ticking(1, wall=0)])
    for text, expected in {
            "2027-01-15": "2027-01-15 00:00:00",
            "27-01-15 3:10": "2027-01-15 03:10:00",
            "Fri 2027-01-15 03:10:07.25": "2027-01-15 03:10:07",
            "2027-01-15T03:10:07Z": "2027-01-15 03:10:07",
            "2027-01-15T03:10+05:30": "2027-01-14 21:40:00",
            "2027-07-15 03:10 Europe/Berlin": "2027-07-15 01:10:00",
            "@1800000000": "2027-01-15 08:00:00"}.items():
        equal(understood(text), expected)
    berlin = "CET-1CEST,M3.5.0,M10.5.0/3"
    for text in ("2027-07-15 03:10", "2027-07-15 01:10 UTC",
                 "2027-07-15 03:10 CEST"):
        equal(understood(text, berlin), "2027-07-15 03:10:00")
    for text in ("", "3", "25:00", "2027-02-30", "Mon 2027-01-15", "-2x", "-",
                 "2h", "03:10 Mars/Base", "yesterdays", "1.2.3h ago", "Fri"):
        refused(["--since", text], "bad --since", "03:10")


def test_times_that_depend_on_now():
    recording([ticking(1, wall=0)])
    for text, form, offset in [
            ("now", "%F %T", 0), ("-2h", "%F %T", -7200),
            ("1 hour 30min ago", "%F %T", -5400), ("+90", "%F %T", 90),
            ("-1.5w", "%F %T", -907200), ("03:10", "%F 03:10:00", 0),
            ("today", "%F 00:00:00", 0), ("tomorrow", "%F 00:00:00", 86400),
            ("yesterday", "%F 00:00:00", -86400),
            ("yesterday 23:50", "%F 23:50:00", -86400)]:
        began, got = int(time.time()), understood(text)
        assert got in [time.strftime(form, time.gmtime(now + offset)) for now
                       in range(began, int(time.time()) + 1)], (text, got)


def test_a_window_is_the_intervals_that_touch_it():
    snapshots = [ticking(second) for second in range(2, 1500, 2)]
    record(snapshots)
    for source in ("log", "log/2027-01-15.rec", recording(snapshots)):
        for since, until, count in [
                (100, 200, 100), (101, 199, 100), (101, 101, 2), (2, 4, 2),
                (720, 722, 2), (718, 720, 2), (722, 724, 2), (700, 1460, 760),
                (1496, 1498, 2)]:
            equal(figures(*window(since, until), source=source),
                  (count, count, []))


def test_every_reader_takes_a_window():
    def at(second):
        return ticking(second, row(2, [MS] * second, kind="sleep", site="f"),
                       pending=[f"{second * S} {second} dd wait a.c:1 func:f"],
                       outliers=[stall(second, second, 0)])

    record(map(at, range(1, 10)))
    part = recording(map(at, range(3, 7)))
    for args in (["report"], ["hist"], ["reasons"], ["pending"],
                 ["why", "--pending"], ["export", "-fcsv"],
                 ["export", "-fprometheus"], ["report", "--last"]):
        equal(codetag(*args, "-i", "log", *window(3, 6)),
              codetag(*args, "-i", part))
    equal(re.findall(r"#(\d) began",
                     codetag("outliers", "-i", "log", *window(3, 6))),
          ["4", "5", "6"])
    contains(codetag("html", "log", *window(3, 6)), '"snapshots":4')
    refused(["-d1s", "--since=-1h"], "leave out --duration")
    refused(["-i", "log", *window(6, 3)], "is after --until")
    if not Path("/var/log/codetag").exists():
        refused(["--since=-1h"], "no /var/log/codetag", "systemctl")


def test_an_empty_window_says_which_times_there_are():
    days = [0, 2, 3, 7, 9]
    record(ticking(day * 86400 + second) for day in days for second in (1, 2))
    whole = "from 2027-01-15 08:00:01 UTC to 2027-01-24 08:00:02"
    refused(["-i", "log", *window(5 * 86400, 5 * 86400 + 60)], whole,
            "2027-01-18 08:00:02 UTC and 2027-01-22 08:00:01")
    refused(["pending", "-i", "log", "--until", "2020-01-01"], whole)
    refused(["html", "log", "--since", "2030-01-01"], whole)
    os.mkdir("empty")
    refused(["-i", "empty"], "holds no recording")


def test_a_gap_counts_only_if_all_of_it_is_in_the_window():
    record(map(ticking, [1, 2, 3]))
    record(map(ticking, [100, 101, 102]))
    equal(figures(), (101, 101, [("unsampled", 3, 100)]))
    equal(figures(*window(1, 50)), (2, 2, [("unknown", 3, 50)]))
    equal(figures(*window(50, 102)), (2, 2, [("unknown", 50, 100)]))
    contains(codetag("-i", "log", *window(1, 50)),
             "# Gap from 2027-01-15 08:00:03 UTC to 2027-01-15 08:00:50")


def held(pid, *rules):
    return "".join(f"{rule} # 1 sites held_pid:{pid} held_comm:codetag\n"
                   for rule in rules)


def kinds_off(*args):
    return [gap.get("kinds_off", [])
            for gap in exported("-i", "log", *args).get("gaps", [])]


def test_a_gap_says_which_kinds_were_off():
    def service(pid):
        return "kind lock on # 1 sites\n" + held(
            pid, "kind *sleep on", "kind lock on", "kind wait on", "probe f",
            "kind timer threshold 1ms", "module xfs kind reclaim on")

    off = ["sleep", "isleep", "reclaim", "call"]
    record(map(ticking, [1, 2]), rules=service(70))
    # However short it is.
    record(map(ticking, [3, 4]), rules=service(80))
    # The recorder alone was stopped, once briefly and once for long.
    record(map(ticking, [5, 6]), rules=service(80))
    record(map(ticking, [50, 51]), rules=service(80) + held(9, "kind sl* on"))
    # Another holder kept one kind on.
    record(map(ticking, [90, 91]), rules=held(9, "kind sl* on"))
    equal(figures()[2], [("unsampled", 2, 3), ("unsampled", 6, 50),
                         ("unsampled", 51, 90)])
    equal(kinds_off(), [off, [], off[1:]])
    for args in ["-i", "log"], ["html", "log"]:
        text = codetag(*args, *window(1, 4))
        contains(text, "08:00:03", "were off: sleep, isleep, reclaim, call")
        lacks(text, "its events are in the sums")
    record([ticking(1, boot="b-2", wall=WALL_OFFSET + 100 * S)],
           rules=held(9, "kind sl* on"))
    equal(kinds_off()[3:], [[], ["sleep"]])


def test_reboot():
    record(ticking(second) for second in (50, 51, 52))
    record(ticking(second, boot="b-2", wall=WALL_OFFSET + 100 * S)
           for second in (30, 31))
    equal(figures(), (33, 33, [("unknown", 52, 100), ("unsampled", 100, 130)]))
    equal(figures(*window(120, 131)), (1, 1, [("unknown", 120, 130)]))


def test_reset_and_reload():
    def at(second, start, seqs, lost):
        return ticking(second, start=start, lost_rows=lost, outliers=[
            stall(seq, end, 0) for seq, end in seqs.items()])

    record([at(10, 0, {7: 9}, 50), at(11, 0, {7: 9, 8: 11}, 52),
            at(12, 11, {1: 12}, 3), at(13, 11, {1: 12, 2: 13}, 4),
            at(14, 13, {1: 12, 2: 13}, 4)])
    equal(figures(), (4, 4, []))
    equal(exported("-i", "log")["counters"]["lost_rows"], 6)
    equal(re.findall(r"#(\d) began", codetag("outliers", "-i", "log")),
          ["7", "8", "1", "2"])
    contains(codetag("why", "--outlier", "last", "-i", "log"), "Outlier 2 ")


def test_steps_of_the_clock():
    def stepped(step):
        record((ticking(second, wall=WALL_OFFSET + step * S * (second > 1000))
                for second in range(990, 1011)), "--dir", str(step))
        return str(step)

    equal(figures(source=stepped(600)), (20, 20, [("clock", 1000, 1600)]))
    equal(figures(*window(1602, 1605), source="600"), (3, 3, []))
    equal(figures(source=stepped(-600)), (20, 20, [("clock", 1000, 400)]))
    equal(figures(*window(402, 405), source="-600"), (3, 3, []))
    equal(figures(*window(996, 999), source=stepped(-5))[:2], (6, 6))
    contains(codetag("-i", "600"), "clock leapt from 2027-01-15 08:16:40")


def test_a_clock_that_goes_back_a_day_counts_nothing_twice():
    record(ticking(second, wall=WALL_OFFSET - 86400 * S * (10 < second < 20))
           for second in range(1, 31))
    count, seconds, gaps = figures()
    assert count == seconds <= 29 and gaps, (count, seconds, gaps)


def test_the_worst_stall_of_a_window():
    kept = [stall(1, 100, 50), stall(2, 205, 2), stall(3, 208, 4, comm="db"),
            stall(4, 209, 150, kind="isleep"), stall(5, 290, 30)]
    ends = [100, 205, 208, 209, 290]

    def at(second):
        lines = [line for line, end in zip(kept, ends) if end <= second]
        lines[3:3] = [cause(3, 0, duration_ns=4 * S)] * (len(lines) > 2)
        longest = kept[0].replace("outlier", "longest")
        return ticking(second, outliers=lines + [longest])

    record(map(at, [*range(200, 221, 2), 300]))
    why = ["why", "--outlier", "longest", "-i", "log"]
    contains(codetag(*why, *window(200, 220)), "Outlier 3 ", "jbd2/vda-8")
    contains(codetag(*why, *window(200, 220), "kind", "i*"), "Outlier 4 ")
    contains(codetag(*why, *window(200, 203)), "Outlier 2 ")
    refused([*why, *window(212, 220)], "no outlier in that time")
    # The stall held up the recorder too.
    contains(codetag(*why, *window(270, 280)), "Outlier 5 ", "# Gap from")
    text = codetag("html", "log", *window(270, 280))
    contains(text, '"interval_ns":0', '"gap_count":1')


def test_a_named_outlier_has_only_the_gaps_that_bear_on_it():
    """Each comes after more gaps than a remark lists."""
    def gaps(*which):
        return re.findall(r"# (?:Gap|The clock leapt) from \S+ (\S+)",
                          codetag("why", *which, "-i", "log", *window(0, 900)))

    def at(second):
        return ticking(
            second, wall=WALL_OFFSET + 60 * S * (second > 301), outliers=[
                stall(seq, end, seconds, label=f"trace-{seq}")
                for seq, end, seconds in [(1, 201, 0), (2, 290, 30),
                                          (3, 302, 0)] if end <= second])

    record(map(at, [*range(10, 201, 10), 201, 300, 301, 302, 400]))
    for seq, expected in (1, []), (2, ["08:03:21"]), (3, ["08:05:01"]):
        equal(gaps("--label", f"trace-{seq}"), expected)
        equal(gaps("--outlier", seq), expected)
    equal(len(gaps("--outlier", "longest")), 16)


def test_a_stall_that_ends_long_after_the_window():
    def at(second):
        waits = [f"{(second - 10) * S} 731 db wait a.c:1 func:f"]
        return ticking(second, pending=waits * (10 < second < 400),
                       outliers=[stall(1, 400, 390)] * (second >= 400))

    record(map(at, range(1, 410)))
    for source in "log", "log/2027-01-15.rec":
        contains(codetag("why", "--outlier", "longest", "-i", source,
                         *window(20, 30)), "Outlier 1 ")
    contains(codetag("html", "log", *window(20, 30)),
             f'"interval_ns":{10 * S}')


def test_diff_of_two_windows():
    def at(second):
        slow = max(second - 50, 0)
        return ticking(second, row(2, [MS] * (second - slow) +
                                   [9 * MS] * slow))

    record(map(at, range(2, 101, 2)))
    a, b = window(10, 50), window(50, 100)
    for args in (["-i", "log", *a, *b], ["log", a[0], b[0]],
                 ["log", "log", *a, *b]):
        done = run("diff", *args, "--fail-over", "mean=50%", "func", "f2",
                   status=1)
        equal(done.stdout.splitlines()[1].split()[:5],
              ["40", "50", "+25.0%", "1.00ms", "9.00ms"])
    lacks(codetag("diff", "log", "log", *a), "9.00ms")
    refused(["diff", "-i", "log", *a], "--since twice")
    refused(["diff", "-i", "log", *a, b[0]], "--until twice")
