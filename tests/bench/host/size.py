# SPDX-License-Identifier: GPL-2.0
"""Text, data and memory, and reading a large table."""
from pathlib import Path

from . import vm, workloads
from .report import figure, table

FEW, MANY = COUNTS = 1000, 10000
CPUS = 2, 64
PARTS = 3


def text_and_data(path):
    """Text, data and bss, as size(1) adds them up."""
    vm.need('binutils')
    return [int(word)
            for word in vm.output('size', path).splitlines()[1].split()[:3]]


def kernel():
    """Text and data of x86_64 defconfig, with and without the project."""
    folders = [vm.output(vm.TOP / 'scripts' / 'build-kernel', '--target',
                         target).strip()
               for target in ('defconfig-plain', 'defconfig')]
    # The last link pads to 2 MiB, which can hide growth or feign it.
    for file in 'vmlinux.o', 'vmlinux':
        plain, ours = (text_and_data(Path(folder, file)) for folder in folders)
        table(f'Bytes of {file}, x86_64 defconfig',
              ['Part', 'Without', 'With', 'Added'],
              [[part, f'{before:,}', f'{after:,}', f'{after - before:+,}']
               for part, before, after in zip(('text', 'data', 'bss'),
                                              plain, ours)])
        figure(f'defconfig text plus data, growth of {file}',
               100 * (sum(ours[:2]) / sum(plain[:2]) - 1), 1, '%')


def section_bytes(module, word):
    sections = map(str.split, vm.output('size', '-A', module).splitlines()[2:])
    return sum(int(fields[1]) for fields in sections
               if fields and word in fields[0])


def storage(samples, count, octaves):
    """The bytes that rows took, and the growth of per-CPU memory."""
    (rows, percpu, events, short), = samples[f'{count}/{octaves}']
    if events != count * octaves or short:
        raise vm.Invalid(f'{count} sites: {events} events were counted, and '
                         f'{short} rows found no storage')
    return rows, percpu


def memory():
    """Memory at 1,000 and 10,000 sites, on 2 and on 64 CPUs."""
    modules = [workloads.sites_module(count) for count in COUNTS]
    # Per-CPU storage goes by the possible CPUs. Only two are started, because
    # 64 threads that spin on each other take a small host for many minutes.
    guests = [vm.measure('memory', *modules, modules=vm.MODULE,
                         options=('--cpus', cpus, '--append', 'maxcpus=2'))
              for cpus in CPUS]
    if tuple(samples.total('cpus') for samples in guests) != CPUS:
        raise vm.Invalid('the kernel did not count all CPUs')
    small, large = guests

    sizes = [text_and_data(module) for module in modules]
    table('Bytes of a module of record() sites', ['Sites', 'Text', 'Data'],
          [[f'{count:,}', f'{text:,}', f'{data + bss:,}']
           for count, (text, data, bss) in zip(COUNTS, sizes)])

    cases = {f'{count:,} sites, {text}': (count, octaves)
             for octaves, text in ((0, 'never hit'), (1, 'one octave each'))
             for count in COUNTS}
    cases[f'{FEW:,} sites, eight octaves each'] = FEW, 8
    table('Bytes at run time', ['Storage', *(f'{n} CPUs' for n in CPUS)], [
        *([text, *(f'{storage(samples, *case)[0]:,}' for samples in guests)]
          for text, case in cases.items()),
        *([text, *(f'{samples.total(key):,}' for samples in guests)]
          for key, text in (
              ('hot', 'the two hot sites of latency_bench'),
              ('memory_reserve_bytes', 'the reserve'),
              ('memory_static_bytes', "the kernel's tags and fixed tables"),
              ('memory_limit_bytes', 'the default cap')))])

    unused, unused_percpu = storage(large, MANY, 0)
    figure('bytes of a site that is never hit',
           small.total('site_bytes') + unused // MANY, 96)
    figure(f'per-CPU bytes of {MANY:,} such sites',
           unused_percpu + section_bytes(modules[1], 'percpu'), 0)
    figure('cold storage, 64 CPUs / 2 CPUs',
           sum(storage(large, MANY, 1)) / sum(storage(small, MANY, 1)), 1)
    (used, cap, events), = small['capped']
    if events != MANY or storage(small, MANY, 1)[0] <= cap:
        raise vm.Invalid('the cap lost events, or was not put to the test')
    figure(f'bytes in use by {MANY:,} sites under a cap', used, cap)


def read():
    """Reading 1,000 and 10,000 rows that are split by task."""
    for build, target in vm.builds.items():
        samples = vm.measure(
            'read', workloads.program('measure'), PARTS,
            *(workloads.sites_module(count, target) for count in COUNTS),
            target=target, options=vm.ICOUNT)
        if samples.column('parts') != [PARTS * count for count in COUNTS]:
            raise vm.Invalid(f'the rows did not have {PARTS} parts each')
        cost = {file: [min(samples.column(f'{file}/{count}'))
                       for count in COUNTS]
                for file in ('stats', 'histograms')}
        table(f'{vm.unit()} to open and read a file, with {PARTS} parts to a '
              f'row, {build}',
              ['File', *(f'{count:,} rows' for count in COUNTS), 'Ratio'],
              [[file, f'{few:,}', f'{many:,}', f'{many / few:.1f}']
               for file, (few, many) in cost.items()])
        for file, (few, many) in cost.items():
            figure(f'{file}, {MANY:,} rows / {FEW:,} rows, {build}',
                   many / few, 15)
