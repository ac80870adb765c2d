# SPDX-License-Identifier: GPL-2.0
"""The cost of timing one request of a program."""
from . import vm, workloads
from .call import added
from .report import figure, table

METHODS = {
    'pair': 'start and finish',
    'labelled': 'the same, with a label',
    'off': 'the same, while the kind is off',
    'marks': 'our probe on two USDT marks',
    'bpftrace-marks': 'bpftrace on the same marks',
    'function': 'our probe on a function',
    'bpftrace-function': 'bpftrace on the same function',
}
STACKS = 'user stacks, for a request that sleeps once'


def program():
    """With the shared library, as pkg-config has it."""
    vm.need('gcc', 'libc6-dev', 'systemtap-sdt-dev', 'bpftrace')
    vm.output('make', '-s', '-C', 'tools/libcodetag')
    path, library = vm.BUILD / 'requests', vm.TOP / 'build' / 'libcodetag'
    vm.output(workloads.GCC, '-O2', '-Wall', '-Itools/libcodetag', '-o', path,
              vm.BENCH / 'requests.c', f'-L{library}', '-lcodetag',
              f'-Wl,-rpath,{library}')
    return path


def costs_on(target):
    samples = vm.measure('requests', program(), target=target,
                         options=vm.ICOUNT)
    samples.require_events('sleeps', *METHODS.keys() - {'off'})
    costs = {name: round(added(samples, name)) for name in METHODS}
    costs['stacks'] = round(added(samples, 'sleeps', 'sleeps-without-stacks'))
    return costs


def requests():
    """A program's request under the shipped rules, beside bpftrace."""
    costs = {build: costs_on(target) for build, target in vm.builds.items()}
    table('Instructions added to a request', ['Method', *costs],
          [[text, *(cost[name] for cost in costs.values())]
           for name, text in (METHODS | {'stacks': STACKS}).items()])
    for build, cost in costs.items():
        peer = cost['bpftrace-marks']
        figure(f'pair / bpftrace on marks, {build}', cost['pair'] / peer, 0.25)
        figure(f'probed marks / bpftrace, {build}', cost['marks'] / peer, 1)
        figure(f'user stacks under the threshold, instructions, {build}',
               cost['stacks'], 0)
