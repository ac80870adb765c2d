# SPDX-License-Identifier: GPL-2.0
"""Where the instructions go, from single-stepping the running kernel."""
import re
from collections import Counter

from . import steps, vm
from .report import figure, table

ORDERING = 'lfence', 'mfence', 'cpuid', 'rdtscp'
# Each trace, the one to hold it against, and the events that it has.
PROFILES = {
    'one call by a hot pair': ('span', 'untimed', 1),
    'one call by a pair with a threshold': ('threshold', 'untimed', 1),
    'one context switch by waits': ('waits', 'disabled', 2),
    'one context switch by sleep': ('sleep', 'disabled', 2),
    'one context switch by wakeup': ('wakeup', 'disabled', 2),
    'one context switch by always on': ('always', 'disabled', 2),
    'one contended mutex by lock': ('lock', 'lock-disabled', 1),
    'one call by a probe': ('kprobe', 'untimed', 1),
    'one handler by hardirq': ('hardirq', 'hardirq-disabled', 1),
    'one handler by softirq': ('softirq', 'softirq-disabled', 1),
}
COSTLY = {'span': ('start and finish, hot site', 'untimed'),
          'cold': ('start and finish, cold site', 'untimed'),
          'clocks': ('two ktime_get_mono_fast_ns() calls', 'untimed'),
          'always': ('always on, two switches', 'disabled')}


def is_locked(instruction):
    """xchg with a memory operand locks without a prefix."""
    return 'lock' in instruction.prefixes or (
        instruction.mnemonic == 'xchg' and 'PTR' in instruction.operands[0])


def is_ordering(instruction):
    return instruction.mnemonic in ORDERING


def functions(trace):
    return Counter(re.sub(r'^loop_\w+', 'the caller', step.function)
                   for step in trace)


def by_function(title, trace, baseline, events):
    added = functions(trace)
    added.subtract(functions(baseline))
    rows = [[function, f'{count / events:g}']
            for function, count in added.most_common() if count]
    rows.append(['total', f'{added.total() / events:g}'])
    table(title, ['Function', 'Instructions'], rows)


def show(build, target):
    # The shortest attempt is the path that a settled row takes.
    traces = {name: min(attempts, key=len)
              for name, attempts in steps.record('profile', target).items()}
    for text, (name, baseline, events) in PROFILES.items():
        by_function(f'Added to {text}, {build}', traces[name],
                    traces[baseline], events)

    def count(test, name):
        return sum(test(step.instruction) for step in traces[name])

    table(f'Added instructions that cost more than they count, {build}',
          ['Method', 'Locked', 'Ordering'],
          [[text, *(count(test, name) - count(test, baseline)
                    for test in (is_locked, is_ordering))]
           for name, (text, baseline) in COSTLY.items()])
    if not count(is_locked, 'disabled'):
        raise vm.Invalid("the scheduler's locks were not seen as locked")
    figure(f'locked instructions in a hot pair, {build}',
           count(is_locked, 'span'), 0)


def profile():
    """Instructions by function, and which of them lock."""
    for build, target in vm.builds.items():
        show(build, target)
