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


def compare(unit, turns, rounds, average, options):
    """Print both tables, and return what each adds to a ping-pong switch."""
    vm.need('bpftrace')
    contenders = SLEEPS | WAKEUPS
    samples = vm.measure('sched', workloads.archive(), turns, rounds,
                         'nothing', *contenders, target='x86_64-latencytop',
                         options=options)
    samples.require_events(*contenders)

    def per_switch(name):
        return average(ns / switches
                       for ns, switches in samples[f'pingpong/{name}'])

    def row(name, text):
        events = (samples.total(f'events/{name}')
                  / samples.total(f'switches/{name}'))
        hackbench = percent_added(samples, 'hackbench', name, 'nothing')
        return [text, f'{added[name]:.0f}',
                f'{added[name] / per_switch("nothing"):+.1%}',
                f'{hackbench:+.1f}%', f'{events:.2f}']

    added = {name: per_switch(name) - per_switch('nothing')
             for name in contenders}
    for title, group in ('Off-CPU time', SLEEPS), ('Wake-ups', WAKEUPS):
        table(f'{title}: added to a switch of {per_switch("nothing"):.0f} '
              f'{unit}', ['Method', 'Per switch', 'pingpong', 'hackbench',
                          'Events per switch'],
              [row(name, text) for name, text in group.items()])
    print('Spread of the rounds:', ', '.join(
        f'{workload} {spread(samples, workload, contenders):.2f}%'
        for workload in ('pingpong', 'hackbench')))
    return added


def instructions():
    """Sleeps and wake-ups, in instructions, by us and by each peer."""
    added = compare('instructions', 1, 5, mean, vm.ICOUNT)
    figure('waits and sleep / LATENCYTOP',
           added['waits+sleep'] / added['latencytop'], 1, bound='below')
    figure('sleep / cheapest peer', added['sleep']
           / min(added['latencytop'], added['bpftrace-sleep']), 0.5)
    figure('wakeup / cheapest peer', added['wakeup']
           / min(added['hist'], added['bpftrace-wakeup']), 0.5)


def wall_time():
    """Sleeps and wake-ups, in wall time on two CPUs."""
    compare('emulated ns', 3, 3, median, ())
