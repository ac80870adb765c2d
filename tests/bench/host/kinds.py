# SPDX-License-Identifier: GPL-2.0
"""The kinds that have a peer of their own in libbpf-tools."""
from . import call, vm, workloads
from .report import figure, table

PEERS = {'lock': 'klockstat', 'call': 'funclatency', 'hardirq': 'hardirqs',
         'softirq': 'softirqs'}


def added(samples, kind, name):
    return call.added(samples, f'{kind}/{name}', f'{kind}/nothing')


def compare(build, target):
    samples = vm.measure('kinds', workloads.pack('kinds', []),
                         *map(','.join, PEERS.items()), target=target,
                         modules=vm.MODULE + vm.RING, options=vm.ICOUNT)
    samples.require_events(*PEERS.values())
    for kind in PEERS:
        if samples.total(f'events/{kind}') < samples.total(f'{kind}/{kind}'):
            raise vm.Invalid(f'{kind} did not record all events')

    costs = {kind: (added(samples, kind, kind), added(samples, kind, peer))
             for kind, peer in PEERS.items()}
    table(f'{vm.unit()} added to an event, {build}',
          ['Kind', 'Ours', 'Peer', 'Its cost', 'Ratio'],
          [[kind, f'{ours:.0f}', PEERS[kind], f'{peer:.0f}',
            f'{ours / peer:.2f}'] for kind, (ours, peer) in costs.items()])
    bare = added(samples, 'call', 'bare')
    print(f"Of call and of funclatency, {bare:.0f} are the kernel's bare "
          f'return probe: {bare / costs["call"][1]:.2f} of funclatency.')
    for kind, (ours, peer) in costs.items():
        figure(f'{kind} / {PEERS[kind]}, {build}', ours / peer, 0.5)


def kinds():
    """lock, call, hardirq and softirq, each against its tool."""
    vm.need('libbpf-tools')
    for build, target in vm.builds.items():
        compare(build, target)
