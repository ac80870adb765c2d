# SPDX-License-Identifier: GPL-2.0
"""Accounts and the ledger find what was planted. This runs in a guest."""
import json
import re
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from guest_culprits import CONTROL, cgroup, slow_ext4, spin, task
from guest_service import SHIPPED, service
from guest_why import (BUSYBOX, SCENES, account, hog, play, script, shell,
                       show)
from harness import codetag, contains, equal, lacks, run

STALL = 2.5


def playing(scene):
    def work():
        play(scene)
        time.sleep(3600)
    return work


def hoard():
    kept = []
    while True:
        kept.append(b"x" * 2**16)


def stall(*tasks, seconds=STALL):
    """Returns when it began and ended."""
    with ExitStack() as stack:
        for each in tasks:
            began = time.time()
            stack.enter_context(each)
        time.sleep(seconds)
    return began, time.time()


def test_one_command_names_four_planted_stalls():
    play("reset")
    with cgroup("db.service", cpu_weight="1") as db, \
            cgroup("batch") as batch, \
            cgroup("pod", cpu_max="10000 100000") as pod, \
            cgroup("web") as web, cgroup("cron") as cron, \
            cgroup("cache", memory_high="2M") as cache, service("500ms"):
        times = [
            stall(task("java", hog, batch), task("java", hog, db)),
            stall(task("app", spin, pod)),
            stall(task("web", playing("queue"), web),
                  task("holder", playing(f"sleep {STALL * 1000:.0f}"), cron),
                  seconds=STALL + 0.5),
            stall(task("cache", hoard, cache))]
    found = json.loads(run("why", "-i", "log", "-fjson").stdout)["incidents"]
    text = show(codetag("why", "-i", "log"))
    assert len(text.splitlines()) < 24, text
    for (began, ended), (victim, culprit, words) in zip(times, [
            ("/db.service", "/batch", "a CPU, behind java in /batch"),
            ("/pod", "/pod", "the CPU quota of /pod"),
            ("/web", "/cron", "mutex.*, behind holder in /cron"),
            ("/cache", "/cache", "the memory limit of /cache")]):
        worst = next(each for each in found if each["cgroup"] == victim)
        equal(worst["causes"][0]["cgroup"], culprit)
        start, end = worst["from_unix_ns"] / 1e9, worst["to_unix_ns"] / 1e9
        assert abs(start - began) < 2 and abs(end - ended) < 2, \
            (victim, began, ended, start, end)
        assert re.search(rf", for .*{victim[1:]} lost .*{words}", text), text
    command = re.search("codetag why (--cgroup db.service .*)", text)[1]
    contains(show(codetag("why", *command.split())), "behind java in /batch")


def test_duration_borrows_the_ledger():
    CONTROL.write_text("defaults; reset")
    with cgroup("pod", cpu_max="10000 100000") as pod, task("app", spin, pod):
        contains(show(codetag("why", "-d", "1s")), "the CPU quota of /pod")
    lacks(CONTROL.read_text(), "ledger")
    contains(codetag("why", "--cgroup", "/pod"), "/pod was held up", "is off")


def test_shipped_rules_are_held_without_a_warning():
    contains(codetag("hold", SHIPPED, "--", "cat", CONTROL), "ledger on")


def test_trace_takes_the_name_of_a_unit():
    with cgroup("a.slice"), cgroup("a.slice/db.service") as db, \
            task("db", spin, db):
        contains(run("why", "--cgroup", "db", "-d", "300ms").stdout,
                 "had 1 thread", "Running: db")


def both_ends(cause):
    """Where the late task slept, and the culprit. To the kernel's account, a
    task runs while an interrupt has its CPU."""
    first = (cause["via"] + [cause])[0]
    stack = first.get("stack") or \
        (first["callsite"] if "sleep" in first["what"] or cause["via"] else "")
    running = cause["what"] in ("running", "hardirq", "softirq")
    return stack.split(" ")[0], cause["task"] if running else cause["blame"]


def shares(causes):
    sums = Counter()
    for cause in causes:
        sums[both_ends(cause)] += cause["ns"]
    return Counter({key: ns / sums.total() for key, ns in sums.items()})


def agree_on(function, command):
    """Holds the longest call's account against that part of the time line."""
    CONTROL.write_text(f"defaults; reset; probe {function}; kind *sleep on; "
                       "kind lock on; kind call threshold 100ms")
    run("why", "-ftrace", "-otrace.json", *command)
    past = account("--outlier=longest", "kind", "call",
                   "func", function.rpartition(":")[2])
    begin = int(re.search(rf"seq={past['seq']} .*?start_ns=(\d+)",
                          Path("/proc/latency/outliers").read_text())[1])
    CONTROL.write_text("defaults")
    live = shares(
        event["args"] | dict(ns=max(0, min(
            (event["ts"] + event["dur"]) * 1e3, begin + past["wall_ns"]) -
            max(event["ts"] * 1e3, begin)))
        for event in json.loads(Path("trace.json").read_text())["traceEvents"]
        if event["ph"] == "X" and event["tid"] == past["pid"])
    past = shares(past["causes"])
    show(f"live {live.most_common(3)}\npast {past.most_common(3)}")
    for key in live | past:
        assert max(live[key], past[key]) <= 0.1 or \
            abs(live[key] - past[key]) <= 0.05, (key, live, past)
    return past.most_common(1)[0][0]


def test_trace_and_account_agree_on_an_fsync():
    with slow_ext4():
        shell("dmsetup reload slow --table '0 32768 delay /dev/ram0 0 0 "
              "/dev/ram0 0 150' && "
              "dmsetup resume --noudevsync --nolockfs slow")
        stack, culprit = agree_on("vfs_fsync_range", [
            "--", BUSYBOX, "dd", "if=/dev/zero", "of=disk/file", "count=8",
            "conv=fsync"])
    contains(stack, "jbd2_log_wait_commit")
    equal(culprit, "disk:dm-0")


def test_trace_and_account_agree_on_a_holder():
    play("reset")
    stack, culprit = agree_on("why_test:queue_up", script(
        f"(printf holder >/proc/self/comm; echo work 800 >{SCENES}) & "
        f"usleep 200000; echo queue >{SCENES}"))
    contains(stack, "queue_up")
    equal(culprit, "holder")


def test_slow_has_every_event_over_the_threshold():
    """More of them than the kernel keeps outliers."""
    CONTROL.write_text("defaults; reset; probe why_test:hold_asleep; "
                       "kind sleep on; kind call threshold 1us")
    with open(SCENES, "wb", buffering=0) as scenes:
        for _ in range(300):
            scenes.write(b"sleep 2")
    total = re.search(r"kind=call .* count=300 total_ns=(\d+)",
                      Path("/proc/latency/histograms").read_text())[1]
    CONTROL.write_text("kind call threshold 10s")
    play("sleep 50")
    found = account("--slow", "kind", "call")
    CONTROL.write_text("defaults")
    equal((found["count"], found["wall_ns"]), (300, int(total)))
    contains(found["causes"][0]["callsite"], "hold_asleep")
