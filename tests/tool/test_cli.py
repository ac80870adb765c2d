# SPDX-License-Identifier: GPL-2.0
"""The command line, bad input, control actions, and what gets installed."""
import os
import re
import subprocess
from pathlib import Path

from fixtures import MS, busy_machine, proc, row, snapshot
from harness import CODETAG, ROOT, codetag, contains, equal, refused, run

SOURCES = ROOT / "tools/codetag"


def subcommands():
    return re.findall(r"^  (\w+) ", codetag("--help"), re.M)


def test_help_groups_the_subcommands_and_begins_with_the_usual_few():
    groups = [text.splitlines() for text in codetag("--help").split("\n\n")
              if "\n  " in text]
    assert all("?" in group[0] for group in groups), groups
    equal([line.split()[0] for line in groups[0][1:]],
          ["why", "top", "report"])
    equal(len(set(subcommands())), sum(len(group) - 1 for group in groups))


def test_bad_arguments_get_one_line():
    for line, word in [
            ("reprot", "neither a subcommand"), ("--bogus", "--bogus"),
            ("report top", "not a selector"), ("-n", "needs a value"),
            ("-n -1", "whole number"), ("-d 10", "unit"), ("-d 0s", "above 0"),
            ("-d 99999999999999d", "--duration"), ("kind", "needs a value"),
            ("kind nap", "no kind matches"), ("line 9-3", "N-M"),
            ("func a func b", "twice"), ("-s speed", "not a column"),
            ("-p 101", "0 to 100"), ("-i x -d 1s", "together"),
            ("-d 1s -- true", "leave one out"), ("--", "COMMAND is missing"),
            ("pending -- true", "no COMMAND"), ("-e sleep", "-d TIME"),
            ("--last", "recordings"), ("diff a", "A B"), ("flow", "COMMAND"),
            ("export -f xml", "not a format"), ("top", "needs a terminal"),
            ("export -f prometheus -l pod", "not a label"),
            ("disable kind wait", "no selector"), ("threshold", "TIME|off"),
            ("record -o - -- true", "would mix"), ("\x1b[2J", "'?[2J'")]:
        args = line.split()
        if args[0] == "top":
            args.append(proc(snapshot()))
        equal(refused(args, word).stdout, "")


def test_kernel_without_the_feature():
    for name in ("report", "top", "pending", "record", "on"):
        refused([name, "--proc=latency"], "CONFIG_CODETAG_TIME_STATS=y",
                "modprobe latency_stats", "codetag-dkms", "mokutil --import",
                "linux-headers-" + os.uname().release)
    equal(os.listdir(), [])


def test_latencytop_file():
    text = "Latency Top version : v0.1\n70 59433 4897 do_select\n"
    Path("latency_stats").write_text(text)
    refused(["--proc=latency"], "LATENCYTOP", "CONFIG_CODETAG_TIME_STATS=y")
    refused([proc(dict(histograms=text))], "LATENCYTOP")


def test_no_permission():
    option = proc(busy_machine())
    Path("proc/histograms").chmod(0)
    Path("proc/control").chmod(0o444)
    unprivileged = [] if os.geteuid() else \
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    for name, capability in (("report", "CAP_PERFMON"),
                             ("off", "CAP_SYS_ADMIN")):
        done = subprocess.run([*unprivileged, CODETAG, name, option],
                              capture_output=True, text=True)
        equal((done.returncode, done.stderr.count("\n")), (2, 1))
        contains(done.stderr, "no permission", capability)


def test_newer_format():
    refused([proc(dict(histograms="latency_histograms - version: 2.0\n"))],
            "2.0 is newer", "update codetag")


def test_bad_lines_are_named():
    for line, word in [
            (row(1, [MS], count="1e3"), "bad value of count"),
            (row(1, [MS], total_ns=2**64), "bad value of total_ns"),
            (row(1, [MS], buckets="100-200:1"), "bad value of buckets"),
            (row(1, [MS], buckets="7-7:1,5-5:1"), "bad value of buckets"),
            (row(1, [MS], buckets=None), "buckets is missing"),
            (row(1, [MS], min_ns=2 * MS), "above max_ns"),
            (row(1, [MS], name="\x1b[2J"), "not printable"),
            (row(1, [MS]).replace("row", "part"), "before any row")]:
        refused([proc(snapshot(line))], "proc/histograms:3:", word)
    refused([proc(dict(histograms=""))], "version line")


def test_actions_are_written_as_one_command():
    option = proc(snapshot(sites=["site id=1 kind=span file=a.c line=1"]))
    for args in (["threshold", "module", "xfs", "10ms", "kind", "wait"],
                 ["split", "cgroup", "2"], ["off", "name", "a b;reset#\n"],
                 ["filter", "cpu", "0-3,8"], ["reset", "file", "a.c"],
                 ["disable"]):
        codetag(*args, option)
    equal(Path("proc/control").read_text().splitlines(), [
        "module xfs kind wait threshold 10ms", "split cgroup 2",
        "name a\\040b\\073reset\\043\\012 off", "filter cpu 0-3,8",
        "file a.c reset", "disable"])
    contains(run("reset", "file", "b.c", option).stderr, "no site matches")


def test_man_page_and_guide_cover_every_subcommand_and_option():
    page = subprocess.run(
        ["man", "--warnings", "-l", SOURCES / "codetag.1"], text=True,
        capture_output=True, env=os.environ | dict(MANWIDTH="200", LC_ALL="C"))
    equal(page.stderr, "")
    guide = (ROOT / "Documentation/tool.rst").read_text()
    assert len(subcommands()) >= 16
    for name in subcommands():
        text = codetag(name, "--help")
        assert max(map(len, text.splitlines())) <= 80, text
        assert re.search(rf"^ +(\w+, )*{name}\b", page.stdout, re.M), name
        contains(guide, f"``{name}")
        contains(page.stdout, *re.findall(r"--[a-z-]+", text))


def complete(*words):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); ' \
        'COMP_CWORD=$(($# - 1)); _codetag; printf "%s\\n" "${COMPREPLY[@]}"'
    return subprocess.check_output(
        ["bash", "-c", script, "-", SOURCES / "codetag.bash", CODETAG, *words],
        text=True).split()


def test_bash_completion():
    Path("a.rec").touch()
    equal(complete("re"), ["report", "reasons", "record", "reset"])
    equal(complete("diff", "--fa"), ["--fail-over"])
    equal(complete("--perc"), ["--percentile"])
    equal(complete("hist", "kind", "i"),
          ["iwait", "isleep", "irqsoff", "io"])
    equal(complete("export", "--format", "p"), ["prometheus"])
    equal(complete("export", "--format", "=", "c"), ["csv"])
    equal(complete("split", "c"), ["cpu", "comm", "cgroup"])
    equal(complete("top", "mo"), ["module"])
    equal(complete("-i", "a"), ["a.rec"])


def test_install_and_uninstall():
    make = ["make", "-s", "-C", SOURCES, f"O={Path(CODETAG).parent}",
            "PREFIX=/usr", f"DESTDIR={Path.cwd()}"]

    def files():
        return sorted(str(path) for path in Path().rglob("*")
                      if path.is_file())

    subprocess.run(make + ["install"], check=True, capture_output=True)
    equal(files(), ["usr/bin/codetag",
                    "usr/share/bash-completion/completions/codetag",
                    "usr/share/man/man1/codetag.1"])
    contains(subprocess.check_output(["usr/bin/codetag", "--version"],
                                     text=True), "codetag 1.")
    subprocess.run(make + ["uninstall"], check=True, capture_output=True)
    equal(files(), [])
