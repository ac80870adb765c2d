# SPDX-License-Identifier: GPL-2.0
"""Builds what the guests run: programs, and modules with many sites."""
import functools
import os
import re
import tarfile

from . import vm

SOURCE = vm.BENCH / 'measure.c'
GCC = '/usr/bin/gcc'


@functools.cache
def program(name):
    vm.need('gcc', 'libc6-dev')
    path = vm.BUILD / name
    vm.output(GCC, '-O2', '-Wall', '-static', '-pthread', '-o', path,
              vm.BENCH / f'{name}.c')
    return path


def absolute_paths(text):
    return set(re.findall(r'(?<!\S)/\S+', text))


@functools.cache
def archive():
    """A root folder with all that hackbench and the compiler open."""
    vm.need('rt-tests', 'binutils')
    programs = {GCC, '/usr/bin/as', '/usr/bin/hackbench',
                vm.output(GCC, '-print-prog-name=cc1').strip()}
    files = set(programs)
    for path in programs:
        files |= absolute_paths(vm.output('ldd', path))
    files |= absolute_paths(vm.output(GCC, '-O2', '-M',
                                      SOURCE.relative_to(vm.TOP)))

    path = vm.BUILD / 'workloads.tar'
    with tarfile.open(path, 'w', dereference=True) as tar:
        for file in sorted(files):
            tar.add(file, os.path.normpath(file).lstrip('/'))
        for name in 'measure', 'switches':
            tar.add(program(name), name)
        tar.add(SOURCE, SOURCE.name)
    return path


@functools.cache
def sites_module(count):
    """Build sites.ko. All have that name, so each needs a run of its own."""
    source = vm.BUILD / f'sites-source-{count}'
    out = vm.BUILD / f'sites-{count}'
    out.mkdir(exist_ok=True)
    vm.output(vm.BENCH / 'gen-sites', count, source)
    vm.boot('sh', '-c', 'cp "$MODULES/sites.ko" "$OUT"',
            options=('--module', source, '--out', out))
    return out / 'sites.ko'
