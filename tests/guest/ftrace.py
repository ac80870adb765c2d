# SPDX-License-Identifier: GPL-2.0
"""Sets ftrace up for one test, and puts it back afterwards."""
import re

import guest

ROOT = '/sys/kernel/tracing/'


def read(name):
    return guest.read_file(ROOT + name)


def write(name, text):
    guest.write_file(ROOT + name, text)


def clear():
    open(ROOT + 'trace', 'w').close()


def enable(test, event, condition=None):
    """Starts to trace an event such as "sched/sched_switch"."""
    test.need('EVENT_TRACING')
    clear()
    test.set_file(ROOT + 'tracing_on', 1)
    if condition:
        write(f'events/{event}/filter', condition)
        test.addCleanup(write, f'events/{event}/filter', 0)
    write(f'events/{event}/enable', 1)
    test.addCleanup(write, f'events/{event}/enable', 0)


def define(test, name, definition):
    """Adds a trigger or a synthetic event."""
    write(name, definition)
    test.addCleanup(write, name, '!' + definition)


def events(name, text=None):
    """Returns what follows "NAME:" on each line of a trace."""
    text = read('trace') if text is None else text
    return re.findall(rf'\b{name}: +(.*)', text)


def number(event, field):
    return int(re.search(rf'\b{field}=(\d+)', event)[1])
