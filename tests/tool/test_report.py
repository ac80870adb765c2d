# SPDX-License-Identifier: GPL-2.0
"""report, hist, pending, outliers, selectors and --vmlinux."""
import math
import os
import random
import re
import statistics
import subprocess
from fractions import Fraction
from pathlib import Path

from fixtures import (MS, S, US, busy_machine, hostile_machine, outlier, proc,
                      recording, row, snapshot, split_row)
from harness import codetag, contains, equal, lacks, near, refused, table


def report(files, *args):
    return table(codetag("report", proc(files), *args))


def kinds(*args):
    return sorted(line["kind"] for line in report(busy_machine(), *args))


def test_is_the_default_and_uses_human_units():
    files = snapshot(row(1, [268] * 20), row(2, [3 * S, 1500 * MS]))
    slow, fast = table(codetag(proc(files)))
    equal(fast, dict(
        count="20", rate="2.00/s", interval="500ms", total="5.36us",
        share="0.0%", mean="268ns", stddev="0ns", p50="268ns", p99="268ns",
        max="268ns", kind="span", callsite="fs/foo.c:10 func:f1"))
    equal([slow[key] for key in ("total", "share", "mean", "rate")],
          ["4.50s", "100.0%", "2.25s", "0.20/s"])


def test_units_round_up_into_the_next_unit():
    texts = {0: "0ns", 999: "999ns", 999_499: "999us", 999_500: "1.00ms",
             9_995: "10.0us", 30 * 86400 * S: "30.0d", 2**64 - 1: "213504d"}
    files = snapshot(*(row(id_, [ns]) for id_, ns in enumerate(texts, 1)))
    equal([line["max"] for line in report(files, "-s", "callsite")],
          list(texts.values()))


def test_percentiles_and_stddev_match_the_sorted_events():
    rng = random.Random(5)
    shapes = [lambda: rng.randrange(10**6), lambda: rng.lognormvariate(12, 2),
              lambda: rng.choice([US, S]) * rng.uniform(1, 2),
              lambda: 100 * rng.paretovariate(0.7)]
    samples = [sorted(int(shape()) for _ in range(3000)) for shape in shapes]
    ranks = ["0", "1", "33.3", "50", "75", "99", "99.9", "99.99", "100"]
    files = snapshot(*(row(id_, events) for id_, events
                       in enumerate(samples, 1)))
    lines = report(files, "--ns", "-s", "callsite", "-p", ",".join(ranks))
    equal(len(lines), len(samples))
    for line, events in zip(lines, samples):
        near(int(line["stddev"]), statistics.pstdev(events), 0.02)
        for rank in ranks:
            index = max(math.ceil(Fraction(rank) * len(events) / 100), 1) - 1
            near(int(line["p" + rank]), events[index], 0.02)


def test_one_slow_event_is_p999_and_not_p99():
    [line] = report(snapshot(row(1, [US] * 99 + [4 * S])), "--ns", "-C",
                    "p99,p999,max")
    near(int(line["p99"]), US, 0.02)
    equal([line["p999"], line["max"]], [str(4 * S)] * 2)


def test_first_and_last_rank_are_exact():
    [line] = report(snapshot(row(1, [10**6 + 1, 10**7 + 1])), "--ns")
    equal([line["p50"], line["p99"]], ["1000001", "10000001"])


def test_sorts_by_every_column():
    rng = random.Random(1)
    files = snapshot(*(row(id_, [rng.randrange(S) for _ in range(3 * id_)])
                       for id_ in range(1, 13)))
    for column in "count rate interval total share min mean stddev p75 " \
                  "max".split():
        values = [float(line[column].rstrip("%/s"))
                  for line in report(files, "--ns", "--sort", column)]
        equal(values, sorted(values, reverse=True))
        assert len(set(values)) > 6
    equal([line["callsite"].split()[0]
           for line in report(files, "-s", "callsite", "-r", "-n", "3")],
          ["fs/foo.c:120", "fs/foo.c:110", "fs/foo.c:100"])
    equal([line["kind"] for line in report(busy_machine(), "-s", "kind",
                                           "--parts", "0")],
          ["sleep", "span", "wait", "wakeup"])


def test_top_n_says_what_it_left_out():
    contains(codetag(proc(busy_machine()), "-n", "2"), "first 2 of 4 rows")


def test_idle_waits_are_hidden_and_it_says_so():
    option = proc(busy_machine())
    contains(codetag(option), "Idle waits (iwait, isleep) are hidden: 1.")
    lacks(codetag(option), "pipe.c")
    for args in (["--all"], ["file", "*"], ["--", "true"]):
        lacks(codetag(option, *args), "hidden")
    contains(codetag(option, "--all"), "pipe.c")


def test_parts_follow_their_row():
    files = snapshot(split_row(1, [(f"cpu:{cpu}", [MS] * (cpu + 1))
                                   for cpu in range(12)]))
    equal([(line["count"], line["callsite"])
           for line in report(files, "--parts", "2")],
          [("78", "fs/foo.c:10 func:f1"), ("12", "cpu:11"), ("11", "cpu:10")])
    contains(codetag(proc(files)), "first 10 of 12 parts")


def test_shows_what_was_lost_or_filtered():
    files = snapshot(
        row(1, [MS], filter="pid:5", count=4, unbucketed=3),
        row(2, [MS], total_ns=2**64 - 1, saturated=1), state="disabled",
        filtered=7, lost_rows=3, lost_in_a_new_way=2)
    text = codetag(proc(files))
    contains(text, "filter:pid:5 unbucketed:3", "saturated:1", "switch is off",
             "left out 7 events", "Lost: rows 3, in_a_new_way 2.")
    lacks(text, "negative")


def test_selectors():
    equal(kinds("file", "filemap.c"), ["wait"])
    equal(kinds("FILE", "fs/*"), ["iwait", "span"])
    equal(kinds("line", "20-30"), ["iwait", "wait"])
    equal(kinds("line", "20", "kind", "*wait"), ["wait"])
    equal(kinds("module", "foo-mod"), ["span"])
    equal(kinds("name", "*"), ["span"])
    equal(kinds("name", "m\\151ss", "func", "f[12]"), ["span"])
    equal(kinds("func", "class*"), [])
    contains(codetag(proc(busy_machine()), "kind", "timer"), "off by default")


def test_selectors_reach_the_symbols_in_stacks():
    for words in (["func", "filemap_read"], ["module", "xfs"],
                  ["func", "xfs_read"]):
        equal(kinds("--parts=0", *words), ["sleep"])
    files = snapshot(row(1, [MS], kind="irqsoff", site="foo.isra.0+0x1c"))
    equal(len(report(files, "func", "foo")), 1)
    equal(len(report(files, "func", "fo")), 0)


def test_fields_from_a_later_minor_version_are_ignored():
    files = snapshot(row(1, [MS], novel="x=y"), "novel_record a=1",
                     row(2, [S], kind="novel", site="somewhere"),
                     pending=["5 1 sh wait a.c:1 func:f novel:1"])
    files["histograms"] = files["histograms"].replace("1.0", "1.7")
    equal([line["total"] for line in report(files)], ["1.00s", "1.00ms"])
    contains(codetag("pending", proc(files)), "a.c:1 func:f\n")


def test_order_of_fields_means_nothing():
    type_, *fields = row(1, [MS, S]).split()
    equal(report(snapshot("\t".join([type_, *reversed(fields)]))),
          report(snapshot(row(1, [MS, S]))))


def test_hist_draws_octaves_and_the_worst_event():
    option = proc(snapshot(row(1, [1100] * 1000 + [1200, 5000])))
    text = codetag("hist", option, env=os.environ | dict(TZ="UTC"))
    equal(re.findall(r"(\S+) \.\. (\S+) +(\d+) +\S+ \|(#*)", text),
          [("1.02us", "2.05us", "1001", "#" * 36),
           ("2.05us", "4.10us", "0", ""), ("4.10us", "8.19us", "1", "#")])
    contains(text, "worst 5.00us at 2027-01-15 08:00:05.000 UTC on CPU 1, "
             "fio (pid 731)")
    equal(re.findall(r" (\d+) +\S+ \|", codetag("hist", option, "--fine")),
          ["1000", "1", "1"])


def test_report_points_to_a_hang():
    option = proc(snapshot(pending=[
        "600000000000 731 fio wait fs/foo.c:120 [foo] func:foo_drain",
        "2000000000 732 dd sleep f", "5000 733 cat wait a.c:1 func:f",
        "900000000000 88 sh iwait fs/pipe.c:391 func:pipe_read"]))
    for name in ("report", "hist"):
        contains(codetag(name, option), "STUCK: fio (pid 731)", "2 such waits",
                 "fs/foo.c:120 [foo] func:foo_drain", "see codetag pending")
    lacks(codetag(option, "file", "a.c"), "STUCK")
    contains(codetag(proc(snapshot(pending=["- 802 sync sleep f"]))),
             "sync (pid 802) has been waiting for an unknown time")
    Path("proc/pending").unlink()
    contains(codetag(option), "No events")


def test_pending():
    option = proc(busy_machine())
    equal([(line["age"], line["task"], line["callsite"])
           for line in table(codetag("pending", option))],
          [("12.0s", "fio", "fs/foo.c:120 [foo] func:foo_drain"),
           ("-", "sync", "__mutex_lock;foo_flush[foo];ksys_sync")])
    equal(len(table(codetag("pending", option, "-a"))), 3)
    equal([line["pid"] for line
           in table(codetag("pending", option, "func", "ksys_*"))], ["802"])


def test_outliers():
    option = proc(snapshot(lost_outliers_overwritten=4, outliers=[
        outlier(5), outlier(6, kind="wakeup", site="class:rt", file=None,
                            func=None, stack="?", holder_pid=9,
                            holder_comm="hog", holder_stack="spin;main")]))
    contains(codetag("outliers", option), "12.0ms span fs/foo.c:10 func:f1",
             "fio (pid 731), prio 120\n    f1\n    submit_bio\n",
             "held by hog (pid 9)\n    spin\n", "no longer holds")
    equal(re.findall(r"#(\d+) began",
                     codetag("outliers", option, "module", "xfs")), ["5"])


def test_outliers_of_a_recording_appear_once_and_across_boots():
    path = recording([snapshot(outliers=[outlier(1)]),
                      snapshot(outliers=[outlier(1), outlier(2)]),
                      snapshot(outliers=[outlier(1)], boot="b-2")])
    equal(re.findall(r"#(\d+) began", codetag("outliers", "-i", path)),
          ["1", "2", "1"])


def test_names_reach_the_terminal_as_plain_ascii():
    option = proc(hostile_machine())
    for args in (["report", "--parts=99"], ["hist", "-n0"], ["pending"],
                 ["outliers"], ["reasons", "-P"], ["export", "-f", "folded"]):
        text = codetag(*args, option)
        contains(text, 'a\\040b\\012"<c>', "\\033]0")
        assert re.fullmatch(r"[ -~\n]*", text), text


def build_vmlinux(compiler):
    """Returns the offset at which the inlined call in foo() returns."""
    Path("init").mkdir(exist_ok=True)
    Path("init/lock.h").write_text(
        "void raw_lock(void);\n"
        "static inline __attribute__((always_inline)) void lock(void)\n"
        "{ raw_lock(); }\n")
    Path("init/main.c").write_text(
        '#include "lock.h"\nint n;\nvoid start_kernel(void) { n = 1; }\n'
        "void foo(void)\n{\n\tn++;\n\tlock();\n\tn--;\n}\n")
    Path("init/lib.c").write_text(
        '#include <stdio.h>\nvoid foo(void);\nvoid raw_lock(void) {'
        'printf("%td", (char *)__builtin_return_address(0) - (char *)foo);}\n'
        "int main(void) { foo(); }\n")
    subprocess.run([compiler, "-g", "-O1", "-o", "vmlinux",
                    Path("init/main.c").resolve(), "init/lib.c"], check=True)
    return int(subprocess.check_output("./vmlinux"))


def test_vmlinux_gives_the_line_that_called_the_inlined_lock():
    for compiler in ("gcc", "clang"):
        site = f"foo+{build_vmlinux(compiler):#x}"
        files = snapshot(
            row(1, [S], kind="irqsoff", site=site),
            row(2, [MS], kind="irqsoff", site=site, module="m"),
            row(3, [US], kind="irqsoff", site="foo+0x9999"),
            row(4, [9], kind="timer", site="start_kernel"),
            outliers=[outlier(1, kind="irqsoff", end=site)])
        equal([line["callsite"] for line in report(files, "-k", "vmlinux")],
              [f"init/main.c:7 {site}", f"{site} [m]", "foo+0x9999",
               "init/main.c:3 start_kernel"])
        equal(len(report(files, "-k", "vmlinux", "line", "7")), 1)
        contains(codetag("outliers", proc(files), "-k", "vmlinux"),
                 "ended at init/main.c:7")
    refused([proc(files), "-k", "init/main.c"], "CONFIG_DEBUG_INFO")
