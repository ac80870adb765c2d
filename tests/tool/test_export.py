# SPDX-License-Identifier: GPL-2.0
"""export as JSON, CSV and folded stacks."""
import csv
import os
import re
from pathlib import Path

from fixtures import (HOSTILE_NAMES, MS, S, busy_machine, hostile_machine,
                      proc, row, snapshot)
from harness import codetag, contains, equal, exported, refused, table


def csv_rows(files, *args):
    text = codetag("export", "-f", "csv", proc(files), *args)
    return list(csv.DictReader(text.splitlines()))


def test_json_holds_everything_exactly():
    result = exported(proc(busy_machine()), "-p", "75")
    equal([entry["kind"] for entry in result["rows"]],
          ["iwait", "sleep", "wait", "span", "wakeup"])
    equal(result["rows"][2], dict(
        id=2, kind="wait", file="mm/filemap.c", line=20, func="f2",
        window_ns=11 * S, count=2, total_ns=16 * MS, stddev_ns=0,
        **{name + "_ns": 8 * MS for name
           in "min mean p50 p75 p90 p99 p999 max".split()},
        unbucketed=0, saturated=False, buckets=[[7995392, 8126463, 2]],
        worst=dict(duration_ns=8 * MS, time_ns=5 * S, cpu=1, pid=731,
                   comm="fio"), parts=[]))
    equal([wait.get("age_ns") for wait in result["pending"]],
          [12000431877, None, 80100000000])
    [entry] = exported(proc(snapshot(row(1, [2**64 - 2]))))["rows"]
    equal(entry["total_ns"], 2**64 - 2)


def test_a_new_row_or_part_counts_over_the_period_of_the_table():
    def windows(*rows, **status):
        files = snapshot(
            row(1, [S], [("comm:dd", [S], dict(since_ns=99 * S))],
                kind="sleep", site="msleep", since_ns=99 * S),
            *rows, now=100 * S, **status)
        result = exported(proc(files))
        seconds = [entry["window_ns"] // S for top in result["rows"]
                   for entry in (top, *top["parts"])]
        equal([int(line["window_ns"]) // S for line in csv_rows(files)],
              seconds)
        text = codetag("report", "--proc=proc", "--columns=interval", "--ns",
                       env=dict(TZ="UTC"))
        equal(int(table(text)[0]["interval"]), seconds[0] * S)
        return seconds, re.search("# Since (.*), up to", text)[1]

    busy = row(2, [MS] * 50, kind="wait", site="f+0x1", since_ns=60 * S)
    span = row(3, [MS], [("cpu:0", [MS], dict(since_ns=95 * S))],
               since_ns=90 * S)
    equal(windows(build="module"), ([100] * 2, "boot or reset"))
    equal(windows(busy, span, build="builtin"), ([100] * 5, "boot or reset"))
    seconds, since = windows(busy, span, build="module")
    equal(seconds, [40] * 5)
    contains(since, "2027-01-15 08:01:00")
    seconds, since = windows(busy, span, build="builtin", resets=2)
    equal(seconds, [40, 40, 40, 10, 10])
    contains(since, "08:01:00", "or a later reset")

    dated = dict(build="module", since_ns_wait=30 * S, since_ns_novel=S)
    seconds, since = windows(since_ns_sleep=30 * S, **dated)
    equal(seconds, [70] * 2)
    contains(since, "2027-01-15 08:00:30")
    equal(windows(busy, span, resets=2, since_ns_sleep=80 * S, **dated)[0],
          [20, 20, 70, 10, 10])


def test_a_held_up_sleep_is_told_from_an_idle_one():
    files = snapshot(row(1, [S], kind="isleep", site="futex_wait"),
                     row(2, [MS], kind="isleep", site="futex_wait",
                         held="mutex"))
    equal([(entry.get("idle"), entry.get("held"))
           for entry in exported(proc(files))["rows"]],
          [(True, None), (None, "mutex")])


def test_json_gives_names_back():
    text = codetag("export", proc(hostile_machine()))
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f<\u202e]", text)
    expected = [name.decode(errors="replace") for name in HOSTILE_NAMES]
    expected[6] = "\\377\\302\\23331m"
    expected[13] = "\\342\\200\\256abc"
    *spans, sleep = exported("--proc=proc")["rows"]
    equal([entry["name"] for entry in spans], expected)
    equal([part["comm"] for part in sleep["parts"]], expected)


def test_csv_has_rows_and_parts():
    equal([(line["kind"], line["part"], line["comm"], line["total_ns"])
           for line in csv_rows(busy_machine(), "kind", "[sw]???*")],
          [("sleep", "", "", "41000000"), ("sleep", "task:7", "dd",
                                           "40000000"),
           ("sleep", "other", "", "1000000"), ("wait", "", "", "16000000"),
           ("span", "", "", "3030000"), ("wakeup", "", "", "250000")])


def test_csv_holds_no_formula_and_no_control_character():
    lines = csv_rows(hostile_machine())
    equal(len(lines), 2 * len(HOSTILE_NAMES) + 1)
    for cell in (cell for line in lines for cell in line.values()):
        assert not re.search(r"^\s*[-=+@]|[\0-\x1f\x7f-\x9f]", cell), cell
    equal([lines[i]["name"] for i in (0, 3, 7)],
          ['a b\\012"<c>', "'=cmd|'x'!A1", "caf\u00e9;\\1"])


def test_folded_stacks_run_from_the_outside_in():
    files = snapshot(row(1, [S], kind="sleep", site="inner;mid[xfs];outer"),
                     row(2, [MS], name="a;b"))
    equal(codetag("export", "-f", "folded", proc(files)),
          "sleep;outer;mid[xfs];inner 1000000000\n"
          "span;fs/foo.c:20 func:f2 name:a\\073b 1000000\n")


def test_output_is_replaced_whole_or_not_at_all():
    Path("out").mkdir()
    Path("out/x").write_text("old")
    with open("out/x") as reader:
        refused(["export", "--proc=absent", "-o", "out/x"], "absent")
        equal(Path("out/x").read_text(), "old")
        codetag("export", proc(busy_machine()), "-o", "out/x")
        equal(reader.read(), "old")
    equal(Path("out/x").read_text(), codetag("export", "--proc=proc"))
    equal(os.listdir("out"), ["x"])
    codetag("export", "--proc=proc", "-o", "out/y", umask=0o022)
    equal(Path("out/y").stat().st_mode & 0o777, 0o644)
    refused(["export", "--proc=proc", "-o", "absent/x"], "cannot write")
