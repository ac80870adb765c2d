# SPDX-License-Identifier: GPL-2.0
"""The cost of timing one call."""
from . import vm
from .report import figure, first_decile, table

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
    'threshold': 'with a threshold that is not reached',
    'filter': 'with a CPU filter that passes',
    **{split: split.replace('-', ' ') for split in SPLITS},
    'off': 'off',
    'disabled': 'disabled',
    'record': 'record() alone, hot',
    'clock': 'one read of our clock, for comparison',
}


def ns_per_call(samples, key):
    return [ns / calls for calls, ns in samples[key]]


def undisturbed(samples, key):
    return first_decile(ns_per_call(samples, key))


def measure_with_tracers(script, argument, options):
    vm.need('bpftrace')
    samples = vm.measure(script, argument, options=vm.MODULE + options)
    samples.require_events('span', *TRACERS)
    return samples


def compare(title, unit, cost):
    table(title, ['Method', unit, 'Times ours'],
          [[text, f'{cost[name]:.0f}', f'{cost[name] / cost["span"]:.2f}']
           for name, text in CONTENDERS.items()])


def instructions():
    """One timed call, in instructions, by us and by each peer."""
    samples = measure_with_tracers('call', 500, vm.ICOUNT)

    def added(name):
        # The least round is one that no interrupt fell into.
        untimed = 'untimed-short' if name == 'cold' else 'untimed'
        return round(min(ns_per_call(samples, name))
                     - min(ns_per_call(samples, untimed)))

    cost = {name: added(name) for name in CONTENDERS | STATES}
    compare('Added to one call of an empty function', 'Instructions', cost)
    table('Our pair, by the state of its site', ['State', 'Instructions'],
          [[text, cost[name]] for name, text in STATES.items()])

    pair = cost['span']
    figure('pair / two clock reads', pair / cost['clocks'], 1.5)
    figure('pair / bcachefs', pair / cost['bcachefs'], 0.6)
    figure('pair / function profiler', pair / cost['profiler'], 1 / 3)
    figure('pair / cheapest peer', pair / min(map(cost.get, PEERS)), 0.55)
    figure('pair when disabled, instructions', cost['disabled'], 4)
    figure('pair when off, instructions beyond one clock read',
           cost['off'] - cost['clock'], 10)
    figure('dearest split / function profiler',
           max(map(cost.get, SPLITS)) / cost['profiler'], 1, bound='below')


def wall_time():
    """One timed call, in wall time on two CPUs at once."""
    samples = measure_with_tracers('call-wall', 100, ())
    untimed = undisturbed(samples, 'untimed')
    cost = {name: undisturbed(samples, name) - untimed for name in CONTENDERS}
    compare('Added to one call, two CPUs on one function', 'Emulated ns', cost)
    pair = cost['span']
    figure('pair / two clock reads, wall time', pair / cost['clocks'], 1.5)
    figure('pair / cheapest peer, wall time',
           pair / min(map(cost.get, PEERS)), 0.55)


def scaling():
    """Two CPUs on one hot site, against two CPUs on two."""
    samples = vm.measure('scaling', 200, options=vm.MODULE)

    def throughput_ratio(method, first, second):
        return (undisturbed(samples, f'{method}/{second}')
                / undisturbed(samples, f'{method}/{first}'))

    methods = {'span': 'start and finish', 'record': 'record() alone',
               'bcachefs': CONTENDERS['bcachefs']}
    shared = {method: throughput_ratio(method, 'one-site', 'two-sites')
              for method in methods}
    parallel = {method: throughput_ratio(method, 'two-sites', 'alone')
                for method in methods}
    table('Throughput of two CPUs',
          ['Method', 'One site / two sites', 'Two sites / one CPU'],
          [[text, f'{shared[method]:.2f}', f'{parallel[method]:.2f}']
           for method, text in methods.items()])
    if parallel['record'] < 1.3:
        raise vm.Invalid('the CPUs hardly ran at the same time, which hides '
                         'contention; run this part on an idle host')
    figure('two CPUs, one hot site / two sites',
           min(shared['span'], shared['record']), 0.9, bound='at least')
