# SPDX-License-Identifier: GPL-2.0
"""Where the instructions go, from single-stepping the running kernel."""
import re
from collections import Counter, defaultdict

from . import vm
from .report import figure, table

PREFIX = '(?:26|2e|36|3e|64|65|66|67|f2|f3)*'
# xchg with a memory operand locks without a prefix.
LOCKED = re.compile(f'{PREFIX}(?:f0|(?:4.)?8[67][0-9ab])')
# lfence, mfence, cpuid and rdtscp wait for earlier instructions.
ORDERING = re.compile(f'{PREFIX}0f(?:aee8|aef0|a2|01f9)')

CALLS = {'span': 'start and finish, hot site',
         'cold': 'start and finish, cold site',
         'clocks': 'two ktime_get_mono_fast_ns() calls',
         'bcachefs': 'bcachefs time_stats'}
TRIPS = ('waits', 'sleep', 'wakeup')


def matches(pattern, steps):
    return sum(bool(pattern.match(code)) for code, _ in steps)


def by_function(title, steps, baseline, events):
    added = Counter(function for _, function in steps)
    added.subtract(function for _, function in baseline)
    rows = [[function, f'{count / events:g}']
            for function, count in added.most_common() if count]
    rows.append(['total', f'{added.total() / events:g}'])
    table(title, ['Function', 'Instructions'], rows)


def profile():
    """Instructions by function, and which of them lock."""
    traces = defaultdict(list)
    for name, code, place, *_ in vm.lines('profile', modules=vm.MODULE):
        if code == '?':
            raise vm.Invalid(f'the instruction at {place} was unreadable')
        function = re.sub(r'^loop_\w+', 'the caller', place.split('+')[0])
        traces[name].append((code, function))

    by_function('Added to one call by a hot pair',
                traces['span'], traces['untimed'], 1)
    for name in TRIPS:
        by_function(f'Added to one context switch by {name}',
                    traces[name], traces['disabled'], 2)

    table('Instructions that cost more than they count',
          ['Method', 'Locked', 'Ordering'],
          [[text, matches(LOCKED, traces[name]),
            matches(ORDERING, traces[name])] for name, text in CALLS.items()])
    if not matches(LOCKED, traces['bcachefs']):
        raise vm.Invalid('the spinlock of bcachefs was not seen as locked')
    figure('locked instructions in a hot pair',
           matches(LOCKED, traces['span']), 0)
