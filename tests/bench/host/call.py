# SPDX-License-Identifier: GPL-2.0
"""The cost of timing one call."""
from . import vm
from .report import figure, table

CONTENDERS = {
    'span': 'start and finish, hot site',
    'clocks': 'two ktime_get_mono_fast_ns() calls',
    'bcachefs': 'bcachefs time_stats',
    'profiler': 'ftrace function profiler',
    'fentry': 'bpftrace, fentry and fexit',
    'kprobe': 'bpftrace, kprobe and kretprobe',
    'hist': 'kprobes with a hist trigger',
}
TRACERS = ('profiler', 'fentry', 'kprobe', 'hist')
PEERS = ('bcachefs', *TRACERS)
SPLITS = ('split-cpu', 'split-task', 'split-cgroup')
STATES = {
    'span': 'hot',
    'cold': 'cold',
    'filter': 'with a CPU filter that passes',
    **{split: split.replace('-', ' ') for split in SPLITS},
    'off': 'off',
    'disabled': 'disabled',
    'record': 'record() alone, hot',
    'clock': 'one read of our clock, for comparison',
}
PAIRS = {'clocks': CONTENDERS['clocks'], 'span': CONTENDERS['span'],
         'threshold': 'with a threshold that is not crossed'}


def per_call(samples, key):
    """The least round is one that no interrupt fell into."""
    return min(ns / calls for calls, ns in samples[key])


def added(samples, name, baseline='untimed'):
    return per_call(samples, name) - per_call(samples, baseline)


def instructions():
    """One timed call, in instructions, by us and by each peer."""
    vm.need('bpftrace')
    samples = vm.measure('call', 500, modules=vm.MODULE, options=vm.ICOUNT)
    samples.require_events('span', *TRACERS)

    cost = {name: round(added(samples, name)) for name in CONTENDERS | STATES}
    cost['cold'] = round(added(samples, 'cold', 'untimed-short'))
    table('Added to one call of an empty function',
          ['Method', 'Instructions', 'Times ours'],
          [[text, cost[name], f'{cost[name] / cost["span"]:.2f}']
           for name, text in CONTENDERS.items()])
    table('Our pair, by the state of its site', ['State', 'Instructions'],
          [[text, cost[name]] for name, text in STATES.items()])

    pair = cost['span']
    figure('pair / bcachefs', pair / cost['bcachefs'], 0.6)
    figure('pair / function profiler', pair / cost['profiler'], 1 / 3)
    figure('pair / cheapest peer', pair / min(map(cost.get, PEERS)), 0.55)
    figure('pair when disabled, instructions', cost['disabled'], 4)
    figure('pair when off, instructions beyond one clock read',
           cost['off'] - cost['clock'], 10)
    figure('dearest split / function profiler',
           max(map(cost.get, SPLITS)) / cost['profiler'], 1, bound='below')


def pair_costs(target):
    reload = ['--reload'] if target == vm.BUILDS['module'] else []
    samples = vm.measure('pair', *reload, target=target, modules=vm.MODULE,
                         options=vm.ICOUNT)
    samples.require_events('span', 'threshold')
    if reload:
        figure('loading, million instructions', samples.total('load'), 2000)
    return {name: added(samples, name) for name in PAIRS}


def pair():
    """A driver's pair, against two clock reads and with a threshold."""
    costs = {build: pair_costs(target) for build, target in vm.builds.items()}
    table(f'{vm.unit()} added to a call', ['Method', *costs],
          [[text, *(f'{cost[name]:.1f}' for cost in costs.values())]
           for name, text in PAIRS.items()])
    for build, cost in costs.items():
        figure(f'pair / two clock reads, {build}',
               cost['span'] / cost['clocks'], 1.3)
        figure(f'pair with a threshold / pair, {build}',
               cost['threshold'] / cost['span'], 1.1)
    if costs.keys() == vm.BUILDS.keys():
        figure('pair, module / built in',
               costs['module']['span'] / costs['built in']['span'], 1.15)
