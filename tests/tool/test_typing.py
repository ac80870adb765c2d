# SPDX-License-Identifier: GPL-2.0
"""Selectors, durations and sizes, as people type and paste them."""
from fixtures import MS, proc, row, snapshot
from harness import codetag, equal, exported, refused

# guest_hold.py holds the kernel to these two tables as well.
SPELLINGS = {
    "func 'kernel_*'": "func kernel_*",
    'func "kernel_*"': "func kernel_*",
    "func kernel_read()": "func kernel_read",
    "func \u00a0kernel_read\u200b": "func kernel_read",
    "module ext4.ko": "module ext4",
    "module 'ext4.ko.xz'": "module ext4",
    "module ext*.ko.zst": "module ext*",
    "file ./fs/a.c": "file fs/a.c",
    "file a.c:12": "file a.c line 12",
    "file a.c:10-20": "file a.c line 10-20",
    "file a[,.]c": "file a[,.]c",
    "name 'it, too'": r"name it,\040too",
    "kind 'span'": "kind span",
}
REFUSED = {
    "module ext4,xfs": "not a list",
    "module {ext4,xfs}": "not a list",
    "func read|write": "not a list",
    "file *.{c,h}": "not a list",
    "func \u2018kernel_*\u2019": "plain quotes",
    "name \u201cmiss\u201d": "plain quotes",
    "func `kernel_read`": "plain quotes",
    "func 'kernel_*": "closing quote",
    "func kernel_*'": "a function's name",
    "func ^kernel_": "a function's name",
    "func kernel_read+0x1c": "no module or offset",
    "func ext4:ext4_sync_file": "no module or offset",
    "func kernel_[rw": "a function's name",
    "func f[[:digit:]]": "not a named class",
    "func ''": "not empty",
    "module fs/ext4/ext4.ko": "lsmod",
    "module dm\u2013crypt": "lsmod",
    "module [ext4]": "without the brackets",
    "file fs/": "add *",
    "file a.c:read": ":LINE",
}


def test_selectors_work_or_are_refused():
    option = proc(snapshot(
        row(1, [MS], file="fs/a.c", line=12, func="kernel_read", kind="span",
            module="ext4", name=r"it,\040too"),
        row(2, [MS, MS], file="fs/b.c", line=12, func="other", kind="wait")))
    for typed in SPELLINGS:
        rows = exported(option, *typed.split(" ", 1))["rows"]
        equal((typed, [each["count"] for each in rows]), (typed, [1]))
    for typed, reason in REFUSED.items():
        for command in "report", "off":
            refused([command, option, *typed.split(" ", 1)], reason)
    refused([option, "file", "a.c:12", "line", "3"], "'line' is given twice")


def test_durations_and_sizes():
    option = proc(snapshot())
    for words in (["1 ms"], ["1", "ms"], ["1\u00a0ms"], ["500\u00b5s"],
                  ["500", "\u03bcs"], ["0.001sec"], ["0.00001min"]):
        codetag("export", option, "-d", *words)
    for text in "1", "ms", "1 000 ms", "1,5s", "1M":
        refused([option, "-d", text], "bad --duration")
    for size in "1G", "1 GB", "500MiB":
        codetag("record", option, "-c1", "--dir", size, "--max-size", size)
    refused(["record", "--dir", "log", "--max-size", "1iB"], "bad --max-size")
