# SPDX-License-Identifier: GPL-2.0
"""Builds what the guests run: programs, and modules with many sites."""
import functools
import os
import re
import tarfile

from . import vm

SOURCE = vm.BENCH / 'measure.c'
GCC = '/usr/bin/gcc'
HACKBENCH = '/usr/bin/hackbench'


@functools.cache
def program(name):
    vm.need('gcc', 'libc6-dev')
    path = vm.BUILD / name
    vm.output(GCC, '-O2', '-Wall', '-static', '-pthread', '-o', path,
              vm.BENCH / f'{name}.c')
    return path


def absolute_paths(text):
    return set(re.findall(r'(?<!\S)/\S+', text))


def pack(name, programs, files=(), beside=()):
    """A root folder with our programs, and others with their libraries."""
    files = {*programs, *files}
    for path in programs:
        files |= absolute_paths(vm.output('ldd', path))

    path = vm.BUILD / f'{name}.tar'
    with tarfile.open(path, 'w', dereference=True) as tar:
        for file in sorted(files):
            tar.add(file, os.path.normpath(file).lstrip('/'))
        for ours in program('measure'), program('switches'), *beside:
            tar.add(ours, ours.name)
        for source in SOURCE, vm.BENCH / 'ring' / 'ring.h':
            tar.add(source, source.relative_to(vm.BENCH))
    return path


@functools.cache
def archive():
    """With all that hackbench and the compiler open."""
    vm.need('rt-tests', 'binutils')
    compiler = vm.output(GCC, '-print-prog-name=cc1').strip()
    headers = vm.output(GCC, '-O2', '-M', SOURCE.relative_to(vm.TOP))
    return pack('workloads', [GCC, compiler, '/usr/bin/as', HACKBENCH],
                absolute_paths(headers))


@functools.cache
def sites_module(count, target='x86_64'):
    source = vm.BUILD / f'sites-{count}'
    vm.output(vm.BENCH / 'gen-sites', count, source)
    return vm.build_module(source, target) / 'sites.ko'
