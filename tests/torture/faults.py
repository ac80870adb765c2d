# SPDX-License-Identifier: GPL-2.0
"""Makes slab allocations fail, where the kernel has failslab."""
import contextlib
import errno
import glob
import os
import random
import types

from guest import read_file, write_file

FAILSLAB = '/sys/kernel/debug/failslab/'
FAULTS_ALLOWED = 2**31 - 1
available = os.path.isdir(FAILSLAB)


def set_up():
    if available:
        write_file(FAILSLAB + 'verbose', 0)
        write_file(FAILSLAB + 'ignore-gfp-wait', 0)
        write_file(FAILSLAB + 'times', FAULTS_ALLOWED)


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

    The outcome has the call's value, whether a fault was injected, and
    whether the call failed for it. Any other failure is raised.
    """
    outcome = types.SimpleNamespace(value=None, injected=False, failed=False)
    if not available or random.random() < 0.5:
        outcome.value = function(*args)
        return outcome

    error = None
    nth = b'%d' % random.randint(1, allocations)
    with open('/proc/thread-self/fail-nth', 'r+b', buffering=0) as file:
        file.write(nth)
        try:
            outcome.value = function(*args)
        except OSError as raised:
            error = raised
        outcome.injected = int(os.pread(file.fileno(), 16, 0)) == 0
        file.write(b'0')
    if error and not (outcome.injected and error.errno == errno.ENOMEM):
        raise error
    outcome.failed = bool(error)
    return outcome
