# SPDX-License-Identifier: GPL-2.0
"""What a disk's request costs, beside biolatency."""
import math
from statistics import median

from . import profile, steps, vm, workloads
from .report import figure, table

CONTENDERS = 'nothing', 'blame', 'io-blame', 'biolatency'
WORKLOADS = {'sync': 'one read at a time, 0.1 ms',
             'slow': 'one read at a time, 2 ms',
             'deep': '32 reads at a time',
             'sync-scheduled': 'one at a time, mq-deadline',
             'deep-scheduled': '32 at a time, mq-deadline',
             'owners': 'four cgroups, one queue',
             'mapped': 'one at a time, dm-linear',
             'fsync': 'ext4, write and fsync',
             'buffered': 'ext4, large buffered writes'}


def rounds(samples, load, name):
    """Each round's cost for a request."""
    return [ns / requests for requests, ns, _ in samples[f'{load}/{name}']]


def added(samples, load, name, baseline):
    """The cost for each request that the workload has by itself."""
    def whole(contender):
        return median(samples.column(f'{load}/{contender}', 1))
    return ((whole(name) - whole(baseline))
            / median(samples.column(f'{load}/nothing')))


def compare(build, target):
    loads = [load for load in WORKLOADS if 'scheduled' not in load
             or vm.has_option(target, 'MQ_IOSCHED_DEADLINE')]
    samples = vm.measure('io', workloads.pack('io', ['/usr/bin/fio']),
                         ','.join(CONTENDERS), *loads, target=target,
                         modules=vm.RING,
                         options=(*vm.ICOUNT, '--timeout', '3600'))
    samples.require_events(*CONTENDERS[1:])
    if samples.total('events/io-blame') < sum(
            samples.total(f'{load}/io-blame') for load in loads):
        raise vm.Invalid('io did not record all requests')

    rows, ratios = [], {}
    for load in loads:
        ours = added(samples, load, 'io-blame', 'blame')
        peer = added(samples, load, 'biolatency', 'nothing')
        bare = median(rounds(samples, load, 'nothing'))
        # Beside large requests, the peer's cost can be less than the noise.
        ratios[load] = ours / peer if peer > 0 else math.inf
        each = rounds(samples, load, 'io-blame')
        rows.append([WORKLOADS[load], *(f'{cost:.0f}' for cost in (
            bare, ours, max(each) - min(each), peer)), f'{ratios[load]:.2f}'])
    table(f'{vm.unit()} added to a request, {build}',
          ['Workload', 'Bare', 'Ours', 'Spread', 'biolatency', 'Ratio'], rows)
    for load, ratio in ratios.items():
        figure(f'io with blame / biolatency, {build}, {load}', ratio, 0.5)


def io():
    """The kind io with blame, under fio, against biolatency."""
    vm.need('libbpf-tools', 'fio', 'e2fsprogs', 'dmsetup')
    for build, target in vm.builds.items():
        compare(build, target)


def by_function():
    """The instructions of one request that nobody waits for, by function."""
    for build, target in vm.builds.items():
        traces = {name: min(attempts, key=len) for name, attempts
                  in steps.record('request', target).items()}
        profile.by_function(f'Added to one request by io, {build}',
                            traces['io'], traces['off'], 1)
