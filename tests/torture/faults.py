# SPDX-License-Identifier: GPL-2.0
"""Makes slab allocations fail, where the kernel has failslab."""
import contextlib
import errno
import glob
import os
import random

from guest import read_file, write_file

FAILSLAB = '/sys/kernel/debug/failslab/'
PROFILING = '/proc/sys/vm/mem_profiling'
FAULTS_ALLOWED = 2**31 - 1
available = os.path.isdir(FAILSLAB)


def set_up():
    """Call it before loading a module, or profiling would miss its frees."""
    if not available:
        return
    write_file(FAILSLAB + 'verbose', 0)
    write_file(FAILSLAB + 'ignore-gfp-wait', 0)
    write_file(FAILSLAB + 'times', FAULTS_ALLOWED)
    # Allocation profiling warns when an allocation of its own fails.
    if os.path.exists(PROFILING):
        write_file(PROFILING, 0)


def injected():
    """Returns how many allocations have been made to fail."""
    if not available:
        return 0
    return FAULTS_ALLOWED - int(read_file(FAILSLAB + 'times'))


@contextlib.contextmanager
def in_reserves(percent):
    """Fails refills of the reserves. It holds off in_call() meanwhile."""
    caches = glob.glob('/sys/kernel/slab/latency_*/failslab')
    assert caches, 'found no slab cache of the reserves'
    for cache in caches:
        write_file(cache, 1)
    write_file(FAILSLAB + 'cache-filter', 1)
    write_file(FAILSLAB + 'probability', percent)
    try:
        yield
    finally:
        write_file(FAILSLAB + 'probability', 0)
        write_file(FAILSLAB + 'cache-filter', 0)


def in_call(allocations, function, *args):
    """Makes a system call, and at times fails one of its first allocations.

    Returns None if the call failed for that. Any other failure is raised.
    """
    if not available or random.random() < 0.5:
        return function(*args)

    nth = b'%d' % random.randint(1, allocations)
    with open('/proc/thread-self/fail-nth', 'r+b', buffering=0) as file:
        file.write(nth)
        try:
            return function(*args)
        except OSError as error:
            still_armed = int(os.pread(file.fileno(), 16, 0))
            if error.errno != errno.ENOMEM or still_armed:
                raise
            return None
        finally:
            file.write(b'0')
