# SPDX-License-Identifier: GPL-2.0
"""flow's trees and sums, from made-up trace events with exact times in ms."""
import json
import random
import re
import subprocess
from pathlib import Path

from fixtures import MS
from harness import CODETAG, contains, equal, lacks

COMMAND = 100


def span(name, start, end, pid=COMMAND, kind="span", late=0):
    return f"latency {end * MS + late} {pid} {start * MS} " \
        f"{(end - start) * MS} {kind} a.c:1 func:{name}"


def away(start, end, pid=COMMAND):
    return [f"out {start * MS} {pid} 0 0 sh", f"in {end * MS} {pid} 0 0 sh"]


def replay(events, output="text"):
    """The order of arrival is that of no CPU in particular."""
    events = [f"exec 0 {COMMAND} 0 0", *events]
    random.Random(6).shuffle(events)
    return subprocess.check_output(
        [Path(CODETAG).with_name("flow-replay"), str(COMMAND), output],
        input="\n".join(events), encoding="utf-8")


def trees(text):
    """Each line as (indented function, total, self, on CPU, off CPU)."""
    return [(indent[::2] + name, *(int(ns) / MS for ns in times.split()[1:5]))
            for times, indent, name
            in re.findall(r"^([ \d]*\d)  ( *)\w+ a.c:1 func:(.*)", text, re.M)]


def parse(events):
    return list(map(trees, replay(events).split("Summary")))


def test_total_self_on_cpu_and_off_cpu():
    tree, summary = parse([
        span("outer", 10, 100), span("work", 12, 30), *away(20, 25),
        span("nap", 40, 80, kind="wait"), *away(41, 79), *away(101, 105),
        span("later", 110, 111)])
    equal(tree, [("outer", 90, 32, 47, 43), (" work", 18, 18, 13, 5),
                 (" nap", 40, 40, 2, 38), ("later", 1, 1, 1, 0)])
    equal([line[0] for line in summary], ["outer", "nap", "work", "later"])


def test_recursion_counts_once_in_the_total():
    tree, summary = parse([span("f", 1 + n, 200 - n) for n in range(50)])
    equal([line[0] for line in tree], [" " * n + "f" for n in range(50)])
    equal(summary, [("f", 199, 199, 199, 0)])


def test_one_start_with_very_many_finishes():
    tree, summary = parse([span("f", 1, 2 + n) for n in range(20000)])
    equal((len(tree), summary), (20000, [("f", 20000, 20000, 20000, 0)]))


def test_equal_starts_and_ends_and_a_late_record():
    tree, _ = parse([span("outer", 1, 9), span("first", 1, 5, late=9 * MS),
                     span("last", 5, 9), span("next", 9, 12)])
    equal([line[:3] for line in tree], [("outer", 8, 0), (" first", 4, 4),
                                        (" last", 4, 4), ("next", 3, 3)])


def test_spans_that_overlap_are_siblings():
    events = [span("all", 1, 41), span("a", 2, 12), span("b", 5, 22)]
    equal(parse(events)[0], [("all", 40, 20, 40, 0), (" a", 10, 10, 10, 0),
                             (" b (overlaps)", 17, 17, 17, 0)])
    equal([(event["ph"], event["name"]) for event
           in json.loads(replay(events, "json"))["traceEvents"][2:]],
          [("X", "all"), ("X", "a"), ("b", "b"), ("e", "b")])


def test_follows_children_but_no_stranger_with_a_reused_pid():
    text = replay([
        f"fork {MS} {COMMAND} 101 0 sh", *away(2, 3, 101)[1:],
        span("child", 4, 5, 101), f"exit {6 * MS} 101 0 0 dd",
        span("stranger", 1, 2, 55), f"fork {7 * MS} 55 101 0 cron",
        span("reused", 8, 9, 101)])
    contains(text, "Task 101 dd", "func:child")
    lacks(text, "stranger", "reused")


def test_chrome_trace():
    trace = json.loads(replay([
        f"latency 0 {COMMAND} 1000007 {8 * MS} span a.c:1 func:outer",
        span("inner", 2, 5), *away(3, 4),
        f'exit {10 * MS} {COMMAND} 0 0 a"\x1b<'], "json"))
    _, name, outer, inner = trace["traceEvents"]
    equal((name["name"], name["args"]), ("thread_name", dict(name='a"\x1b<')))
    equal((outer["ts"], outer["dur"]), (1000.007, 8000))
    equal(inner, dict(
        ph="X", name="inner", cat="span", pid=COMMAND, tid=COMMAND, ts=2000,
        dur=3000, args=dict(callsite="a.c:1 func:inner", total_ns=3 * MS,
                            self_ns=3 * MS, on_cpu_ns=2 * MS, off_cpu_ns=MS)))


def test_chrome_trace_keeps_threads_in_their_process():
    events = json.loads(replay([
        f"fork {MS} {COMMAND} 101 1 sh", f"fork {2 * MS} 101 102 1 worker",
        f"fork {3 * MS} 101 103 0 worker",
        *(span("f", 4, 5, pid) for pid in (101, 102, 103))],
        "json"))["traceEvents"]
    equal([(event["pid"], event["tid"]) for event in events
           if event["ph"] == "X"],
          [(COMMAND, 101), (COMMAND, 102), (103, 103)])
    equal({event["pid"]: event["args"]["name"] for event in events
           if event["name"] == "process_name"}, {COMMAND: "sh", 103: "worker"})


def test_a_request_takes_no_time_from_the_span_around_it():
    text = replay([span("outer", 1, 11), span("inner", 2, 4),
                   f"latency {9 * MS} {COMMAND} {5 * MS} {4 * MS} "
                   "io dev:vda op:read"])
    equal(trees(text)[:2], [("outer", 10, 8, 10, 0), (" inner", 2, 2, 2, 0)])
    contains(text, "0  io dev:vda op:read (overlaps)\n")
