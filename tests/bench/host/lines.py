# SPDX-License-Identifier: GPL-2.0
"""The cache lines that a switch touches, from the operands of its steps.

A pair of tasks on each of two CPUs takes the same path into the same rows. A
line is shared if one CPU writes it and the other reads or writes it.
"""
import re
from collections import Counter
from statistics import median

from . import steps, vm
from .report import figure, table

LINE = 64
STACK = 16384
SIZES = {'BYTE': 1, 'WORD': 2, 'DWORD': 4, 'QWORD': 8, 'OWORD': 16,
         'XMMWORD': 16}
MEMORY = re.compile(r'(?:(\w+) PTR )?(?:(\w+):)?(?:\[(.*)\]|(?<=:)(0x\w+))$')
# A first operand in memory counts as written, unless it belongs to these.
ONLY_READS = re.compile('cmps?|test|bt|push|call|jmp|i?mul|i?div|verw|'
                        'prefetch[nt].*')
NO_ACCESS = 'lea', 'nop'


def evaluate(expression, step):
    """The value of an address such as rax+rbx*8-0x10."""
    values = step.registers | {
        'rip': step.registers['rip'] + step.instruction.size, 'riz': 0}
    return sum(int(sign + '1') * int(scale or 1)
               * (values[term] if term in values else int(term, 16))
               for sign, term, scale
               in re.findall(r'([+-]?)(\w+)(?:\*(\d))?', expression))


def accesses(step):
    """The address and size of each, and whether it is a write."""
    _, mnemonic, operands, _ = step.instruction
    if mnemonic.startswith(('push', 'call')):
        yield step.registers['rsp'] - 8, 8, True
    if mnemonic in NO_ACCESS:
        return
    for position, operand in enumerate(operands):
        if match := MEMORY.match(operand):
            size, segment, inside, absolute = match.groups()
            address = evaluate(inside or absolute, step)
            if segment == 'gs':
                address += step.registers['gs']
            if mnemonic.startswith('bt') and operands[1] in step.registers:
                address += step.registers[operands[1]] // 64 * 8
            yield (address % 2 ** 64, SIZES.get(size, 8),
                   not position and not ONLY_READS.fullmatch(mnemonic))


class Lines:
    """Those that some steps touch and write, each with its first function."""

    def __init__(self, trace):
        self.touched, self.written = {}, {}
        for step in trace:
            for address, size, writes in accesses(step):
                for line in address // LINE, (address + size - 1) // LINE:
                    self.touched.setdefault(line, step.function)
                    if writes:
                        self.written.setdefault(line, step.function)
        stacks = {step.registers['rsp'] // STACK for step in trace}
        self.data = {line for line in self.written
                     if line * LINE // STACK not in stacks}


def switches(trips):
    """Each half of a trip has one wake-up, one sleep and one switch."""
    for trip in trips:
        first, second = (
            index for index, step in enumerate(trip[1:], 1)
            if step.function == '__wake_up'
            and trip[index - 1].function == 'pass_turn')
        yield Lines(trip[first:second])
        yield Lines(trip[second:] + trip[:first])


def shared(writers, others):
    """For each line, in how many of the writers' attempts it was shared."""
    touched = set().union(*(other.touched for other in others))
    return Counter(line for writer in writers
                   for line in writer.written.keys() & touched)


def describe(line, attempts):
    return next(attempt.written[line] for attempt in attempts
                if line in attempt.written)


def count_written(build, traces):
    halves = {state: list(switches(traces[f'{state}-0']))
              for state in ('disabled', 'hot')}
    rows = []
    for text, count in (
            ('written, not of a stack', lambda each: len(each.data)),
            ('written, of a stack',
             lambda each: len(each.written) - len(each.data)),
            ('only read', lambda each: len(each.touched) - len(each.written))):
        bare, ours = (median(map(count, each)) for each in halves.values())
        rows.append([text, f'{bare:g}', f'{ours:g}', f'{ours - bare:+g}'])
    table(f'Cache lines of one switch, {build}',
          ['Lines', 'Disabled', 'Always on', 'Added'], rows)
    bare, ours = (Counter(each[-1].written[line] for line in each[-1].data)
                  for each in halves.values())
    table(f'Added lines, by the function that writes them first, {build}',
          ['Function', 'Lines'], (ours - bare).most_common())
    figure(f'lines that a switch writes, added, {build}',
           float(rows[0][-1]), 14)


def find_shared(build, traces):
    lines = {name: [Lines(attempt) for attempt in attempts]
             for name, attempts in traces.items()}

    def between_cpus(state):
        first, second = lines[f'{state}-0'], lines[f'{state}-1']
        return shared(first, second) | shared(second, first)

    def with_wakee(state):
        return shared(lines[f'{state}-remote'], lines[f'{state}-0'])

    def ours(find, state):
        theirs = find('disabled')
        return {line: times for line, times in find(state).items()
                if line not in theirs}

    attempts = len(lines['hot-0'])

    def usual(found):
        return sum(2 * times > attempts for times in found.values())

    cases = {'switches, rows cold': (between_cpus, 'cold'),
             'switches, rows hot': (between_cpus, 'hot'),
             "waking the other CPU's task": (with_wakee, 'hot')}
    found = {text: ours(*case) for text, case in cases.items()}
    table(f'Lines that two CPUs share, {build}',
          ['While they do', 'Disabled', 'Added, in most attempts', 'In any'],
          [[text, usual(find('disabled')), usual(found[text]),
            len(found[text])] for text, (find, _) in cases.items()])
    cold, hot, remote = found.values()
    for text, each, where in (
            ('Shared by hot switches', hot, lines['hot-0'] + lines['hot-1']),
            ('Shared by a wake-up', remote, lines['hot-remote'])):
        for line, times in each.items():
            print(f'{text}: a line that {describe(line, where)}() writes, '
                  f'in {times} of {attempts} attempts')
    if not usual(cold):
        raise vm.Invalid('the storage of cold rows was not seen as shared')
    figure(f'lines that hot switches share between CPUs, {build}',
           usual(hot), 0)


def lines():
    """The cache lines that always on writes, and those that CPUs share."""
    for build, target in vm.builds.items():
        traces = steps.record('lines', target)
        count_written(build, traces)
        find_shared(build, traces)
