# SPDX-License-Identifier: GPL-2.0
"""What accounting for waits, sleeps and wake-ups adds to real workloads."""
from statistics import mean, median

from . import vm, workloads
from .report import figure, table

# What waits may add to each, in percent.
WAIT_LIMITS = {'pingpong': 6, 'hackbench': 6, 'compile': 0.5}
SLEEPS = {'waits': 'our waits', 'sleep': 'our sleeps',
          'waits+sleep': 'our waits and sleeps',
          'latencytop': 'CONFIG_LATENCYTOP',
          'bpftrace-sleep': 'bpftrace, by stack'}
WAKEUPS = {'wakeup': 'our wake-ups', 'hist': 'synthetic event, hist trigger',
           'bpftrace-wakeup': 'bpftrace'}
GROUPS = {'Off-CPU time': SLEEPS, 'Wake-ups': WAKEUPS}
UNWINDERS = {'Frame pointers': 'x86_64-latencytop', 'ORC': 'x86_64-orc'}


def typical(samples, workload, contender):
    return median(samples.column(f'{workload}/{contender}'))


def percent_added(samples, workload, contender, baseline):
    return 100 * (typical(samples, workload, contender)
                  / typical(samples, workload, baseline) - 1)


def spread(samples, workload, contenders):
    """The median distance of a round from its own median, in percent."""
    return 100 * median(
        abs(ns / typical(samples, workload, name) - 1) for name in contenders
        for ns in samples.column(f'{workload}/{name}'))


def waits():
    """Waits on and disabled, against a kernel without the project."""
    samples = vm.Samples()
    for target in 'x86_64-plain', 'x86_64':
        samples.update(vm.measure('waits', workloads.archive(), target=target,
                                  options=vm.ICOUNT))
    samples.require_events('on')

    states = 'on', 'disabled'
    added = {(workload, state): percent_added(samples, workload, state,
                                              'plain')
             for workload in WAIT_LIMITS for state in states}
    table('Instructions, against a kernel without the project',
          ['Workload', 'Without', 'Switches', 'Waits on', 'Disabled',
           'Spread'],
          [[workload, f'{typical(samples, workload, "plain"):,.0f}',
            f'{median(samples.column(f"{workload}/plain", 1)):,.0f}',
            *(f'{added[workload, state]:+.2f}%' for state in states),
            f'{spread(samples, workload, ("plain", *states)):.2f}%']
           for workload in WAIT_LIMITS])
    for workload, limit in WAIT_LIMITS.items():
        figure(f'waits on, added to {workload}',
               added[workload, 'on'], limit, '%')
        figure(f'disabled, added to {workload}',
               added[workload, 'disabled'], 0.5, '%')


def per_switch(samples, key):
    return mean(ns / switches for ns, switches in samples[key])


def events_per_switch(samples, name):
    return samples.total(f'events/{name}') / samples.total(f'switches/{name}')


def cost(samples, workload, name):
    """What a contender adds to a switch."""
    return (per_switch(samples, f'{workload}/{name}')
            - per_switch(samples, f'{workload}/nothing'))


def counted(turns, target):
    return vm.measure('sched', workloads.archive(), *turns, target=target,
                      options=vm.ICOUNT)


def compare(groups, samples):
    """Print a table for each group; return what each adds to a switch."""
    names = [name for group in groups.values() for name in group]
    samples.require_events(*names)
    base = per_switch(samples, 'pingpong/nothing')
    added = {name: cost(samples, 'pingpong', name) for name in names}

    def row(name, text):
        hackbench = (mean(samples.column(f'hackbench/{name}'))
                     / mean(samples.column('hackbench/nothing')) - 1)
        return [text, f'{added[name]:.0f}', f'{added[name] / base:+.1%}',
                f'{hackbench:+.1%}', f'{events_per_switch(samples, name):.2f}']

    for title, group in groups.items():
        table(f'{title}: added to a switch of {base:.0f} instructions',
              ['Method', 'Per switch', 'pingpong', 'hackbench',
               'Events per switch'],
              [row(name, text) for name, text in group.items()])
    print('Spread of the rounds:', ', '.join(
        f'{workload} {spread(samples, workload, added):.2f}%'
        for workload in ('pingpong', 'hackbench')))
    return added


def count(groups, target):
    vm.need('bpftrace')
    names = [name for group in groups.values() for name in group]
    # LATENCYTOP sees a share of the sleeps that varies widely between rounds.
    turns = [f'{name},pingpong={600 if name == "latencytop" else 15},'
             'hackbench=5' for name in ('nothing', *names)]
    return compare(groups, counted(turns, target))


def sleep_figures(added, suffix=''):
    figure('waits and sleep / LATENCYTOP' + suffix,
           added['waits+sleep'] / added['latencytop'], 1, bound='below')
    figure('sleep / cheapest peer' + suffix, added['sleep']
           / min(added['latencytop'], added['bpftrace-sleep']), 0.5)


def instructions():
    """Sleeps and wake-ups, in instructions, by us and by each peer."""
    added = count(GROUPS, UNWINDERS['Frame pointers'])
    sleep_figures(added)
    figure('wakeup / cheapest peer', added['wakeup']
           / min(added['hist'], added['bpftrace-wakeup']), 0.5)


def with_orc():
    """Sleeps again, with the unwinder that distributions use."""
    sleep_figures(count({'Off-CPU time': SLEEPS}, UNWINDERS['ORC']), ', ORC')


def equal_work():
    """Sleeps of real-time tasks, all of which each peer records."""
    vm.need('bpftrace')
    names = 'sleep', 'latencytop', 'bpftrace-sleep'
    turns = [f'{name},fifo=3' for name in ('nothing', *names)]
    samples = counted(turns, UNWINDERS['Frame pointers'])
    samples.require_events(*names)
    costs = {name: cost(samples, 'fifo', name) for name in names}
    table('Added to a switch of a SCHED_FIFO ping-pong',
          ['Method', 'Instructions', 'Events per switch'],
          [[SLEEPS[name], f'{added:.0f}',
            f'{events_per_switch(samples, name):.2f}']
           for name, added in costs.items()])
    ours, *peers = costs.values()
    figure('sleep / cheapest peer, equal work', ours / min(peers), 0.5)
