# SPDX-License-Identifier: GPL-2.0
"""The tool against a real kernel. This runs in a guest: see run-guest."""
import csv
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from fixtures import MS, S, US, escape
from harness import (CODETAG, ROOT, Background, Skip, codetag, contains, equal,
                     eventually, exported, lacks, refused, run, table)

CONTROL = Path("/proc/latency/control")
INSTANCES = Path("/sys/kernel/tracing/instances")
OURS = ["module", "tool-test"]
LOAD = f"insmod {os.environ['MODULES']}/tool_test.ko"
# The module waits for 100 ms in jiffies, the first of which may be short.
NAP = 90 * MS

subprocess.run(LOAD, shell=True, check=True)


def play(scene):
    Path("/proc/tool_test").write_text(scene)


def playing(*scenes):
    return ["--", "sh", "-c",
            "; ".join(f"echo {scene} >/proc/tool_test" for scene in scenes)]


def start_with(rules=""):
    CONTROL.write_text(f"defaults; reset; {rules}")


def state_of(kind):
    return re.search(rf"^kind name={kind} .*state=(\w+)",
                     Path("/proc/latency/sites").read_text(), re.M)[1]


def needs_tracefs():
    if not INSTANCES.exists():
        raise Skip("this kernel has no tracefs")


def test_report_agrees_with_the_table_of_the_kernel():
    start_with()
    play("known")
    play("tree")
    ours = table(codetag("--ns", "-s", "callsite", "-C",
                         "count,total,min,mean,p50,p90,p99,p999,max", *OURS))
    equal([" ".join(line.values()) for line in ours],
          [" ".join(line.split()) for line in
           Path("/proc/latency/stats").read_text().splitlines()
           if "[tool_test]" in line])
    assert len(ours) >= 8


def test_report_of_a_command_resets_nothing():
    start_with()
    play("known")
    [line] = table(codetag("--ns", *OURS, *playing("known", "known")))
    equal((line["count"], line["total"]), ("200", str(8 * S + 198 * US)))
    assert re.search(r"^ *300 .*name:known",
                     Path("/proc/latency/stats").read_text(), re.M)


def test_report_for_a_duration_and_ctrl_c_restores_the_kind():
    start_with("kind sleep threshold 5s; kind sleep off")
    before = CONTROL.read_text()
    with Background(CODETAG, "-d", "1h", "-e", "sleep", "func", "nap") as tool:
        stack = Path(f"/proc/{tool.pid}/stack").read_text
        eventually(lambda: "sigtimedwait" in stack(), stack)
        equal(state_of("sleep"), "on")
        play("nap")
        lines = table(tool.stop(signal.SIGINT))
    equal(sorted((line["kind"], line["count"]) for line in lines),
          [("sleep", "1"), ("wait", "1")])
    equal((tool.returncode, state_of("sleep"), CONTROL.read_text()),
          (0, "off", before))


def test_kind_stays_on_for_a_second_watcher_and_goes_off_after_a_kill():
    start_with()
    with Background(CODETAG, "-d", "1h", "-e", "wakeup"):
        eventually(lambda: " on" in CONTROL.read_text(), str)
        contains(codetag("-d", "100ms", "-e", "wakeup"), "class:fair")
        equal(state_of("wakeup"), "on")
    eventually(lambda: state_of("wakeup") == "off", CONTROL.read_text)


def test_reload_within_an_interval():
    start_with()
    for _ in range(3):
        play("known")
    text = codetag(*OURS, "--", "sh", "-c",
                   f"rmmod tool_test; {LOAD}; echo known >/proc/tool_test")
    equal([line["count"] for line in table(text)], ["100"])
    contains(text, "reset or unloaded")


def test_control_actions_and_outliers():
    start_with()
    codetag("threshold", "1s", *OURS)
    codetag("split", "cpu", "name", "known")
    play("known")
    codetag("off", "name", "known")
    play("known")
    equal([line["count"] for line in table(codetag(*OURS))][:1], ["100"])
    contains(codetag("outliers", *OURS), "4.00s span", "name:known",
             f"(pid {os.getpid()})", "\n    vfs_write\n")
    codetag("reset", *OURS)
    lacks(Path("/proc/latency/stats").read_text(), "tool_test")
    codetag("on", "name", "known")
    play("known")
    contains(codetag("hist", *OURS), "worst 4.00s", "name:known part cpu:")


def test_control_errors_and_rules_without_a_site():
    start_with()
    refused(["threshold", "10"], "kernel refused", "'10'", "unit")
    refused(["on", "name", "x" * 5000], "4096 bytes")
    for action in ("off", "reset"):
        contains(run(action, "module", "absent").stderr, "no site matches")
    contains(CONTROL.read_text(), "module absent off")


def test_no_permission():
    start_with()
    for args, capability in ((["report"], "CAP_PERFMON"),
                             (["reset"], "CAP_SYS_ADMIN")):
        done = subprocess.run(["setpriv", "--bounding-set=-all", CODETAG,
                               *args], capture_output=True, text=True)
        equal((done.returncode, done.stderr.count("\n")), (2, 1))
        contains(done.stderr, "no permission", capability)


def test_pending_shows_a_hang_while_it_lasts():
    start_with()
    with Background(*playing("hang")[1:]) as hung:
        eventually(lambda: "func:hang" in
                   Path("/proc/latency/pending").read_text(), str)
        [line] = table(codetag("pending", *OURS))
        equal((line["pid"], line["kind"]), (str(hung.pid), "wait"))
        [age] = re.findall(r'oldest_seconds\{kind="wait"\} (\S+)',
                           codetag("export", "-f", "prometheus", *OURS))
        assert float(age) > 0
        play("release")
        hung.wait()


def test_reasons_by_process():
    start_with()
    text = codetag("reasons", "-P", "--", "sh", "-c",
                   "echo nap >/proc/tool_test; sleep 0.2")
    blocks = dict(re.findall(r"^Process \d+ (\S+)\n(.*?)(?=^[PO#])", text,
                             re.M | re.S))
    contains(blocks["sleep"], "Sleeping for a set time")
    assert re.search(r" uninterruptible sleep\n(.+\n)*.*Writing a file",
                     blocks["sh"]), text
    equal((state_of("sleep"), state_of("isleep")), ("off", "off"))


def flow_lines(text):
    """(depth, name, total, self, on CPU, off CPU) for each line."""
    return [(len(indent) // 2, name, *map(int, times.split()[1:5]))
            for times, indent, name in re.findall(
                r"^([ \d]*\d)  ( *)\w+ .*(?:func|name):(\w+)$", text, re.M)]


def test_flow_across_migration_recursion_and_early_returns():
    needs_tracefs()
    start_with()
    tree, summary = map(flow_lines, codetag(
        "flow", "--ns", *OURS, "--", "sh", "-c",
        "(echo tree >/proc/tool_test); true").split("Summary"))
    equal([line[:2] for line in tree],
          [(0, "outer"), (1, "spin"), (1, "nap"), (1, "migrate")] +
          [(2, "arrived")] * os.cpu_count() +
          [(1, "scope"), (1, "scope"), (2, "finished")] +
          [(depth, "recurse") for depth in range(1, 51)])
    outer, spin, nap = (line[2:] for line in tree[:3])
    equal(outer[0] - outer[1], sum(line[2] for line in tree if line[0] == 1))
    assert spin[0] >= 20 * MS and spin[2] > 0
    assert nap[0] >= NAP and nap[3] > nap[2] and outer[3] >= nap[3]
    equal([line[2] for line in summary if line[1] == "recurse"],
          [tree[-50][2]])
    equal(list(INSTANCES.iterdir()), [])


def test_flow_with_sleeps_as_a_chrome_trace():
    needs_tracefs()
    start_with()
    text = run("flow", "-f", "json", "-e", "sleep", *OURS, *playing("nap"))
    wait, sleep = [event for event in json.loads(text.stdout)["traceEvents"]
                   if event["ph"] == "X"]
    equal((wait["name"], sleep["cat"]), ("nap", "sleep"))
    assert wait["ts"] <= sleep["ts"] and wait["dur"] >= sleep["dur"] > 0
    equal(state_of("sleep"), "off")


def test_flow_reports_lost_events():
    needs_tracefs()
    start_with()
    text = codetag("flow", "--summary", "--buffer=8", "name", "flood",
                   *playing("flood"))
    [lost] = re.findall(r"# Lost (\d+) trace events", text)
    kept = sum(map(int, re.findall(r"^ +(\d+) .*name:flood", text, re.M)))
    assert 0 < kept < 20000 <= kept + int(lost), text


def test_flow_leaves_nothing_behind_when_told_to_end():
    needs_tracefs()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        with Background(CODETAG, "flow", "-d", "1h") as tool:
            eventually((INSTANCES / f"codetag-{tool.pid}").exists, str)
            tool.stop(number)
        equal(list(INSTANCES.iterdir()), [])


def test_recording_survives_a_kill():
    start_with()
    path = Path("codetag.rec")
    with Background(CODETAG, "record", "-I", "100ms", *OURS):
        eventually(lambda: path.exists() and "end " in path.read_text(), str)
        play("known")
        eventually(lambda: path.read_text().count("count=100 ") > 1, str)
    cut = not re.search(r"crc32=\w{8}\n$", path.read_text())
    [entry] = json.loads(run("export", "-i", path, status=3 * cut)
                         .stdout)["rows"]
    equal((entry["count"], entry["max_ns"]), (100, 4 * S))


def test_hostile_task_names():
    start_with("name known split task")
    names = [b'a b\n"<c>', b"other", b"", b"=1+1", b"\x1b[2J"]
    for name in names:
        if not os.fork():
            with open("/proc/self/comm", "wb", buffering=0) as comm:
                comm.write(name + b"\0")
            play("known")
            os._exit(0)
        os.wait()
    [entry] = exported(*OURS)["rows"]
    equal([part["comm"].encode() for part in entry["parts"]], names)
    equal([line["callsite"].split("comm:")[1]
           for line in table(codetag(*OURS))[1:]], list(map(escape, names)))
    equal([line["comm"] for line in csv.DictReader(
        codetag("export", "-f", "csv", *OURS).splitlines())][1:],
        ['a b\\012"<c>', "other", "", "'=1+1", "\\033[2J"])


def test_vmlinux_gives_file_and_line():
    vmlinux = ROOT / "build/obj" / os.environ["TARGET"] / "vmlinux"
    if not vmlinux.exists() or "\nCONFIG_DEBUG_INFO=y" not in \
            vmlinux.with_name(".config").read_text():
        raise Skip("this kernel's debug information is not at hand")
    start_with()
    [line] = table(codetag("-e", "timer", "-k", vmlinux, "func",
                           "hrtimer_wakeup", "--", "sleep", "0.05"))
    number = re.fullmatch(r"kernel/time/hrtimer.c:(\d+) hrtimer_wakeup",
                          line["callsite"])[1]
    source = vmlinux.with_name("source") / "kernel/time/hrtimer.c"
    contains("".join(source.read_text().splitlines()[int(number) - 2:][:2]),
             "hrtimer_wakeup(")
