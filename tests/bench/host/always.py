# SPDX-License-Identifier: GPL-2.0
"""What it costs to leave things on, beside libbpf-tools."""
from statistics import median

from . import offcputime, vm, workloads
from .report import figure, table

TOOLS = 'runqlat', 'offcputime'
PEERS = '+'.join(TOOLS)
PEERS_K = f'runqlat+{offcputime.KERNEL_ONLY}'
WORKLOADS = {'mixed': 'two processes, seven stacks',
             'threads': '1,000 threads, 128 stacks',
             'hackbench': 'hackbench', 'spawn': 'short-lived processes',
             'fio': 'fio with fsync'}


def measure(target, archive, turns):
    return vm.measure(
        'contenders', archive,
        *(','.join((name, *loads)) for name, loads in turns.items()),
        target=target, modules=vm.RING,
        options=(*vm.ICOUNT, '--timeout', '3600'))


def per_switch(samples, workload, name):
    return median(ns / switches
                  for ns, switches in samples[f'{workload}/{name}'])


def added(samples, workload, name):
    """The cost for each switch that the workload has by itself."""
    def whole(contender):
        return median(samples.column(f'{workload}/{contender}'))
    return ((whole(name) - whole('nothing'))
            / median(samples.column(f'{workload}/nothing', 1)))


def spread(samples, workload, name):
    """How far the rounds lie apart, in the same unit."""
    rounds = samples.column(f'{workload}/{name}')
    return ((max(rounds) - min(rounds))
            / median(samples.column(f'{workload}/nothing', 1)))


def stacks():
    """What a sleep costs with one stack and with many, on ORC."""
    loads = {'stacks-1': '1', 'mixed': '7, of real system calls',
             'stacks-128': '128'}
    rows = {load: [text] for load, text in loads.items()}
    for build, target in vm.builds.items():
        samples = measure(target, workloads.pack('stacks', []),
                          {'nothing': [*loads, 'pingpong'], 'sleep': loads,
                           'waits': ['pingpong']})
        samples.require_events('sleep', 'waits')
        costs = {load: round(added(samples, load, 'sleep')) for load in loads}
        for load, cost in costs.items():
            rows[load].append(cost)
        figure(f'dearest sleep, {build}, {vm.unit().lower()}',
               max(costs.values()), 900 if build == 'module' else 600)
        figure(f'waits on, added to pingpong, {build}',
               100 * added(samples, 'pingpong', 'waits')
               / per_switch(samples, 'pingpong', 'nothing'), 8, '%')
    table(f'{vm.unit()} that a sleep adds', ['Stacks', *vm.builds],
          rows.values())


def always():
    """All that explains a late task, against runqlat and offcputime."""
    vm.need('libbpf-tools', 'rt-tests', 'fio', 'e2fsprogs')
    archive = workloads.pack('always', [workloads.HACKBENCH, '/usr/bin/fio'],
                             beside=[offcputime.kernel_only()])
    contenders = 'always', PEERS, PEERS_K
    for build, target in vm.builds.items():
        samples = measure(target, archive, dict.fromkeys(
            ('nothing', *contenders), WORKLOADS))
        samples.require_events('always', *TOOLS, offcputime.KERNEL_ONLY)
        costs = {load: [added(samples, load, name) for name in contenders]
                 for load in WORKLOADS}
        if min(map(min, costs.values())) <= 0:
            raise vm.Invalid(f'the bare cost has drifted: {costs}')
        table(f'{vm.unit()} added to a switch, {build}',
              ['Workload', 'Bare', 'Always on', 'Spread', 'Lost', 'Peers',
               'Ratio', 'With -K', 'Ratio'],
              [[WORKLOADS[load], f'{per_switch(samples, load, "nothing"):.0f}',
                f'{ours:.0f}', f'{spread(samples, load, "always"):.0f}',
                samples.total(f'lost/{load}/always'), f'{peers:.0f}',
                f'{ours / peers:.3f}', f'{with_k:.0f}', f'{ours / with_k:.3f}']
               for load, (ours, peers, with_k) in costs.items()])
        mixed, others = (0.13, 0.20) if build == 'module' else (0.10, 0.15)
        for load, (ours, peers, _) in costs.items():
            figure(f'always on / peers, {build}, {load}', ours / peers,
                   mixed if load == 'mixed' else others)
