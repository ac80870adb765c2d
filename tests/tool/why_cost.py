#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Prints how much why slows a command, and its memory at 10 times the events.

Usage: scripts/vm --target TARGET --icount -- tests/tool/why_cost.py [LOAD...]
There a nanosecond is an instruction, and the tool shares the command's CPU.
"""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

LOADS = {
    "computing": "i=0; while ((i++ < {} * 4000)); do :; done",
    "programs":
        "for ((i = 0; i < {} * 10; i++)); do /dev/vm/busybox/true; done",
    "ping-pong": "coproc cat; for ((i = 0; i < {} * 1000; i++)); do "
                 "echo >&${{COPROC[1]}}; read -u ${{COPROC[0]}}; done",
}
WHY = ["codetag", "why", "-f", "json", "-o", "why.json", "--"]
# The command reads the tool's peak memory, and its own time and switches.
MEASURED = """
grep ctxt /proc/stat; echo time $EPOCHREALTIME
{}
echo time $EPOCHREALTIME; grep ctxt /proc/stat; grep VmHWM /proc/$PPID/status
"""


def measure(prefix, load, scale):
    """The instructions, the switches, and the KiB of the command's parent."""
    text = subprocess.check_output(
        [*prefix, "bash", "-c", MEASURED.format(load.format(scale))],
        text=True)
    switches, start, end, later, kib = map(float, re.findall(r"[\d.]+", text))
    return (end - start) * 1e9, later - switches, kib


def main():
    os.chdir(os.environ["TMPDIR"])
    for name in sys.argv[1:] or LOADS:
        load = LOADS[name]
        _, few, few_kib = measure(WHY, load, 1)
        traced, many, many_kib = measure(WHY, load, 10)
        lost = json.loads(Path("why.json").read_text())["lost"]
        bare, switches, _ = measure([], load, 10)
        print(f"{name}: {bare / 1e6:.0f}M instructions and {switches:.0f} "
              f"switches; {traced / bare - 1:+.1%} under why, {lost} lost\n"
              f"  {few_kib:.0f} KiB at {few:.0f} switches, "
              f"{many_kib:.0f} KiB at {many:.0f}", flush=True)


if __name__ == "__main__":
    main()
