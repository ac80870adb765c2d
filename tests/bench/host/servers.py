# SPDX-License-Identifier: GPL-2.0
"""What a real server pays for the service: for its rules and its recorder."""
from pathlib import Path
from statistics import median

from . import vm, workloads
from .always import PEERS, TOOLS
from .report import figure, table


def per_request(samples, load, name, column=1):
    """A request's share of each round, without starting and connecting."""
    return [(long[column] - short[column]) / (long[0] - short[0])
            for short, long in zip(samples[f'{load}/{name}/short'],
                                   samples[f'{load}/{name}/long'])]


def busy_percent(samples, name):
    """Of an interval in which the server gets no request."""
    return median(ns / (seconds * 1e7)
                  for seconds, ns, _ in samples[f'{name}/interval'])


def compare(server, client, limits):
    """For each load, limits has the percentage that it may pay, or None."""
    vm.need('libbpf-tools', 'e2fsprogs')
    archive = workloads.pack(server, [str(client)])
    for build, target in vm.builds.items():
        samples = vm.measure(server, archive, PEERS, client, target=target,
                             modules=vm.RING, options=vm.ICOUNT)
        samples.require_events('always', *TOOLS)
        rows, paid = [], {}
        for load in limits:
            bare, ours, peers = (per_request(samples, load, name)
                                 for name in ('nothing', 'always', PEERS))
            rounds = [100 * (on / off - 1) for on, off in zip(ours, bare)]
            recorder = (busy_percent(samples, load)
                        - busy_percent(samples, 'idle'))
            paid[load] = median(rounds) + recorder
            switches = median(per_request(samples, load, 'nothing', 2))
            rows.append([load, f'{median(bare):,.0f}', f'{switches:.1f}',
                         f'{median(rounds):+.2f}%',
                         f'{min(rounds):+.2f}% to {max(rounds):+.2f}%',
                         f'{recorder:+.2f}%', f'{paid[load]:+.2f}%',
                         f'{median(peers) / median(bare) - 1:+.1%}'])
        table(f'{vm.unit()} of a request to {server}, with its client, '
              + build, ['Load', 'Bare', 'Switches', 'Rules', 'Rounds',
                        'Recorder', 'Service', 'Peers'], rows)
        for load, limit in limits.items():
            if limit:
                figure(f'the service, added to {server}, {build}, {load}',
                       paid[load], limit, '%')


def postgres():
    """The service, for a transaction of PostgreSQL under pgbench."""
    vm.need('postgresql')
    compare('postgres', max(Path('/usr/lib/postgresql').glob('*/bin/pgbench')),
            {'read-only': 1.2, 'read-write': 2.0})


def redis():
    """The service, for a command to Redis."""
    vm.need('redis-server', 'redis-tools')
    compare('redis', '/usr/bin/redis-benchmark',
            dict.fromkeys(['50-clients', '1-client']))
