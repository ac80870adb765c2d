# SPDX-License-Identifier: GPL-2.0
"""Holds the functions in reasons.trans against kernel sources.

Usage: reason_names.py TREE...   prints each fault, and fails if there is one.
"""
import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT

TABLE = ROOT / "tools/codetag/data/reasons.trans"
SERIES = ("6.1", "6.12", "7")
# Reading all of a tree would take ten times as long.
PLACES = """block fs io_uring ipc kernel mm virt net/9p net/core net/ipv4
    net/sunrpc net/unix net/socket.c drivers/base drivers/char/random.c
    drivers/dma-buf drivers/gpu/drm/drm_atomic_helper.c drivers/tty/n_tty.c
    drivers/tty/tty_ioctl.c drivers/scsi/scsi_error.c drivers/usb/core"""


def entries():
    """(prefix, function, the series that have it) for each line."""
    series = SERIES
    for line in TABLE.read_text().splitlines():
        if only := re.fullmatch(r"# Only in (.*):", line):
            series = only[1].split(" and ")
        elif entry := re.match(r"\d+\s+(?:(\w+):)?(\S+)", line):
            if entry[1] not in ("type", "class", "kind", "held", "op"):
                yield entry[1], entry[2], series
        else:
            series = SERIES


def version_of(tree):
    return ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)",
                               (tree / "Makefile").read_text(), re.M))


def definitions(tree):
    """For each function, what stands before its name in its definitions."""
    text = subprocess.run(
        ["grep", "-rhE", "--include=*.[ch]", r"^[a-zA-Z_].*[^;]$",
         *PLACES.split()], cwd=tree, env={"LC_ALL": "C"}, check=True,
        stdout=subprocess.PIPE, encoding="latin-1").stdout
    text = re.sub(r"SYSCALL_DEFINE\d\(", "long sys_", text)
    found, before = {}, ""
    for line in text.splitlines():
        if match := re.match(r"(.*?)\b(sys_\w+|\w+(?=\())", line):
            found.setdefault(match[2], []).append(before + " " + match[1])
        before = "" if match else line
    return found


def fault(prefix, heads, expected):
    """A __sched function is in no stack, and shows only as a via."""
    heads = [head for head in heads if "__always_inline" not in head]
    if not expected:
        return heads and "is there, against the line that heads its paragraph"
    if not heads:
        return "is missing, or always inline"
    return prefix in ("idle", "takes") and \
        all("__sched" in head for head in heads) and "is never in a stack"


def faults(tree):
    found, series = definitions(tree), re.sub(r"^7\..*", "7", version_of(tree))
    return [f"{series}: {function} {why}"
            for prefix, function, has in entries()
            if (why := fault(prefix, found.get(function, []), series in has))]


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    sys.exit("\n".join(line for tree in sys.argv[1:]
                       for line in faults(Path(tree))) or 0)
