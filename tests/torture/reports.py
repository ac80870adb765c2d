# SPDX-License-Identifier: GPL-2.0
"""Finds the project's functions in the reports of KCSAN and kmemleak."""
import re

FRAME = re.compile(r'^ +([\w.]+)\+0x[0-9a-f]+/0x', re.M)
KCSAN_REPORT = re.compile(r'^BUG: KCSAN: .*?^={20,}$', re.M | re.S)
KCSAN_ACCESS = re.compile(r'^.* to 0x[0-9a-f]+ of \d+ bytes by .*$', re.M)
TROUBLE = re.compile(r'^.*(?:WARNING|BUG|Oops|UBSAN|INFO: rcu[^:\n]*):.*$',
                     re.M)
# It reads a copy that may be changing, and retries. 6.12 does not tell KCSAN.
LATCHED_CLOCK = 'data-race in ktime_get_mono_fast_ns / timekeeping_update\n'


def is_our_race(report, functions):
    """Looks at the function that made each access, and at its caller.

    Deeper frames say nothing: most interrupts arrive on top of the load.
    """
    if LATCHED_CLOCK in report:
        return False
    return any(functions.intersection(FRAME.findall(stack)[:2])
               for stack in KCSAN_ACCESS.split(report)[1:])


def races(log, functions):
    """Returns our races in full, and the titles of the others."""
    ours, others = [], set()
    for report in KCSAN_REPORT.findall(log):
        if is_our_race(report, functions):
            ours.append(report)
        else:
            others.add(report.partition('\n')[0])
    return ours, others


def warnings(log):
    return TROUBLE.findall(KCSAN_REPORT.sub('', log))


def leaks(text, functions):
    return [report for report in text.split('unreferenced object')
            if functions.intersection(FRAME.findall(report))]
