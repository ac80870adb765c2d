#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Prints as JSON what why adds to a command, and its memory at 10 times the
events. "make bench ONLY=why" runs it, and makes a table.

Usage: scripts/vm --target TARGET --icount -- tests/tool/why_cost.py [LOAD...]
There a nanosecond is an instruction, and the tool shares the command's CPU.
"""
import json
import os
import re
import subprocess
import sys
from pathlib import Path

RULES = Path(__file__).resolve().parents[2] / "packaging/service/rules"
TRIP = "echo >&${COPROC[1]}; read -u ${COPROC[0]}"
TRIPS = "for ((i = 0; i < SCALE * %d; i++)); do " + TRIP + "; done"
PING_PONG = "coproc cat; " + TRIP, TRIPS % 1000
# Each stage has a name of its own, so a path leads through all of them.
RELAY = ("for ((i = 0; i < 12; i++)); do cp /bin/cat cat$i; "
         'stages+="|./cat$i"; done; coproc { eval "cat $stages"; }; ' + TRIP)
# What comes before the clock starts, and what is timed. While a program is
# loaded from the host the guest is idle, and that time would count.
LOADS = {
    "computing": (":", "i=0; while ((i++ < SCALE * 4000)); do :; done"),
    "programs": (":", "for ((i = 0; i < SCALE * 10; i++)); do "
                      "/dev/vm/busybox/true; done"),
    "ping-pong": PING_PONG,
    "ping-pong-service": PING_PONG,
    "relay": (RELAY, TRIPS % 150),
}
WHY = ["codetag", "why", "-f", "json", "-o", "why.json", "--"]
# The command reads the tool's peak memory, and its own time and switches.
MEASURED = """
{}
mapfile stat </proc/stat; start=$EPOCHREALTIME
{}
end=$EPOCHREALTIME; mapfile later </proc/stat
echo $start $end
printf %s "${{stat[@]}}" "${{later[@]}}" | grep ctxt
grep VmHWM /proc/$PPID/status
"""


def measure(prefix, load, scale):
    """The instructions, the switches, and the KiB of the command's parent."""
    script = MEASURED.format(*load).replace("SCALE", str(scale))
    text = subprocess.check_output([*prefix, "bash", "-c", script], text=True)
    start, end, switches, later, kib = map(float, re.findall(r"[\d.]+", text))
    return round((end - start) * 1e9), int(later - switches), int(kib)


def main():
    os.chdir(os.environ["TMPDIR"])
    for name in sys.argv[1:] or LOADS:
        load = LOADS[name]
        held = (["codetag", "hold", RULES, "--"] if name.endswith("-service")
                else [])
        _, few, few_kib = measure(held + WHY, load, 1)
        traced, many, many_kib = measure(held + WHY, load, 10)
        lost = json.loads(Path("why.json").read_text())["lost"]
        bare, switches, _ = measure(held, load, 10)
        print(json.dumps({
            "load": name, "bare": bare, "traced": traced, "lost": lost,
            "switches": switches, "kib": [[few, few_kib], [many, many_kib]]}),
            flush=True)


if __name__ == "__main__":
    main()
