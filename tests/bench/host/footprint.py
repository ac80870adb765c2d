# SPDX-License-Identifier: GPL-2.0
"""The memory that always on holds."""
import re

from . import vm, workloads
from .report import table

CPUS = 2, 64
THREADS = 1000, 20000


def bytes_in_task_struct(build, target):
    """The module has none there, and counts its state as storage."""
    if build == 'module':
        return 0
    folder = vm.output(vm.TOP / 'scripts' / 'build-kernel', '--target', target)
    layout = vm.output('pahole', '-F', 'btf', '-C', 'code_tag_task',
                       f'{folder.strip()}/vmlinux')
    return int(re.search(r'size: (\d+)', layout)[1])


def measure(target, cpus, in_task):
    # CPUs that boot together spin on each other for minutes on a small host.
    samples = vm.measure('footprint', workloads.program('switches'), *THREADS,
                         target=target, modules=vm.RING,
                         options=('--cpus', cpus, '--memory', 4096,
                                  '--append', 'maxcpus=2'))
    if samples.total('cpus') != cpus:
        raise vm.Invalid('not all CPUs came online')
    for threads in THREADS:
        tasks, tallies, storage, reserve, static, lost = (
            samples.total(f'{threads}/{name}') for name in (
                'tasks', 'tallies', 'memory_bytes', 'memory_reserve_bytes',
                'memory_static_bytes', 'lost_tasks'))
        if tasks < threads:
            raise vm.Invalid(f'only {tasks} of {threads} threads were alive')
        sizes = storage - reserve, reserve, static, tasks * in_task
        yield [f'{cpus} CPUs, {threads:,} threads', tallies,
               *(f'{size / 1024:,.0f}' for size in (*sizes, sum(sizes))), lost]


def footprint():
    """Always on's memory, by the number of CPUs and of threads."""
    for build, target in vm.builds.items():
        in_task = bytes_in_task_struct(build, target)
        table(f'KiB that always on holds, {build}',
              ['Machine', 'Rows and parts', 'Storage', 'Reserve', 'Static',
               'In task_struct', 'Total', 'lost_tasks'],
              [row for cpus in CPUS for row in measure(target, cpus, in_task)])
