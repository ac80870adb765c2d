# SPDX-License-Identifier: GPL-2.0
"""What it costs to leave things on, in both builds, beside libbpf-tools."""
from statistics import median

from . import call, vm, workloads
from .report import figure, table

BUILDS = {'built in': 'x86_64', 'module': 'debian-6.12'}
PEERS = 'runqlat+offcputime'
WORKLOADS = {'mixed': 'two processes, seven stacks',
             'threads': '1,000 threads, 128 stacks',
             'hackbench': 'hackbench', 'spawn': 'short-lived processes'}


def measure(build, turns):
    vm.need('libbpf-tools')
    samples = vm.measure(
        'contenders', workloads.archive(),
        *(','.join((name, *loads)) for name, loads in turns.items()),
        target=BUILDS[build],
        options=(*vm.ICOUNT, '--module', vm.BENCH / 'ring'))
    samples.require_events(*turns.keys() - {'nothing'})
    return samples


def per_switch(samples, workload, name):
    return median(ns / switches
                  for ns, switches in samples[f'{workload}/{name}'])


def added(samples, workload, name):
    """Instructions for each switch that the workload has by itself."""
    def whole(contender):
        return median(samples.column(f'{workload}/{contender}'))
    return ((whole(name) - whole('nothing'))
            / median(samples.column(f'{workload}/nothing', 1)))


def stacks():
    """What a sleep costs with one stack and with many, on ORC."""
    loads = {'stacks-1': '1', 'mixed': '7, of real system calls',
             'stacks-128': '128'}
    rows = {load: [text] for load, text in loads.items()}
    for build, limit in ('built in', 600), ('module', 900):
        samples = measure(build, {'nothing': [*loads, 'pingpong'],
                                  'sleep': loads, 'waits': ['pingpong']})
        costs = {load: round(added(samples, load, 'sleep')) for load in loads}
        for load, cost in costs.items():
            rows[load].append(cost)
        figure(f'dearest sleep, {build}, instructions', max(costs.values()),
               limit)
        figure(f'waits on, added to pingpong, {build}',
               100 * added(samples, 'pingpong', 'waits')
               / per_switch(samples, 'pingpong', 'nothing'), 8, '%')
    table('Instructions that a sleep adds', ['Stacks', *BUILDS], rows.values())


def always():
    """All that explains a late task, against runqlat and offcputime."""
    for build, limit in ('built in', 0.10), ('module', 0.15):
        samples = measure(build, dict.fromkeys(('nothing', 'always', PEERS),
                                               WORKLOADS))
        costs = {load: [added(samples, load, name)
                        for name in ('always', PEERS)] for load in WORKLOADS}
        table(f'Instructions added to a switch, {build}',
              ['Workload', 'Bare', 'Always on', 'Peers', 'Ratio'],
              [[WORKLOADS[load], f'{per_switch(samples, load, "nothing"):.0f}',
                f'{ours:.0f}', f'{peers:.0f}', f'{ours / peers:.2f}']
               for load, (ours, peers) in costs.items()])
        for load, (ours, peers) in costs.items():
            figure(f'always on / peers, {build}, {load}', ours / peers,
                   limit if load == 'mixed' else 1.5 * limit)


def kinds():
    """lock and call, against klockstat and funclatency."""
    turns = {'nothing': ['contend', 'calls'], 'lock': ['contend'],
             'klockstat': ['contend'], 'call': ['calls'],
             'funclatency': ['calls'], 'kretprobe': ['calls']}
    samples = measure('built in', turns)
    # As in guest/contenders.
    operations = {'contend': 4000, 'calls': 10_000}
    cost = {name: (median(samples.column(f'{load}/{name}'))
                   - median(samples.column(f'{load}/nothing')))
            / operations[load]
            for name, (load, *_) in turns.items() if name != 'nothing'}
    table('Instructions added to a contended mutex, or to a call',
          ['Method', 'Instructions'],
          [[name, f'{value:.0f}'] for name, value in cost.items()])
    figure('lock / klockstat', cost['lock'] / cost['klockstat'], 0.5)
    figure('call / funclatency', cost['call'] / cost['funclatency'], 0.5)


def module():
    """A driver's pair with the module, and the loading of that."""
    pairs = {}
    for build, target in BUILDS.items():
        samples = vm.measure('module', target=target,
                             options=vm.MODULE + vm.ICOUNT)
        samples.require_events('span')
        pairs[build] = round(min(call.ns_per_call(samples, 'span'))
                             - min(call.ns_per_call(samples, 'untimed')))
    table('A pair in a driver', ['Build', 'Instructions'], pairs.items())
    figure('pair, module / built in', pairs['module'] / pairs['built in'],
           1.15)
    figure('loading, million instructions', samples.total('load'), 2000)
