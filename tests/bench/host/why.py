# SPDX-License-Identifier: GPL-2.0
"""What a trace by "codetag why" adds to the command that it explains."""
import json

from . import vm
from .report import figure, table

LIMIT = 6000
LOADS = {
    'computing': 'a shell that computes',
    'programs': 'starting 100 programs',
    'ping-pong': 'a pipe ping-pong in bash',
    'ping-pong-service': 'the same, with the shipped rules on',
    'relay': 'a byte relayed by 13 programs',
}
# In the others, most of what is added is not for a switch.
SWITCHING = 'ping-pong', 'ping-pong-service', 'relay'


def for_a_switch(load):
    return round((load['traced'] - load['bare']) / load['switches'])


def row(name, load):
    if load['lost']:
        raise vm.Invalid(f'why lost {load["lost"]} events of {name}')
    return [LOADS[name], f'{load["bare"] / 1e6:.0f} million',
            f'{load["switches"]:,}',
            f'{load["traced"] / load["bare"] - 1:.1%}',
            f'{for_a_switch(load):,}' if name in SWITCHING else '-',
            ' and '.join(f'{kib:,}' for _, kib in load['kib'])]


def why():
    """The tracepoints and the tool of a live why, together."""
    for build, target in vm.builds.items():
        text = vm.run(vm.TOP / 'tests/tool/why_cost.py', target=target,
                      options=vm.ICOUNT)
        loads = {load['load']: load
                 for load in map(json.loads, text.splitlines())}
        table(f'Added by why, {build}',
              ['Command', 'Instructions', 'Switches', 'Added', 'For a switch',
               'Peak KiB, at a tenth and in full'],
              [row(name, load) for name, load in loads.items()])
        worst = max(SWITCHING, key=lambda name: for_a_switch(loads[name]))
        figure(f'why, for a switch of a ping-pong, {build}',
               for_a_switch(loads['ping-pong']), LIMIT)
        figure(f'why, for a switch at worst ({worst}), {build}',
               for_a_switch(loads[worst]), LIMIT)
